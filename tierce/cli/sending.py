"""Commands that bring files to a sensor."""

import sys
import time
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from ml.errors import InputError
from tierce.cli.options import django, frame_files, progress, read_file, real_sensor, stamp

if TYPE_CHECKING:
    from django.db.models import QuerySet

    from apps.ingest.models import Pending
    from apps.sensors.models import Sensor
    from ml.acoustics.frames import Frames

AWAITED_DAYS = 7
KEPT_BYTES = 32 * 2**20


@click.command("import")
@frame_files
@click.option("--sensor", "slug", required=True, metavar="ID")
@click.option("--start", callback=stamp, metavar="TIME", help="When `time_s` 0 was. Further files follow the first.")
@click.option(
    "--wait/--no-wait", default=None, help=f"For the analysis.  [default: for up to {AWAITED_DAYS} days of frames]"
)
def import_(paths: tuple[Path, ...], slug: str, start: datetime | None, wait: bool | None, **options: Any) -> None:
    """Store meters' files and tables of levels. Importing a file twice changes nothing."""
    with django():
        from apps.uploads.importing import store_file

        sensor = real_sensor(slug)
        options["zone"] = options["zone"] or sensor.site.zone
        # One bad file stores none of them, so all are read first. Those that would fill the memory are read again.
        kept, room = {}, KEPT_BYTES if len(paths) > 1 else sys.maxsize
        starts_us: list[int | None] = [round(start.timestamp() * 1e6) if start else None]
        for number, path in enumerate(paths):
            frames = _placed(sensor, path, starts_us[number], **options)
            starts_us.append(_next_second_us(frames) if start else None)
            if (room := room - frames.tenths.nbytes - 2 * frames.start_us.nbytes) > 0:
                kept[number] = frames
            del frames
        conflicts = []
        for number, path in enumerate(paths):
            frames = (
                kept.pop(number)
                if number in kept
                else _placed(sensor, path, starts_us[number], quietly=True, **options)
            )
            with progress(f"Storing {path.name}", len(frames), " frames") as bar:
                receipt = store_file(sensor, path, frames, progress=bar.update)
            del frames
            click.echo(f"{path}: {receipt.stored} frames stored, {receipt.resent} already there.")
            if receipt.thinned:
                click.echo(f"{path}: {receipt.thinned} of those fall in time that was thinned, so were not compared.")
            if receipt.conflicting:
                conflicts.append(f"{path}: {receipt.describe_conflict()}")
        if wait or (wait is None and _left_s(sensor.pending.all()) <= AWAITED_DAYS * 86_400):
            await_analysis([sensor])
        else:
            click.echo("The workers of `tierce up` analyse them, after any live frames.")
        if conflicts:
            raise click.ClickException("\n".join(conflicts))


def _placed(sensor: "Sensor", path: Path, start_us: int | None, **options: Any) -> "Frames":
    """The file's frames at their times, which the sensor would accept."""
    from apps.ingest.storing import store

    recording = read_file(path, **options)
    if recording.clock.kind == "relative" and start_us is None:
        raise click.ClickException(
            f"{path} has no dates, and counts from its own start. Say when that was with --start."
        )
    if recording.clock.kind != "relative" and start_us is not None:
        raise click.ClickException(f"{path} has its own times, so --start does not apply.")
    frames = recording.frames.delayed(start_us) if start_us else recording.frames
    try:
        store(sensor, frames, dry_run=True)
    except InputError as error:
        raise click.ClickException(f"{path}: {error}") from None
    return frames


@click.command()
@frame_files
@click.option("--sensor", "slug", required=True, metavar="ID")
@click.option("--url", envvar="TIERCE_SERVER", help="The server.  [default: the one running here]")
@click.option("--token", envvar="TIERCE_TOKEN", help="The sensor's token. Not needed for the server running here.")
@click.option(
    "--speed", default=1.0, type=click.FloatRange(0, min_open=True), help="Send faster, starting in the past."
)
def replay(
    paths: tuple[Path, ...], slug: str, url: str | None, token: str | None, speed: float, **options: Any
) -> None:
    """Send files over HTTP at their own pace, as a live sensor would. Their frames are moved to now."""
    import httpx

    from apps.ingest.sending import batches, one_after_another, send
    from apps.sensors.stamps import iso
    from ml.acoustics.frames import US
    from tierce import home

    if url and not token:
        raise click.UsageError("--url needs the sensor's --token.")
    if not url and not home.address_file().exists():
        raise click.ClickException("Tierce is not running here. Start `tierce up`, or name a server with --url.")
    runs, length_us = [], 0
    for path in paths:
        frames = read_file(path, dates_matter=False, **options).frames
        frames = one_after_another(frames)
        runs.append(frames.delayed(length_us - frames.span_us[0]))
        length_us = _next_second_us(runs[-1])
    if not token:
        with django():
            from apps.sensors.tokens import lend_token

            token = lend_token(real_sensor(slug).token_digest, length_us / US / speed + 600)
    # The last frame ends as it is sent, so no speed puts one in the future.
    began_s, conflicting = int(time.time()), 0
    start_us = (began_s - round(length_us / US * max(1 - 1 / speed, 0))) * US
    client = httpx.Client(base_url=url or home.address_file().read_text(), trust_env=bool(url), timeout=30)
    with client, progress(f"Replaying to {slug}", sum(map(len, runs)), " frames") as bar:
        for batch in (batch for run in runs for batch in batches(run, min(max(speed, 1), 600))):
            time.sleep(max(began_s + batch.span_us[1] / US / speed - time.time(), 0))
            response = send(client, slug, token, batch.delayed(start_us))
            if response.status_code == 409:
                conflicting += response.json()["conflicting"]
            elif not response.is_success:
                raise click.ClickException(f"The server answered {response.status_code}: {response.text[:500]}")
            bar.update(len(batch))
    click.echo(f"Sent {sum(map(len, runs))} frames, from {iso(start_us / US)} to {iso((start_us + length_us) / US)}")
    if conflicting:
        raise click.ClickException(
            f"{conflicting} of them were not stored: the sensor has other frames at those times."
        )


def await_analysis(sensors: list["Sensor"]) -> None:
    """Work beside the workers, if any run, until these sensors' waiting frames are analysed."""
    from django.db.models import Max

    from apps.ingest.models import Pending
    from apps.soundscape.analysis import analyse_pending

    newest = Pending.objects.aggregate(newest=Max("pk"))["newest"] or 0
    waiting = Pending.objects.filter(sensor__in=sensors, pk__lte=newest)

    with progress("Analysing (Ctrl-C leaves the rest to the workers)", _left_s(waiting), " s") as bar:
        while left := _left_s(waiting):
            bar.update(bar.total - left - bar.n)
            if not analyse_pending():
                time.sleep(0.1)
    if waiting.exists():
        raise click.ClickException("Some frames are stored but could not be analysed. The workers will try again.")


def _left_s(pending: "QuerySet[Pending]") -> int:
    from django.db.models import F, Sum

    return pending.filter(failures=0).aggregate(left=Sum(F("end_s") - F("start_s")))["left"] or 0


def _next_second_us(frames: "Frames") -> int:
    return -(-frames.span_us[1] // 1_000_000) * 1_000_000


COMMANDS = [import_, replay]
