"""Storing a file's frames, in slices that each commit, so that the sensor's live batches get their turns between."""

import hashlib
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from pathlib import Path

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import F
from django.utils import timezone
from django.utils.translation import gettext as _

from apps.ingest import codec
from apps.ingest.files.spilling import release
from apps.ingest.settling import MAX_NAMED_CONFLICTS
from apps.ingest.storing import Receipt, hold, store
from apps.sensors.models import Sensor
from apps.uploads.models import Import
from ml.acoustics.frames import US, Frames
from ml.errors import InputError

SLICE_FRAMES = 12 * codec.MAX_FRAMES
LIVE_WITHIN = timedelta(hours=2)


def digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def store_file(
    sensor: Sensor, path: Path, frames: Frames, user: User | None = None, progress: Callable[[int], object] = int
) -> Receipt:
    """What an interruption leaves is listed as incomplete, to be undone, or completed by the same file."""
    store(sensor, frames, dry_run=True)  # refuses a wrong clock before any slice is in
    (start_us, end_us), total, known = frames.span_us, Receipt(), digest(path)
    file = {"sensor": sensor, "digest": known, "start_s": start_us // US, "end_s": -(-end_us // US)}
    name = path.name.encode(errors="replace").decode()[:255]
    for piece in slices(frames):
        with _turn(sensor):
            record = Import.objects.standing().filter(**file).first()
            if total.stored and record is None:
                raise InputError(_("The import of %(name)s was undone while it ran.") % {"name": name})
            record = record or Import.objects.create(**file, name=name, made_by=user)
            receipt = store(sensor, piece, origin=record.pk)
            if receipt.stored:
                Import.objects.filter(pk=record.pk).update(
                    stored=F("stored") + receipt.stored, state=Import.State.PARTIAL
                )
            elif not record.stored:
                record.delete()
        _add(total, receipt)
        progress(len(piece))
    Import.objects.standing().filter(**file).update(state=Import.State.DONE, skipped=len(frames) - F("stored"))
    return total


def rehearse(sensor: Sensor, frames: Frames, progress: Callable[[int], object] = int) -> Receipt:
    """What `store_file` would answer, with nothing stored."""
    store(sensor, frames, dry_run=True)
    total = Receipt()
    for piece in slices(frames):
        start_us, end_us = piece.span_us
        touching = {"start_us__lt": end_us, "end_us__gt": start_us}
        if sensor.blocks.filter(**touching).exists() or sensor.thinned.filter(**touching).exists():
            with _turn(sensor):
                _add(total, store(sensor, piece))
                transaction.set_rollback(True)
        else:
            total.stored += len(piece)
        progress(len(piece))
    return total


@contextmanager
def _turn(sensor: Sensor) -> Iterator[None]:
    """A transaction that holds the sensor, against live batches, an undo and a second import."""
    with transaction.atomic():
        hold(sensor.pk)
        began_s = time.monotonic()
        yield
    if Sensor.objects.filter(pk=sensor.pk, last_heard__gt=timezone.now() - LIVE_WITHIN).exists():
        time.sleep(2 * (time.monotonic() - began_s))  # a live batch does not queue for the lock, but tries again


def slices(frames: Frames) -> Iterator[Frames]:
    """Never cut between frames that overlap, as where a stamp repeats: the later would seem to be a conflict."""
    first = 0
    while first < len(frames):
        last = first + SLICE_FRAMES
        while last < len(frames) and (reach_us := frames[first:last].end_us.max()) > frames.start_us[last]:
            ahead = frames[last : last + SLICE_FRAMES]
            reached_us = np.maximum.accumulate(np.append(reach_us, ahead.end_us[:-1]))
            clear = ahead.start_us >= reached_us
            last += int(clear.argmax()) if clear.any() else len(ahead)
        yield frames[first:last]
        release(frames.tenths)
        first = last


def _add(total: Receipt, receipt: Receipt) -> None:
    for name in ("stored", "resent", "thinned", "conflicting"):
        setattr(total, name, getattr(total, name) + getattr(receipt, name))
    spans = list(receipt.conflicts)
    if spans and total.conflicts and total.conflicts[-1]["end"] == spans[0]["start"]:
        total.conflicts[-1]["end"] = spans.pop(0)["end"]
    total.conflicts = (total.conflicts + spans)[:MAX_NAMED_CONFLICTS]
