"""Frames cut into blocks, and those written as rows."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from django.db import connection, transaction

from apps.ingest import codec
from apps.ingest.models import Pending
from apps.ingest.reading import MAX_BLOCK_US
from apps.ingest.statements import Statement
from ml.acoustics.frames import US, Frames

MAX_GAP_US = 600 * US  # a block ends at a longer gap, so that its span says where there is something to analyse
SEALED_FRAMES = codec.MAX_FRAMES // 2  # a block this long gains little from waiting for others

_INSERT = Statement(
    "insert_blocks",
    "int int8 int8 int bytea int8 bool bool int int8 int8",
    """WITH marks AS (INSERT INTO ingest_pending (sensor_id, start_s, end_s) SELECT * FROM unnest($9, $10, $11))
       INSERT INTO ingest_block (sensor_id, start_us, end_us, shift_us, data, origin, open_since, coarse)
       SELECT sensor_id, start_us, end_us, shift_us, data, origin, CASE WHEN NOT sealed THEN now() END, coarse
       FROM unnest($1, $2, $3, $4, $5, $6, $7, $8)
           AS new (sensor_id, start_us, end_us, shift_us, data, origin, sealed, coarse)""",
)


class Row(NamedTuple):
    sensor_id: int
    start_us: int
    end_us: int
    shift_us: int
    data: bytes
    origin: int | None
    sealed: bool
    coarse: bool

    @classmethod
    def of(cls, sensor_id: int, parts: Sequence[codec.Part], origin: int | None, *, sealed: bool = False) -> "Row":
        """The first part starts first. A short one alone is encoded quickly, and stays open for compaction."""
        first, shift_us = parts[0]
        sealed = sealed or len(parts) > 1 or len(first) >= SEALED_FRAMES
        data = codec.seal(parts) if sealed else codec.encode(first)
        coarse = sealed and all(part.frames.duration_us.min() >= US for part in parts)
        end_us = max(part.frames.span_us[1] for part in parts)
        return cls(sensor_id, int(first.start_us[0]), end_us, shift_us, data, origin, sealed, coarse)


def cut(frames: Frames) -> Iterator[Frames]:
    while len(frames):
        block = frames[: codec.MAX_FRAMES]
        ends_us = block.end_us
        if ends_us.max() - block.start_us[0] > MAX_GAP_US:
            apart = (ends_us[1:] - block.start_us[0] > MAX_BLOCK_US) | (block.start_us[1:] - ends_us[:-1] > MAX_GAP_US)
            block = block[: int(apart.argmax()) + 1] if apart.any() else block
        yield block
        frames = frames[len(block) :]


def insert(rows: Sequence[Row], *, to_analyse: bool) -> None:
    spans_us = defaultdict(list)
    for row in rows if to_analyse else ():
        spans_us[row.sensor_id].append((row.start_us, row.end_us))
    marks = [(key, *piece) for key, own in spans_us.items() for piece in Pending.pieces(own)]
    _INSERT.run(*zip(*rows, strict=True), *([mark[field] for mark in marks] for field in range(3)))


@transaction.atomic
def exchange(ids: Sequence[int], rows: Sequence[Row]) -> bool:
    """Put rows in place of these blocks, unless one of those has gone. The caller holds their sensor."""
    with connection.cursor() as cursor:
        cursor.execute("DELETE FROM ingest_block WHERE id = ANY(%s)", [list(ids)])
        if cursor.rowcount < len(ids):
            transaction.set_rollback(True)
            return False
    if rows:
        insert(rows, to_analyse=False)
    return True
