"""The command that exports summaries."""

import tempfile
from pathlib import Path

import click

from tierce.cli.options import django, progress


@click.command()
@click.argument("site_slug", metavar="SITE")
@click.option("--out", required=True, type=click.Path(dir_okay=False, path_type=Path), help="Its ending is the format.")
@click.option("--start", metavar="TIME", help="With a zone, or a date for the local midnight that starts it.")
@click.option("--end", metavar="TIME", help="The same. By default, the period is that of all the data.")
@click.option("--step", default="hour", show_default=True, help="Seconds, or hour, day, month or whole.")
@click.option("--sensor", multiple=True, metavar="ID", help="By default, all of the site's.")
@click.option("--period", metavar="day|evening|night", help="Only these hours.")
@click.option("--days", metavar="weekdays|weekends", help="Only these days.")
@click.option("--bands", flag_value="true", help="Add each band's level.")
@click.option("--public", is_flag=True, help="Only what a visitor may see.")
@click.option("--overwrite", is_flag=True, help="Replace the file if it exists.")
def export(site_slug: str, out: Path, public: bool, overwrite: bool, **query: object) -> None:
    """Write a site's summaries as .csv, .geojson, .gpkg or .parquet."""
    if out.exists() and not overwrite:
        raise click.ClickException(f"{out} exists. Give --overwrite to replace it.")
    if not out.parent.is_dir():
        raise click.ClickException(f"There is no folder {out.parent}.")
    with django():
        from django.contrib.auth.models import AnonymousUser

        from apps.reports.exports.files import save
        from apps.reports.exports.formats import FORMATS
        from apps.reports.exports.plan import Export
        from apps.sensors.models import Site

        if (suffix := out.suffix[1:].lower()) not in FORMATS:
            raise click.ClickException(f"--out must end in one of .{', .'.join(FORMATS)}.")
        if (site := Site.objects.filter(slug=site_slug).first()) is None:
            raise click.ClickException(f"There is no site {site_slug}.")
        sensors = site.sensors.visible_to(AnonymousUser()) if public else site.sensors.all()
        planned = Export(site, sensors, query, fine=not public)
        if not planned.spans:
            raise click.ClickException("These sensors have no data in this period.")
        # Files take their names only once they are whole.
        with (
            tempfile.TemporaryDirectory(dir=out.parent, prefix=".tierce-") as folder,
            progress("Exporting", 100, "%") as bar,
        ):
            save(planned, suffix, Path(folder).joinpath, out.name, lambda share: bar.update(share * 100 - bar.n))
            for made in sorted(Path(folder).iterdir()):
                click.echo(f"Wrote {made.replace(out.parent / made.name)}")


COMMANDS = [export]
