"""Commands for running a network: its list of sensors, and their health."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from tierce.cli.options import FILE, django
from tierce.cli.sites import sensor

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from apps.sensors.models import Sensor, Site


def _site(slug: str) -> "Site":
    from apps.sensors.models import Site

    if (site := Site.objects.filter(slug=slug).first()) is None:
        raise click.ClickException(f"There is no site {slug}. `tierce site add` makes one.")
    return site


def _sensors(slug: str | None) -> "QuerySet[Sensor]":
    from apps.sensors.models import Sensor

    return _site(slug).sensors.all() if slug else Sensor.objects.all()


@sensor.command("import")
@click.argument("path", metavar="FILE", type=FILE)
@click.option("--site", "slug", metavar="SLUG", help="Of new sensors whose rows name none.")
@click.option("--dry-run", is_flag=True, help="Only print what would change.")
def import_list(path: Path, slug: str | None, dry_run: bool) -> None:
    """Add and change sensors from CSV or GeoJSON, and print the new ones' tokens as CSV."""
    with django():
        from django.conf import settings

        from apps.fleet.lists import planning, reading, writing
        from apps.sensors.models import Site

        with path.open("rb") as file:
            listing = reading.read(file.read(reading.MAX_BYTES + 1))
        plan = planning.plan(listing.rows, list(Site.objects.all()), _site(slug) if slug else None)
        if listing.ignored:
            click.echo(f"Columns that are not used: {', '.join(listing.ignored)}", err=True)
        for step in plan.steps:
            for problem in step.errors + step.doubts:
                click.echo(f"Row {step.number}, {step.id}: {problem}", err=True)
            if dry_run and step.outcome in (planning.NEW, planning.CHANGED):
                changes = ", ".join(f"{name} {value}" for name, value in sorted(step.changes.items()))
                click.echo(f"{step.id} is {step.outcome}: {changes}")
        counts = plan.counts
        if counts[planning.WRONG]:
            raise click.ClickException(f"Nothing was imported. Rows with errors: {counts[planning.WRONG]}.")
        if not dry_run and (new := planning.carry_out(plan)[0]):
            click.echo(writing.tokens_csv(new, settings.PUBLIC_URL).decode("utf-8-sig"), nl=False)
        click.echo("New: {new}. Changed: {changed}. Unchanged: {unchanged}.".format_map(counts), err=True)


@sensor.command("export")
@click.option("--site", "slug", metavar="SLUG")
@click.option("--format", "form", type=click.Choice(["csv", "geojson"]), default="csv", show_default=True)
def export_list(slug: str | None, form: str) -> None:
    """Print the sensors as they stand now, without their tokens."""
    with django():
        from apps.fleet.lists.writing import FORMATS

        click.echo(FORMATS[form][0](_sensors(slug)), nl=False)


@click.command()
@click.option("--site", "slug", metavar="SLUG")
def fleet(slug: str | None) -> None:
    """List the sensors in trouble, as the running server last found them."""
    with django():
        from apps.fleet import overview

        troubled = overview.ranked(_sensors(slug)).filter(rank__lt=overview.STANDINGS.index(overview.UNHEARD))
        for each in troubled.select_related("site").prefetch_related("troubles"):
            for finding in overview.findings(each):
                click.echo(f"{each.slug}\t{finding.kind}\t{finding.reason}")
        click.echo(f"In trouble: {troubled.count()}.", err=True)


COMMANDS = [fleet]
