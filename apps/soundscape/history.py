"""Any period of a sensor's history, from the fewest rows: days, then hours, then minutes at the edges."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import tzinfo
from zoneinfo import ZoneInfo

import numpy as np
from django.db import connection, transaction

from apps.sensors.models import Sensor, Site
from apps.soundscape import codec
from apps.soundscape.models import Latest, Rollup
from ml.errors import InputError
from ml.indicators.clock import day_around, hour_around, zone_offsets
from ml.indicators.summary import Summary, summarise
from ml.indicators.tally import Tally

MAX_SCANNED_S = 7 * 86_400  # of single seconds, in one answer
Period = tuple[int, int, int]  # a sensor's key, a start and an end in seconds
Around = Callable[[tzinfo, int], tuple[int, int]]


@contextmanager
def snapshot() -> Iterator[None]:
    """Several reads that see one state, while workers commit."""
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def read_seconds(periods: Sequence[Period], heard: int = 0) -> list[np.ndarray]:
    """The `SECOND` records of each period. `heard` keeps only minutes with an event of those sources."""
    condition = "start_s > period.start_s - 60" + (f" AND heard & {heard:d} > 0" if heard else "")
    found = map(codec.unpack_seconds, _blobs(periods, "seconds", "soundscape_minute", condition))
    return [s[slice(*s["time_s"].searchsorted(period[1:]))] for s, period in zip(found, periods, strict=True)]


def read_tallies(periods: Sequence[Period], unit: str) -> list[Iterator[Tally]]:
    """The rollups that start in each period."""
    condition = f"unit = '{unit}' AND start_s >= period.start_s"
    return [map(codec.unpack_tally, blobs) for blobs in _blobs(periods, "tally", "soundscape_rollup", condition)]


def tally_periods(latest: Latest | None, periods: Sequence[tuple[int, int]]) -> list[Tally]:
    if latest is None:
        return [Tally() for _ in periods]
    zone, key = ZoneInfo(latest.timezone), latest.sensor_id
    days: list[Period] = []
    hours: list[Period] = []  # two for each period: before its days, and after
    rests: list[Period] = []
    for start_s, end_s in periods:
        first_hour, last_hour = _whole(hour_around, zone, start_s, min(end_s, latest.rolled_s))
        first_day, last_day = _whole(day_around, zone, first_hour, last_hour)
        days.append((key, first_day, last_day))
        hours += [(key, first_hour, first_day), (key, last_day, last_hour)]
        rests += [(key, start_s, first_hour), (key, last_hour, end_s)]
    if (
        sum(min(end_s - start_s, 7200) for _, start_s, end_s in rests if start_s < min(end_s, latest.newest_s))
        > MAX_SCANNED_S
    ):
        raise InputError(
            "That reads over 7 days of single seconds. Ask for less, or for steps that are whole local hours."
        )
    by_day, by_hour, seconds = read_tallies(days, Rollup.DAY), read_tallies(hours, Rollup.HOUR), read_seconds(rests)
    offsets = zone_offsets(zone)
    return [
        Tally.total(
            tally
            for tallies in (
                by_day[i],
                *by_hour[2 * i : 2 * i + 2],
                (Tally.of(s, offsets) for s in seconds[2 * i : 2 * i + 2] if len(s)),
            )
            for tally in tallies
        )
        for i in range(len(periods))
    ]


def summarise_for(site: Site, tally: Tally, span_s: int, *, fine: bool = False) -> Summary:
    return summarise(tally, span_s, periods=site.day_periods, pleasantness_model=site.pleasantness_model, fine=fine)


def bounds(sensor: Sensor, latest: Latest | None, start_s: int | None, end_s: int | None) -> tuple[int, int]:
    """Close an open bound at the sensor's first or last analysed second."""
    if start_s is None:
        first = codec.unpack_seconds(sensor.minutes.order_by("start_s").values_list("seconds", flat=True)[:1])
        start_s = int(first["time_s"][0]) if len(first) else end_s or int(time.time())
        start_s = start_s if end_s is None else min(start_s, end_s)
    return start_s, max(start_s, latest.newest_s if latest else 0) if end_s is None else end_s


def _whole(around: Around, zone: tzinfo, start_s: int, end_s: int) -> tuple[int, int]:
    """The stretch of whole hours or days in a period. If there are none, an empty one at its start."""
    if start_s < end_s:
        first, last = around(zone, start_s - 1)[1], around(zone, end_s)[0]
        if first < last:
            return first, last
    return start_s, start_s


def _blobs(periods: Sequence[Period], column: str, table: str, condition: str) -> list[list[memoryview]]:
    found: list[list[memoryview]] = [[] for _ in periods]
    asked = [(*period, index) for index, period in enumerate(periods) if period[1] < period[2]]
    if asked:
        with connection.cursor() as cursor:
            cursor.execute(
                f"""SELECT period.index, found.{column}
                    FROM unnest(%s::int[], %s::int8[], %s::int8[], %s::int[])
                    AS period (sensor_id, start_s, end_s, index),
                    LATERAL (SELECT start_s, {column} FROM {table} WHERE sensor_id = period.sensor_id
                             AND start_s < period.end_s AND {condition} OFFSET 0) found
                    ORDER BY period.index, found.start_s""",
                list(map(list, zip(*asked, strict=True))),
            )
            for index, blob in cursor.fetchall():
                found[index].append(blob)
    return found
