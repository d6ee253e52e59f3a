"""What several commands take."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any
from zoneinfo import ZoneInfo

import click

from apps.ingest.files.options import Options, parse_zone
from ml.errors import InputError

if TYPE_CHECKING:
    from apps.ingest.files.reader import Recording
    from apps.sensors.models import Sensor

FILE = click.Path(exists=True, dir_okay=False, path_type=Path)
FOLDER = click.Path(exists=True, file_okay=False, path_type=Path)


def _zone(context: click.Context, parameter: click.Parameter, name: str | None) -> ZoneInfo | None:
    try:
        return parse_zone(name) if name else None
    except InputError as error:
        raise click.BadParameter(str(error)) from None


def stamp(context: click.Context, parameter: click.Parameter, text: str | None) -> datetime | None:
    from apps.sensors.stamps import parse_stamp

    return parse_stamp(text, parameter.opts[0]) if text else None


def frame_files(command: Callable[..., None]) -> Callable[..., None]:
    """FILE... as `paths`, and what a file may leave open as the fields of `Options`."""
    for option in (
        click.option("--only", metavar="NAME", help="One of several sheets, sensors or channels of the same time."),
        click.option("--stamps", type=click.Choice(["start", "end"], False), help="Which end of a frame they mark."),
        click.option("--weighting", type=click.Choice(["A", "Z"], False), metavar="A|Z", help="Of the bands."),
        click.option("--date-order", type=click.Choice(["dmy", "mdy"], False), help="For dates such as 01/02/2027."),
        click.option(
            "--timezone", "zone", callback=_zone, metavar="ZONE", help="Of stamps with no zone, and for Lden."
        ),
        click.argument("paths", metavar="FILE...", nargs=-1, required=True, type=FILE),
    ):
        command = option(command)
    return command


def progress(description: str, total: float | None, unit: str) -> Any:
    """A bar that shows only on a terminal, and only once the work has taken a second."""
    from tqdm import tqdm

    return tqdm(desc=description, total=total, unit=unit, unit_scale=True, delay=1, leave=False, disable=None)


def read_file(path: Path, *, quietly: bool = False, **options: Any) -> "Recording":
    from apps.ingest.files.reader import read

    with progress(f"Reading {path.name}", path.stat().st_size, "B") as bar:
        recording = read(path, Options(**options), lambda done: bar.update(done - bar.n))
    left_out = [f"left out, {reason}: {count}" for reason, count in recording.left_out.items()]
    for text in [] if quietly else [*left_out, *recording.remarks]:
        click.echo(f"{path}: {text}", err=True)
    return recording


@contextmanager
def django() -> Iterator[None]:
    """The database, started for this command if `tierce up` is not running. A model's refusal becomes a message."""
    from django.core.exceptions import ValidationError

    from tierce.embedded.database import database

    with database():
        try:
            yield
        except ValidationError as error:
            problems = getattr(error, "message_dict", {"": error.messages})
            raise click.ClickException(
                " ".join(f"{name}: {' '.join(texts)}" for name, texts in problems.items())
            ) from None


def find_sensor(slug: str) -> "Sensor":
    from apps.sensors.models import Sensor

    if (sensor := Sensor.objects.select_related("site").filter(slug=slug).first()) is None:
        raise click.ClickException(f"There is no sensor {slug}. `tierce sensor add` makes one.")
    return sensor


def real_sensor(slug: str) -> "Sensor":
    sensor = find_sensor(slug)
    if sensor.site.simulated:
        raise click.ClickException(f"{slug} belongs to the demo town, which holds only simulated data.")
    return sensor
