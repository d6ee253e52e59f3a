"""The one way in for frames, whatever brought them."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import numpy as np
from django.db import connection, transaction

from apps.ingest import codec
from apps.ingest.models import Pending
from apps.ingest.overlaps import compare
from apps.ingest.reading import MAX_BLOCK_US, TOUCHING, Span, sent_frames
from apps.sensors.models import Sensor
from apps.sensors.stamps import iso
from ml.acoustics.frames import US, Frames
from ml.errors import InputError

MAX_AHEAD_S = 900
EARLIEST_S = 946_684_800  # the year 2000; a clock that was never set says 1970
MAX_NAMED_CONFLICTS = 20
_PART_FRAMES = 20 * codec.MAX_FRAMES


class NotActiveError(InputError):
    pass


@dataclass
class Receipt:
    stored: int = 0
    resent: int = 0
    conflicting: int = 0
    conflicts: list[dict[str, str]] = field(default_factory=list)  # the first spans

    def add_conflicts(self, frames: Frames) -> None:
        self.conflicting += len(frames)
        firsts = np.flatnonzero(np.append(True, frames.start_us[1:] > frames.end_us[:-1]))[: len(frames)]
        lasts = np.append(firsts[1:], len(frames)) - 1
        for first, last in zip(firsts[: MAX_NAMED_CONFLICTS - len(self.conflicts)], lasts, strict=False):
            self.conflicts.append({"start": iso(frames.start_us[first] / US), "end": iso(frames.end_us[last] / US)})

    def describe_conflict(self) -> str:
        spans = ", ".join(f"{span['start']} to {span['end']}" for span in self.conflicts[:3])
        return (
            f"{self.conflicting} frames conflict with stored frames that have other levels: {spans}"
            f"{' and more' if len(self.conflicts) > 3 else ''}. The stored frames stay, and the rest was stored."
        )


def store(
    sensor: Sensor,
    frames: Frames,
    *,
    live: bool = False,
    dry_run: bool = False,
    progress: Callable[[int], object] = int,
) -> Receipt:
    """Commit the frames that are new, with the mark that they await analysis. `live` notes the sensor as heard."""
    if live and sensor.state != Sensor.State.ACTIVE:
        raise NotActiveError(f"The sensor {sensor.slug} is {sensor.state}, so its frames are refused.")
    _check_clock(frames)
    receipt, (start_us, end_us) = Receipt(), frames.span_us
    with transaction.atomic(), connection.cursor() as cursor:
        # The row's lock makes one sensor's batches take turns, so two copies of a batch cannot both be new.
        # A live batch does not wait out a long import: it is told to come back.
        cursor.execute(
            "SET LOCAL lock_timeout = %s; "
            "UPDATE sensors_sensor SET last_heard = CASE WHEN %s THEN now() ELSE last_heard END WHERE id = %s",
            ["3s" if live else "0", live, sensor.pk],
        )
        if dry_run:
            return receipt
        cursor.execute(
            "SELECT block.start_us, block.end_us, shift_us "
            f"FROM ingest_block block, (SELECT %s, %s, %s) span (sensor_id, start_us, end_us) WHERE {TOUCHING}",
            [sensor.pk, start_us - US, end_us + US],
        )
        neighbours = cursor.fetchall()
        if any(first < end_us and last > start_us for first, last, _ in neighbours):
            frames = _keep_new(sensor, frames, receipt)
            progress(receipt.resent + receipt.conflicting)
        spans_us, shift_us = [], _shift_us(frames, neighbours)
        for block in _blocks(frames):
            spans_us.append(block.span_us)
            cursor.execute(
                "INSERT INTO ingest_block (sensor_id, start_us, end_us, shift_us, data) VALUES (%s, %s, %s, %s, %s)",
                [sensor.pk, *spans_us[-1], shift_us, codec.encode(block)],
            )
            progress(len(block))
        if spans_us:
            Pending.mark(sensor.pk, spans_us)
    receipt.stored = len(frames)
    return receipt


def _shift_us(frames: Frames, neighbours: list[tuple[int, int, int]]) -> int:
    """What makes a batch follow the block before it, or lead to the one after, if that is under half a frame."""
    if not len(frames):
        return 0
    start_us, end_us = frames.span_us
    shifts = [last + shift - start_us for _, last, shift in neighbours]
    shifts += [first + shift - end_us for first, _, shift in neighbours]
    return next((shift for shift in shifts if 2 * abs(shift) < min(int(frames.duration_us[0]), US)), 0)


def _check_clock(frames: Frames) -> None:
    start_us, end_us = frames.span_us
    if end_us > (time.time() + MAX_AHEAD_S) * US:
        raise InputError(
            f"The frames end {(end_us / US - time.time()) / 3600:.1f} hours in the future; "
            f"it is now {iso(int(time.time()))}. "
            "Check the sensor's clock and time zone."
        )
    if start_us < EARLIEST_S * US:
        raise InputError("The frames start before the year 2000. Check the sensor's clock.")


def _keep_new(sensor: Sensor, frames: Frames, receipt: Receipt) -> Frames:
    resent, conflicting = np.zeros((2, len(frames)), bool)
    first = 0
    while first < len(frames):
        # Parts are short in time as well as in frames, since slow frames may lie over very many fast ones.
        last = min(first + _PART_FRAMES, int(frames.start_us.searchsorted(frames.start_us[first] + 6 * 3600 * US)))
        part = frames[first:last]
        resent[first:last], conflicting[first:last] = compare(part, sent_frames([Span(sensor.pk, *part.span_us)])[0])
        first = last
    receipt.resent = int(resent.sum())
    receipt.add_conflicts(frames[conflicting])
    return frames[~resent & ~conflicting] if (resent | conflicting).any() else frames


def _blocks(frames: Frames) -> Iterator[Frames]:
    while len(frames):
        block = frames[: codec.MAX_FRAMES]
        # A block also ends at a long gap, so that its span says where there is something to analyse.
        apart = (block.end_us[1:] - block.start_us[0] > MAX_BLOCK_US) | (
            block.start_us[1:] - block.end_us[:-1] > 600 * US
        )
        count = int(apart.argmax()) + 1 if apart.any() else len(block)
        yield block[:count]
        frames = frames[count:]
