"""Commands for sites, sensors and users."""

from datetime import datetime

import click

from tierce.cli.options import django, find_sensor, real_sensor, stamp


@click.group()
def site() -> None:
    """Towns and campaigns."""


@site.command("add")
@click.argument("slug")
@click.option("--timezone", required=True, metavar="ZONE", help="Such as Europe/Paris.")
@click.option(
    "--periods", default="7,19,23", show_default=True, help="The hours at which day, evening and night start."
)
@click.option("--name", help="Shown on the map.")
@click.option("--public", is_flag=True, help="Let anyone see it.")
def add_site(slug: str, timezone: str, periods: str, name: str | None, public: bool) -> None:
    """Make a site."""
    with django():
        from apps.sensors.models import Site

        made = Site(slug=slug, name=name or slug, timezone=timezone, periods=periods, public=public)
        made.full_clean()
        made.save()
        click.echo(f"Made the {'public' if public else 'private'} site {slug}. Its map is at {made.map_path}")


@click.group()
def sensor() -> None:
    """Sensors and their tokens."""


@sensor.command("add")
@click.argument("slug", metavar="ID")
@click.option("--site", "site_slug", required=True, metavar="SLUG")
@click.option("--lat", required=True, type=float, help="Degrees north.")
@click.option("--lon", required=True, type=float, help="Degrees east.")
@click.option("--name", default="", help="Shown on the map.")
@click.option("--height-m", type=float)
@click.option("--calibration-db", default="0", metavar="FLOAT", help="Added to every level.")
def add_sensor(
    slug: str, site_slug: str, lat: float, lon: float, name: str, height_m: float | None, calibration_db: str
) -> None:
    """Make a sensor, and print its token as the last line."""
    with django():
        from django.core.exceptions import ValidationError
        from django.db import transaction

        from apps.sensors.forms import SensorForm
        from apps.sensors.models import Site

        if (found := Site.objects.filter(slug=site_slug).first()) is None:
            raise click.ClickException(f"There is no site {site_slug}. `tierce site add` makes one.")
        placement = {"latitude": lat, "longitude": lon, "height_m": height_m, "calibration_db": calibration_db}
        form = SensorForm({"slug": slug, "name": name, "site": found.pk, "state": "active", **placement})
        if not form.is_valid():
            raise ValidationError(form.errors.as_data())
        with transaction.atomic():
            token = form.save().rotate_token()
            form.save_placement()
        click.echo(f"Made the sensor {slug}. Its token, shown only this once:\n{token}")


@sensor.command("token")
@click.argument("slug", metavar="ID")
def rotate_token(slug: str) -> None:
    """Replace a sensor's token, and print the new one."""
    with django():
        click.echo(real_sensor(slug).rotate_token())


@click.command()
@click.argument("name")
@click.option("--ask", is_flag=True, help="Ask for a password, in place of making one.")
def admin(name: str, ask: bool) -> None:
    """Make an administrator, or reset one's password."""
    chosen = click.prompt("Password", hide_input=True, confirmation_prompt=True) if ask else None
    with django():
        from django.contrib.auth.password_validation import validate_password

        from apps.sensors.accounts import make_administrator

        if chosen is not None:
            validate_password(chosen)
        password = make_administrator(name, chosen)
        click.echo(
            f"{name} is an administrator." + ("" if ask else f" The password, shown only this once:\n{password}")
        )


@click.command()
@click.argument("name")
def key(name: str) -> None:
    """Print a new API key, which reads what that user may see."""
    with django():
        from django.contrib.auth.models import User

        from apps.sensors.models import ApiKey

        if (user := User.objects.filter(username=name).first()) is None:
            raise click.ClickException(f"There is no user {name}.")
        click.echo(ApiKey.issue(user))


@click.command()
@click.option("--site", "site_slug", metavar="SLUG")
@click.option("--sensor", "slugs", multiple=True, metavar="ID")
@click.option("--start", callback=stamp, metavar="TIME")
@click.option("--end", callback=stamp, metavar="TIME")
def reanalyze(site_slug: str | None, slugs: tuple[str, ...], start: datetime | None, end: datetime | None) -> None:
    """Analyse stored frames again, as after a change of model. By default, all of them."""
    if start and end and end <= start:
        raise click.UsageError("--end must be after --start.")
    with django():
        from apps.sensors.models import Sensor
        from apps.soundscape.analysis import reanalyse
        from tierce.cli.sending import await_analysis

        sensors = list(map(find_sensor, slugs)) or list(
            Sensor.objects.filter(**{"site__slug": site_slug} if site_slug else {})
        )
        if not sensors:
            raise click.ClickException(f"There are no sensors{f' in {site_slug}' if site_slug else ''}.")
        start_s, end_s = (int(bound.timestamp()) if bound else None for bound in (start, end))
        total_s = sum(reanalyse(each, start_s, end_s) for each in sensors)
        await_analysis(sensors)
        click.echo(f"Analysed {total_s / 3600:.1f} hours again.")


COMMANDS = [site, sensor, admin, key, reanalyze]
