"""Any periods of a site's history, from the fewest rows: whole units of its calendar, and seconds at the edges."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
from django.db import connection, transaction
from numpy.typing import ArrayLike

from apps.sensors.models import Site
from apps.soundscape import codec, stored
from apps.soundscape.models import Latest
from apps.soundscape.stored import Period
from ml.errors import InputError
from ml.indicators.calendar import SECONDS, Calendar
from ml.indicators.clock import DayPeriods, When
from ml.indicators.summary import Columns, Summary, as_summaries, summarise
from ml.indicators.tally import Tallies

MAX_SCANNED_S = 7 * 86_400  # of one sensor's single seconds, in one answer
BATCH_S = 300_000  # of single seconds in memory at once
BATCH_RUNS = 1000  # of long periods; few enough that their histograms stay in the processor's cache


@dataclass(frozen=True)
class Plan:
    """What some periods are made of."""

    calendar: Calendar
    runs: list[tuple[int, int, int, str]]  # of rollups
    run_owners: np.ndarray  # the period that each belongs to
    edges: list[Period]  # of single seconds, each inside a quarter of an hour
    edge_owners: np.ndarray

    def read_rollups(self, columns: Sequence[str]) -> tuple[list[Sequence[memoryview]], np.ndarray, np.ndarray]:
        """The rows' blobs, the period that each counts in, and their starts."""
        run, start_s, blobs = stored.read_rollups(self.runs, columns)
        return blobs, self.run_owners[run], start_s


@contextmanager
def snapshot() -> Iterator[None]:
    """Several reads that see one state, while workers commit. Inside a transaction, that one's state."""
    if connection.in_atomic_block:
        yield
        return
    with transaction.atomic(), connection.cursor() as cursor:
        cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        yield


def read_seconds(periods: Sequence[Period], heard: int = 0) -> list[np.ndarray]:
    """The `SECOND` records of each period, with `excluded` set. `heard` keeps only minutes with those sources."""
    seconds = stored.read_marked(periods, heard)
    return [seconds.records[first:end] for first, end in zip(*seconds.ranges(periods), strict=True)]


def columns(
    site: Site, periods: Sequence[Period], when: When = When(), fine: bool = False, *, l50: bool = False
) -> Columns:
    """A value for each period. Bounds off the quarters of an hour read single seconds, up to `MAX_SCANNED_S`.

    `l50_db` doubles the bins to unpack, so it is there only if asked for.
    """
    calendar = calendar_of(site.timezone, site.periods)
    spans_s = [calendar.length_s(start_s, end_s, when) for _, start_s, end_s in periods]
    found = summarise_for(site, tally(periods, when, stored.TALLY if l50 else stored.A_TALLY), spans_s, fine=fine)
    return {name: values for name, values in found.items() if l50 or name != "l50_db"}


def tally(periods: Sequence[Period], when: When, fields: Sequence[str] = stored.TALLY) -> Tallies:
    with snapshot():
        totals = [total for plan in plans(periods, when) for total in _totals(plan, len(periods), fields)]
    if len(totals) <= 1:
        return totals[0] if totals else Tallies.empty(len(periods))
    into = np.tile(np.arange(len(periods)), len(totals))
    return Tallies.stack(totals).added(np.arange(len(into)), into, len(periods))


def summaries(site: Site, periods: Sequence[Period], when: When = When(), fine: bool = False) -> list[Summary]:
    return as_summaries(columns(site, periods, when, fine, l50=True))


def summarise_for(site: Site, tallies: Tallies, spans_s: ArrayLike, *, fine: bool = False) -> Columns:
    model = site.adopted_pleasantness or site.pleasantness_model
    return summarise(tallies, spans_s, periods=site.day_periods, pleasantness_model=model, fine=fine)


@lru_cache(maxsize=256)
def calendar_of(timezone: str, periods: str) -> Calendar:
    return Calendar(ZoneInfo(timezone), DayPeriods.parse(periods))


def plans(periods: Sequence[Period], when: When) -> Iterator[Plan]:
    """In batches of bounded size. A sensor keeps the calendar of its rollups until a worker has changed those."""
    latest = Latest.objects.filter(sensor__in={period[0] for period in periods})
    states = {row[0]: row[1:] for row in latest.values_list("sensor", "rolled_s", "newest_s", "timezone", "periods")}
    batches: dict[Calendar, list[list[tuple[int, int, int, str, int]]]] = {}
    sizes: dict[Calendar, float] = {}
    scanned_s = dict.fromkeys(states, 0)
    for owner, (key, start_s, end_s) in enumerate(periods):
        if key not in states:
            continue
        rolled_s, newest_s, timezone, day_periods = states[key]
        calendar = calendar_of(timezone, day_periods)
        pieces = calendar.cover(start_s, min(end_s, max(rolled_s, newest_s)), when, rolled_s)
        length_s = sum(last - first for unit, first, last in pieces if unit == SECONDS)
        scanned_s[key] += length_s
        if sizes.get(calendar, 1) >= 1:
            batches.setdefault(calendar, []).append([])
            sizes[calendar] = 0
        sizes[calendar] += length_s / BATCH_S + len(pieces) * (len(pieces) > 4) / BATCH_RUNS
        batches[calendar][-1] += [(key, first, last, unit, owner) for unit, first, last in pieces]
    if max(scanned_s.values(), default=0) > MAX_SCANNED_S:
        raise InputError("That reads over 7 days of single seconds. Ask for less, or for steps on quarters of an hour.")
    for calendar, own in batches.items():
        for batch in own:
            runs, edges = [p for p in batch if p[3] != SECONDS], [p for p in batch if p[3] == SECONDS]
            run_owners, edge_owners = (np.array([piece[4] for piece in pieces], int) for pieces in (runs, edges))
            yield Plan(calendar, [run[:4] for run in runs], run_owners, [edge[:3] for edge in edges], edge_owners)


def extents(keys: Iterable[int]) -> dict[int, tuple[int, int]]:
    """The start and end of all that is analysed, for each of these sensors that has anything."""
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT sensor_id, newest_s, first.seconds FROM soundscape_latest latest,
               LATERAL (SELECT seconds FROM soundscape_minute WHERE sensor_id = latest.sensor_id
                        ORDER BY start_s LIMIT 1) first WHERE sensor_id = ANY(%s)""",
            [list(keys)],
        )
        rows = cursor.fetchall()
    seconds, counts = codec.unpack_minutes(blob for *_, blob in rows)
    firsts_s = seconds["time_s"][np.cumsum(counts, dtype=int) - np.array(counts, int)].tolist()
    return {key: (first_s, newest_s) for (key, newest_s, _), first_s in zip(rows, firsts_s, strict=True)}


def bounded(keys: Sequence[int], start_s: int | None, end_s: int | None) -> list[Period]:
    """A period for each sensor, with an open bound closed at its first or last analysed second."""
    known, periods = extents(keys) if start_s is None or end_s is None else {}, []
    for key in keys:
        first_s, last_s = known.get(key, (end_s or int(time.time()), 0))
        first_s = start_s if start_s is not None else first_s if end_s is None else min(first_s, end_s)
        periods.append((key, first_s, max(first_s, last_s) if end_s is None else end_s))
    return periods


def _totals(plan: Plan, count: int, fields: Sequence[str]) -> Iterator[Tallies]:
    def total(parts: Tallies, starts_s: ArrayLike, owners: np.ndarray) -> Tallies:
        return parts.placed(plan.calendar.slices(np.asarray(starts_s)) % 3).added(np.arange(len(parts)), owners, count)

    blobs, owners, starts_s = plan.read_rollups(fields)
    if len(owners):
        yield total(codec.unpack_tallies(*blobs), starts_s, owners)
    if plan.edges:
        yield total(stored.tally_seconds(plan.edges), [start_s for _, start_s, _ in plan.edges], plan.edge_owners)
