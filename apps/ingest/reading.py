"""Stored blocks back to frames."""

import logging
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from django.db import connection
from django.db.models import QuerySet

from apps.ingest import codec
from apps.ingest.models import Block
from ml.acoustics.frames import MAX_PERIOD_S, US, Frames, join

MAX_BLOCK_US = MAX_PERIOD_S * US  # no block is longer, which bounds the search of the index
AHEAD_S = 10  # frames further ahead of the server's clock do not pass for the present

logger = logging.getLogger(__name__)


class Span(NamedTuple):
    sensor_id: int
    start_us: int
    end_us: int

    @classmethod
    def of_seconds(cls, sensor_id: int, start_s: int, end_s: int, margin_s: int = 1) -> "Span":
        """A frame may count in a second that it only neighbours, hence the margin."""
        return cls(sensor_id, (start_s - margin_s) * US, (end_s + margin_s) * US)


TOUCHING = f"""block.sensor_id = span.sensor_id AND block.start_us < span.end_us
    AND block.end_us > span.start_us AND block.end_us < span.end_us + {MAX_BLOCK_US}"""


def blocks_in(span: Span) -> QuerySet[Block]:
    """`TOUCHING`, for the ORM."""
    sensor_id, start_us, end_us = span
    return Block.objects.filter(
        sensor=sensor_id, start_us__lt=end_us, end_us__gt=start_us, end_us__lt=end_us + MAX_BLOCK_US
    )


def read_blocks(spans: Sequence[Span]) -> Iterator[tuple[int, codec.Contents]]:
    """Each block that touches a span, with the index of that span."""
    with connection.cursor() as cursor:
        # OFFSET 0 keeps the planner on the index, whatever it believes of a young table.
        cursor.execute(
            f"""SELECT span.number, found.* FROM unnest(%s::int[], %s::int8[], %s::int8[])
                WITH ORDINALITY AS span (sensor_id, start_us, end_us, number),
                LATERAL (SELECT id, data, start_us, shift_us FROM ingest_block block
                         WHERE {TOUCHING} OFFSET 0) found""",
            [[span[field] for span in spans] for field in range(3)],
        )
        rows = cursor.fetchall()
    for number, *row in rows:
        if block := unpack(*row):
            yield number - 1, block


def unpack(block_id: int, data: bytes | memoryview, start_us: int, shift_us: int) -> codec.Contents | None:
    try:
        return codec.unpack(data, start_us, shift_us)
    except codec.DamagedError as error:
        logger.error("Block %s is damaged, and counts as a gap. %s", block_id, error)
        return None


def sent_frames(spans: Sequence[Span]) -> list[list[Frames]]:
    """For each span, the frames that touch it, as they were sent."""
    return _frames(spans, lambda block: [block.frames])


def measured_frames(spans: Sequence[Span]) -> list[list[Frames]]:
    """The same, following each other, calibrated and without placeholders."""
    calibrations = defaultdict(list)
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT sensor_id, extract(epoch FROM since)::int8, calibration_db::float8 FROM sensors_placement
               WHERE sensor_id = ANY(%s) ORDER BY since""",
            [[span.sensor_id for span in spans]],
        )
        for sensor_id, since_s, calibration_db in cursor.fetchall():
            calibrations[sensor_id].append((since_s * US, calibration_db))
    return [
        [_calibrate(run, calibrations[span.sensor_id]) for run in runs]
        for span, runs in zip(spans, _frames(spans, codec.Contents.measured), strict=True)
    ]


def merged(spans: Iterable[tuple[int, int]], gap: int = 0) -> list[tuple[int, int]]:
    """In order, and with those that are no more than `gap` apart made one."""
    result: list[tuple[int, int]] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1] + gap:
            start, end = result[-1][0], max(result.pop()[1], end)
        result.append((start, end))
    return result


def newest_end_s(sensor_id: int) -> int | None:
    """The end of the sensor's last second of frames. Those from the future count only if there are no others."""
    with connection.cursor() as cursor:
        newest = "SELECT max(end_us) FROM ingest_block WHERE sensor_id = %s"
        cursor.execute(
            f"SELECT coalesce(({newest} AND start_us < %s), ({newest}))",
            [sensor_id, int(time.time() + AHEAD_S) * US, sensor_id],
        )
        (end_us,) = cursor.fetchone()
    return None if end_us is None else (end_us + US // 2) // US


def _frames(spans: Sequence[Span], runs_of: Callable[[codec.Contents], list[Frames]]) -> list[list[Frames]]:
    found: list[list[Frames]] = [[] for _ in spans]
    for index, block in read_blocks(spans):
        found[index] += runs_of(block)
    runs = [
        [run.between(span.start_us, span.end_us) for run in join(blocks)]
        for span, blocks in zip(spans, found, strict=True)
    ]
    return [list(filter(len, own)) for own in runs]


def _calibrate(run: Frames, calibrations: list[tuple[int, float]]) -> Frames:
    if not any(gain_db for _, gain_db in calibrations):
        return run
    since_us, gains_db = map(np.array, zip(*calibrations, strict=True))
    return run.amplified(gains_db[since_us[1:].searchsorted(run.start_us + run.duration_us // 2, "right")])
