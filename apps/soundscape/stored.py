"""Minutes and rollups of many sensors, each read or written in one statement."""

import io
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from django.db import connection
from psycopg2.extras import execute_values

from apps.ingest import reading
from apps.soundscape import codec
from apps.soundscape.models import Exclusion
from ml.indicators.events import MAX_PAUSE_S
from ml.indicators.tally import Tallies

Period = tuple[int, int, int]  # a sensor's key, a start and an end in seconds
TALLY = ("sums", "versions", "histogram", "histogram_z")
A_TALLY = TALLY[:-1]  # enough for all but `l50_db`, with half the bins
SENSOR_SHIFT = 34  # a sensor's key above a time makes one number that orders both, from 1970 until after 2200
SHARED_BY = 8  # sensors, on average, from which runs are read by bitmap
_COPY_HEADER_BYTES, _ROW_START, _LENGTH = 19, struct.Struct(">6xq4xq4xq"), struct.Struct(">i")


@dataclass(frozen=True)
class Seconds:
    """`SECOND` records in order of sensor and time."""

    records: np.ndarray
    clock: np.ndarray  # of each: its time, with its sensor's key above it

    def ranges(self, periods: Sequence[Period]) -> tuple[np.ndarray, np.ndarray]:
        table = np.array(periods, np.int64).reshape(-1, 3)
        firsts, ends = self.clock.searchsorted(
            (table[:, 0] << SENSOR_SHIFT) + table[:, 1:].T.clip(0, 2**SENSOR_SHIFT - 1)
        )
        return firsts, np.maximum(firsts, ends)


class Rollups(NamedTuple):
    run: np.ndarray  # of each row, which of the runs that were asked for it belongs to
    start_s: np.ndarray
    columns: list[Sequence[memoryview]]


def merged(periods: Iterable[Period], multiple_s: int = 1) -> list[Period]:
    """In order, widened to whole multiples, and joined where they meet."""
    spans = defaultdict(list)
    for key, start_s, end_s in periods:
        if start_s < end_s:
            spans[key].append((start_s // multiple_s * multiple_s, -(-end_s // multiple_s) * multiple_s))
    return [(key, *span) for key in sorted(spans) for span in reading.merged(spans[key])]


def read_minutes(periods: Iterable[Period], heard: int = 0) -> Seconds:
    """The whole minutes that the periods touch, as stored. `heard` keeps only those with an event of its sources."""
    spans = merged(periods, 60)
    condition = f"heard & {heard:d} > 0" if heard else "true"
    run, _, (blobs,) = _select("soundscape_minute", ["seconds"], [(*span, "") for span in spans], condition)
    records, counts = codec.unpack_minutes(blobs)
    keys = np.array([span[0] for span in spans], np.int64)[run].repeat(np.array(counts, int))
    return Seconds(records, (keys << SENSOR_SHIFT) + records["time_s"])


def read_marked(periods: Sequence[Period], heard: int = 0) -> Seconds:
    """The same, with the seconds that are excluded marked."""
    seconds = read_minutes(periods, heard)
    if len(seconds.records):
        for first, end in zip(*seconds.ranges(exclusions({period[0] for period in periods})), strict=True):
            seconds.records["excluded"][first:end] = 1
    return seconds


def exclusions(keys: Iterable[int]) -> list[Period]:
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT sensor_id, floor(extract(epoch FROM start))::int8, ceil(extract(epoch FROM "end"))::int8
                FROM {Exclusion._meta.db_table} WHERE lifted_at IS NULL AND sensor_id = ANY(%s::int[])""",
            [array(keys)],
        )
        return cursor.fetchall()


def tally_seconds(periods: Sequence[Period]) -> Tallies:
    """Not yet placed in a period of the day."""
    seconds = read_marked([(key, start_s - MAX_PAUSE_S - 1, end_s) for key, start_s, end_s in periods])
    return Tallies.of(seconds.records, *seconds.ranges(periods), seconds.clock)


def read_rollups(runs: Sequence[tuple[int, int, int, str]], columns: Sequence[str]) -> Rollups:
    """The rollups that start in each period and have its unit, in order of run and time."""
    return _select("soundscape_rollup", columns, runs, "unit = run.unit")


def upsert(table: str, key: Sequence[str], values: Sequence[str], rows: Sequence[tuple[Any, ...]]) -> None:
    """As `bulk_create(update_conflicts=True)`, without building a model for each row."""
    changes = ", ".join(f"{name} = excluded.{name}" for name in values)
    statement = f"INSERT INTO {table} ({', '.join([*key, *values])}) VALUES %s"
    statement += f" ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}"
    with connection.cursor() as cursor:
        execute_values(cursor, statement, rows, page_size=500)


def delete_rollups(keys: Sequence[tuple[int, str, int]]) -> None:
    if keys:
        with connection.cursor() as cursor:
            cursor.execute(
                """DELETE FROM soundscape_rollup WHERE ctid = ANY(ARRAY(
                       SELECT (SELECT ctid FROM soundscape_rollup
                               WHERE (sensor_id, unit, start_s) = (gone.sensor_id, gone.unit, gone.start_s))
                       FROM unnest(%s::int[], %s::text[], %s::int8[]) AS gone (sensor_id, unit, start_s)))""",
                list(map(array, zip(*keys, strict=True))),
            )


def _select(table: str, columns: Sequence[str], runs: Sequence[tuple[int, int, int, str]], condition: str) -> Rollups:
    askers: dict[tuple[int, int, str], dict[int, list[int]]] = defaultdict(lambda: defaultdict(list))
    for number, (key, start_s, end_s, unit) in enumerate(runs):
        askers[start_s, end_s, unit][key].append(number)
    rows, numbers = [], list(askers.values())
    if runs:
        # Only a bitmap scan reads pages ahead, which halves the time of a run that many sensors share.
        # Either scan stays on the index, whatever the planner believes of a young table.
        shunned = ["seqscan", "indexscan" if len(runs) >= SHARED_BY * len(askers) else "bitmapscan"]
        with connection.cursor() as cursor, connection.wrap_database_errors:
            statement = cursor.mogrify(
                f"""{"".join(f"SET LOCAL enable_{scan} = off;" for scan in shunned)}
                    COPY (SELECT run.number - 1, found.* FROM unnest(%s::text[], %s::int8[], %s::int8[], %s::text[])
                    WITH ORDINALITY AS run (sensors, start_s, end_s, unit, number),
                    LATERAL (SELECT sensor_id::int8, start_s, {", ".join(columns)} FROM {table}
                             WHERE sensor_id = ANY(run.sensors::int[])
                             AND start_s >= run.start_s AND start_s < run.end_s AND {condition} OFFSET 0) found
                    ) TO STDOUT (FORMAT binary);
                    {"".join(f"SET LOCAL enable_{scan} TO DEFAULT;" for scan in shunned)}""",
                [
                    array("{" + ",".join(map(str, keys)) + "}" for keys in numbers),
                    *map(array, zip(*askers, strict=True)),
                ],
            )
            cursor.copy_expert(statement, copied := io.BytesIO())  # a SELECT would spell the blobs out in hexadecimal
        found = _copied_rows(copied.getbuffer(), len(columns))
        # Sorted here, since PostgreSQL would sort the blobs too.
        rows = sorted((number, *row) for shared, key, *row in found for number in numbers[shared][key])
    run, starts_s, *blobs = zip(*rows, strict=True) if rows else [()] * (2 + len(columns))
    return Rollups(np.array(run, int), np.array(starts_s, np.int64), list(blobs))


def _copied_rows(data: memoryview, blobs: int) -> Iterator[list[Any]]:
    """PostgreSQL's binary COPY, of three bigints and so many blobs in each row, of which none is null."""
    at = _COPY_HEADER_BYTES
    while at + _ROW_START.size < len(data):
        row, at = list(_ROW_START.unpack_from(data, at)), at + _ROW_START.size
        for _ in range(blobs):
            start = at + _LENGTH.size
            at = start + _LENGTH.unpack_from(data, at)[0]
            row.append(data[start:at])
        yield row


def array(values: Iterable[int | str]) -> str:
    """Numbers or units as one literal, which PostgreSQL reads much faster than a long ARRAY[]."""
    return "{" + ",".join(f'"{value}"' for value in values) + "}"
