"""The job behind the upload page. It reads the files once to show them, and again to store them."""

from dataclasses import asdict
from datetime import datetime
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from django.utils.translation import gettext as _

from apps.ingest.files.options import Options
from apps.ingest.files.reader import read_stream
from apps.ingest.files.remarks import OpenQuestionError
from apps.jobs.running import Work
from apps.sensors.models import Sensor
from apps.uploads import importing, preview
from apps.uploads.access import sensors_for
from apps.uploads.models import Import
from ml.acoustics.frames import US
from ml.errors import InputError

READING_SHARE = 0.6  # of the time that a file takes


def read_files(work: Work) -> dict[str, Any]:
    """A file that is bad, or leaves a question open, is reported and holds up no other."""
    arguments = work.job.arguments
    if (sensor := sensors_for(work.job.user, "add").filter(slug=arguments["sensor"]).first()) is None:
        raise InputError(_("You may no longer import files to this sensor."))
    batch, files = _Batch(work, sensor), []
    for path in work.inputs:
        try:
            outcome = batch.take(path)
        except OpenQuestionError as question:
            outcome = {"error": str(question), "asks": question.option, "choices": question.choices}
        except InputError as error:
            outcome = {"error": error.remark.worded(_)}
        files.append({"name": path.name, **outcome})
        batch.done_bytes += path.stat().st_size
    return arguments | {
        "sensor_name": str(sensor),
        "zone": sensor.site.timezone,
        "page": sensor.page_path,
        "files": files,
    }


class _Batch:
    def __init__(self, work: Work, sensor: Sensor) -> None:
        self.work, self.sensor, answers = work, sensor, dict(work.job.arguments["answers"])
        self.done_bytes, self.total_bytes = 0, max(sum(path.stat().st_size for path in work.inputs), 1)
        zone, start = ZoneInfo(answers.pop("zone", sensor.site.timezone)), answers.pop("start", None)
        self.options = Options(zone=zone, **answers)
        # Files with no dates follow each other from here.
        self.next_s = int(datetime.fromisoformat(start).replace(tzinfo=zone).timestamp()) if start else None

    def take(self, path: Path) -> dict[str, Any]:
        size, handled, name = path.stat().st_size, 0, {"name": path.name}
        storing = self.work.job.arguments["store"]

        def tell(done_bytes: float, note: str) -> None:
            self.work.progress((self.done_bytes + done_bytes) / self.total_bytes, note % name)

        def advance(count: int) -> None:
            nonlocal handled
            handled += count
            note = _("Storing %(name)s") if storing else _("Comparing %(name)s with what is stored")
            tell(size * (READING_SHARE + (1 - READING_SHARE) * handled / len(frames)), note)

        with path.open("rb") as file:
            recording = read_stream(file, self.options, lambda done: tell(done * READING_SHARE, _("Reading %(name)s")))
        frames = recording.frames
        if recording.clock.kind == "relative":
            if self.next_s is None:
                raise OpenQuestionError("It has no dates, and counts from its own start.", "start")
            frames = frames.delayed(self.next_s * US)
            self.next_s = -(-frames.span_us[1] // US)
        if storing:
            receipt, before = importing.store_file(self.sensor, path, frames, self.work.job.user, advance), []
        else:
            receipt, before = importing.rehearse(self.sensor, frames, advance), self._imported_to(path)
        return preview.describe(recording, frames) | asdict(receipt) | {"imported_to": before}

    def _imported_to(self, path: Path) -> list[str]:
        assert self.work.job.user
        earlier = Import.objects.managed_by(self.work.job.user).filter(
            digest=importing.digest(path), state=Import.State.DONE
        )
        return sorted({str(record.sensor) for record in earlier.select_related("sensor")[:20]})
