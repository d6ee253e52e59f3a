"""Commands that adapt the presence model to a site, and decide on the result."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from ml.adaptation.methods import DEFAULT, METHODS
from tierce.cli.options import FOLDER, django, progress

if TYPE_CHECKING:
    from apps.sensors.models import Site

_SITE = click.option("--site", "slug", required=True, metavar="SLUG")


def _site(slug: str) -> "Site":
    from apps.sensors.models import Site

    if (site := Site.objects.filter(slug=slug).first()) is None:
        raise click.ClickException(f"There is no site {slug}.")
    return site


def _now_live(version: str, slug: str) -> str:
    return f"{version} is live. The past stays as it was judged, until you run: tierce reanalyze --site {slug}"


@click.command()
@_SITE
@click.option("--recordings", metavar="DIR", type=FOLDER, help="Local recordings, in a folder for each source.")
@click.option("--method", type=click.Choice(METHODS), default=DEFAULT, show_default=True)
@click.option("--seed", default=0, type=click.IntRange(0, 2**32 - 1))
def adapt(slug: str, recordings: Path | None, method: str, seed: int) -> None:
    """Specialise the presence model on a site's stored frames. The result goes live only once it is accepted."""
    with django():
        from apps.adaptation import verdicts
        from apps.adaptation.making import make_model

        with progress("Adapting", 100, "%") as bar:
            made = make_model(
                _site(slug), method, recordings, seed, progress=lambda done: bar.update(100 * done - bar.n)
            )
        click.echo(f"{made.compared_with:>18}{made.version:>19}")
        for meaning, before, now in verdicts.rows(made):
            click.echo(f"{before:>18}{now:>19}  {meaning}")
        for caution in verdicts.cautions(made):
            click.echo(caution)
        click.echo(f"It is not live. To make it so: tierce model accept {made.version} --site {slug}")


@click.group()
def model() -> None:
    """A site's adapted models."""


@model.command("list")
@_SITE
def list_models(slug: str) -> None:
    """Newest first."""
    with django():
        for one in _site(slug).presence_models.defer("graph"):
            click.echo(f"{one.version}  {one.made_at:%Y-%m-%d %H:%M}  {one.method}{'  live' if one.is_live else ''}")


@model.command()
@click.argument("version")
@_SITE
def accept(version: str, slug: str) -> None:
    """Judge the site's new frames by this model."""
    with django():
        if (found := _site(slug).presence_models.filter(version=version).first()) is None:
            raise click.ClickException(f"{slug} has no model {version}. `tierce model list` names them.")
        found.accept()
        click.echo(_now_live(version, slug))


@model.command("roll-back")
@_SITE
def roll_back(slug: str) -> None:
    """Go back to the model that was live before."""
    with django():
        from apps.soundscape.judges import models_of

        site = _site(slug)
        if (live := next((one for one in site.presence_models.defer("graph") if one.is_live), None)) is None:
            raise click.ClickException(f"{slug} has the general model, so there is nothing to roll back.")
        live.withdraw()
        click.echo(_now_live(models_of([site.pk])[site.pk].version, slug))


COMMANDS = [adapt, model]
