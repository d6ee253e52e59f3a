"""Commands for a site's base map."""

from pathlib import Path

import click

from tierce.cli.options import FILE, django, progress


@click.command()
@click.argument("paths", metavar="FILE...", nargs=-1, type=FILE)
@click.option("--site", "slug", required=True, metavar="SLUG")
@click.option("--credit", default="", help="Shown on the map. OpenStreetMap's is found by itself.")
@click.option("--replace", is_flag=True, help="Remove the site's other shapes of the kinds that the files hold.")
@click.option("--kind", type=click.Choice(["street", "building", "park", "water"]), help="If the files do not say.")
@click.option("--crs", default="", metavar="EPSG:CODE", help="If the files name no projection, or a wrong one.")
@click.option("--name-field", default="", metavar="FIELD", help="The field of names.")
@click.option("--class-field", default="", metavar="FIELD", help="The field of OpenStreetMap road classes.")
@click.option("--clear", is_flag=True, help="Remove all that was loaded, in place of loading.")
def basemap(
    paths: tuple[Path, ...],
    slug: str,
    credit: str,
    replace: bool,
    kind: str | None,
    crs: str,
    clear: bool,
    **fields: str,
) -> None:
    """Load streets, buildings, parks and water.

    From GeoJSON, GeoPackage, Shapefile (zipped too) or OpenStreetMap (.osm, .osm.gz, .pbf), in any projection.
    """
    if bool(paths) == clear:
        raise click.UsageError("Give either files or --clear.")
    with django():
        from apps.sensors.models import Site
        from apps.streets.loading import load
        from apps.streets.reading.kinds import Options
        from apps.streets.reading.projection import epsg_name

        if (site := Site.objects.filter(slug=slug).first()) is None:
            raise click.ClickException(f"There is no site {slug}. `tierce site add` makes one.")
        if clear:
            click.echo(f"Removed shapes: {site.map_sources.all().delete()[1].get('maps.Shape', 0)}.")
            return
        options = Options(kind or "", crs and epsg_name(crs), **fields)
        with progress("Loading", 100, "%") as bar:
            told = load(
                site,
                [*paths],
                options,
                lambda share, _: bar.update(100 * share - bar.n),
                credit=credit,
                replace=replace,
            )
        click.echo("\n".join(told))


COMMANDS = [basemap]
