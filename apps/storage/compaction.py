"""Open blocks, as live batches leave them, merged and sealed. No answer changes."""

import logging
import time
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from django.db import connection, transaction

from apps.ingest import blocks, codec
from apps.ingest.models import Block
from apps.ingest.reading import MAX_BLOCK_US, unpack
from apps.ingest.storing import hold
from ml.acoustics.frames import US

SETTLED_S = 120  # newer blocks are still read as the context of live analysis, and decode quicker as they are
PATIENCE_S = 3600  # how long a block waits for enough others to fill one

# At most as many as could make one block. It is given the sensor, and takes the patience and the latest end.
_OPEN = f"""SELECT id, start_us, end_us, origin, open_since <= now() - %s * interval '1 s' AS overdue,
                   substring(data FOR {codec.HEADER_BYTES}) AS header
            FROM ingest_block WHERE sensor_id = {{}} AND open_since IS NOT NULL AND end_us < %s
            ORDER BY end_us LIMIT {codec.MAX_FRAMES}"""

logger = logging.getLogger(__name__)


class _Open(NamedTuple):
    id: int
    start_us: int
    end_us: int
    origin: int | None
    overdue: bool
    frames: int


def due_sensors(patience_s: float = PATIENCE_S) -> list[int]:
    """Those with enough frames to fill a block, or with one that has waited long. The fullest come first."""
    # The demo town deletes most of its blocks, by the minute in which they start.
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT sensor.id FROM sensors_sensor sensor JOIN sensors_site site ON site.id = site_id, LATERAL (
                    SELECT bool_or(overdue) AS overdue, sum({codec.frames_sql("header")}) AS frames
                    FROM ({_OPEN.format("sensor.id")}) block) waiting
                WHERE NOT simulated AND (overdue OR frames >= {codec.MAX_FRAMES}) ORDER BY frames DESC""",
            [patience_s, _settled_us()],
        )
        return [key for (key,) in cursor.fetchall()]


def compact(sensor_id: int, patience_s: float = PATIENCE_S) -> Iterator[int]:
    """Seal what is due, a block at a time. Yields how many open blocks each replaced."""
    while groups := _groups(sensor_id, patience_s):
        for group in groups:
            if not _replace(sensor_id, group):
                return
            yield len(group)


def _settled_us() -> int:
    return int(time.time() - SETTLED_S) * US


def _groups(sensor_id: int, patience_s: float) -> list[list[_Open]]:
    with connection.cursor() as cursor:
        cursor.execute(_OPEN.format(int(sensor_id)), [patience_s, _settled_us()])
        rows = cursor.fetchall()
    alike: dict[object, list[_Open]] = defaultdict(list)
    for block_id, start_us, end_us, origin, overdue, front in rows:
        try:
            header = codec.read_header(front)
        except codec.DamagedError:
            _leave([block_id])
            continue
        layout = header.weighting, header.mask, header.width, origin
        alike[layout].append(_Open(block_id, start_us, end_us, origin, overdue, header.frames))
    return [group for own in alike.values() for group in _fill(sorted(own, key=lambda block: block.start_us))]


def _fill(waiting: list[_Open]) -> Iterator[list[_Open]]:
    group: list[_Open] = []
    frames = 0
    for block in waiting:
        if group and (
            frames + block.frames > codec.MAX_FRAMES
            or block.end_us - group[0].start_us > MAX_BLOCK_US
            or block.start_us - group[-1].end_us > blocks.MAX_GAP_US
        ):
            yield group
            group, frames = [], 0
        group.append(block)
        frames += block.frames
    if frames + group[-1].frames > codec.MAX_FRAMES or any(block.overdue for block in group):
        yield group


def _replace(sensor_id: int, group: list[_Open]) -> bool:
    """Returns False if the sensor is busy or its blocks have changed. Its lock is held only for the exchange."""
    ids = [block.id for block in group]
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT id, data, start_us, shift_us FROM ingest_block WHERE id = ANY(%s) ORDER BY start_us, end_us, id",
            [ids],
        )
        contents = {row[0]: unpack(*row) for row in cursor.fetchall()}
    if damaged := [block_id for block_id, block in contents.items() if block is None]:
        _leave(damaged)
        return True
    if len(contents) < len(ids):
        return False
    parts = [part for block in contents.values() if block for part in block.parts()]
    row = blocks.Row.of(sensor_id, parts, group[0].origin, sealed=True)
    if not _same(codec.unpack(row.data, row.start_us, row.shift_us), parts):  # these are the only copy
        logger.error("Blocks %s would change if they were merged, so they stay as they are.", ids)
        _leave(ids)
        return True
    with transaction.atomic():
        return hold(sensor_id, wait=False) and blocks.exchange(ids, [row])


def _same(block: codec.Contents, parts: Sequence[codec.Part]) -> bool:
    cuts = list(zip(block.counts, block.shifts_us, strict=True))
    return cuts == [(len(frames), shift_us) for frames, shift_us in parts] and all(
        np.array_equal(getattr(block.frames, name), np.concatenate([getattr(part.frames, name) for part in parts]))
        for name in ("start_us", "duration_us", "tenths")
    )


def _leave(ids: list[int]) -> None:
    Block.objects.filter(pk__in=ids).update(open_since=None)
