"""A site's time as units that nest, so that any period is a few whole ones and the seconds at its edges."""

from bisect import bisect_right
from dataclasses import dataclass
from datetime import datetime, tzinfo
from functools import lru_cache

import numpy as np

from ml.errors import InputError
from ml.indicators.clock import (
    QUARTER_S,
    DayPeriods,
    When,
    day_around,
    hour_around,
    local_s,
    month_around,
    weekday_and_hour,
    zone_offsets,
)

# A stretch is what lies between midnight, the starts of day, evening and night, and midnight again.
# A week is the days 1 to 8, 9 to 16, 17 to 24 or the rest of a month.
UNITS = QUARTER, HOUR, STRETCH, DAY, WEEK, MONTH = "q", "h", "s", "d", "w", "m"
SECONDS = ""
SLICED = (WEEK, MONTH)  # also kept for each slice of the week, under their unit and its number
SLICES = 6  # day, evening and night on weekdays, and then on weekends
MAX_FILTERED_DAYS = 3660
_PIECE_S = 32 * 86_400
_SHORTEST_S = {QUARTER: QUARTER_S, HOUR: 1800, STRETCH: 3601, DAY: 22 * 3600, WEEK: 94 * 3600, MONTH: 27 * 86_400}
Piece = tuple[str, int, int]  # a unit, and the start and end of a run of them


@dataclass(frozen=True)
class Calendar:
    zone: tzinfo
    periods: DayPeriods

    def around(self, unit: str, time_s: int) -> tuple[int, int]:
        return _around(self, unit, time_s // QUARTER_S * QUARTER_S)

    def slices(self, times_s: np.ndarray) -> np.ndarray:
        """Each time's slice of the week. Its period of the day is that modulo 3."""
        return self.periods.slices()[weekday_and_hour(times_s, zone_offsets(self.zone))]

    def cover(self, start_s: int, end_s: int, when: When, rolled_s: int) -> tuple[Piece, ...]:
        """The fewest runs of units that make up what counts of a period. From `rolled_s` on, those are seconds."""
        whole = _cover(self, start_s, min(end_s, rolled_s), when, len(UNITS))
        return whole + _seconds(self, max(start_s, rolled_s), end_s, when)

    def length_s(self, start_s: int, end_s: int, when: When) -> int:
        if when == When():
            return end_s - start_s
        if end_s - start_s > MAX_FILTERED_DAYS * 86_400:
            raise InputError(f"With `period` or `days`, ask for at most {MAX_FILTERED_DAYS} days.")
        # In fixed pieces, which sensors whose histories start at different times still share.
        firsts_s = range(start_s // _PIECE_S * _PIECE_S, end_s, _PIECE_S)
        return sum(_matching_s(self, max(start_s, first), min(end_s, first + _PIECE_S), when) for first in firsts_s)


@lru_cache(maxsize=8192)
def _around(calendar: Calendar, unit: str, time_s: int) -> tuple[int, int]:
    zone, periods = calendar.zone, calendar.periods
    if unit == QUARTER:
        return time_s, time_s + QUARTER_S
    if unit in (HOUR, DAY, MONTH):
        return {HOUR: hour_around, DAY: day_around, MONTH: month_around}[unit](zone, time_s)
    date = datetime.fromtimestamp(time_s, zone).date()
    if unit == STRETCH:
        bounds = [local_s(zone, date, hour) for hour in (0, periods.day, periods.evening, periods.night, 24)]
    else:
        bounds = [*(local_s(zone, date.replace(day=day)) for day in (1, 9, 17, 25)), month_around(zone, time_s)[1]]
    after = bisect_right(bounds, time_s)
    return bounds[after - 1], bounds[after]


@lru_cache(maxsize=8192)
def _cover(calendar: Calendar, start_s: int, end_s: int, when: When, levels: int) -> tuple[Piece, ...]:
    if start_s >= end_s:
        return ()
    for level in reversed(range(levels)):
        unit = UNITS[level]
        if end_s - start_s < _SHORTEST_S[unit] or (unit == DAY and when.period):
            continue
        first, last = calendar.around(unit, start_s - 1)[1], calendar.around(unit, end_s)[0]
        if first < last:
            if unit in SLICED and when != When():
                runs = [(f"{unit}{number}", first, last) for number in np.flatnonzero(when.slices())]
            else:
                runs = [(unit, *span) for span in _matching(calendar, first, last, when)]
            return (*_cover(calendar, start_s, first, when, level), *runs, *_cover(calendar, last, end_s, when, level))
    return _seconds(calendar, start_s, end_s, when)


def _seconds(calendar: Calendar, start_s: int, end_s: int, when: When) -> tuple[Piece, ...]:
    """Cut at quarters of an hour, so that each piece has one period of the day."""
    return tuple(
        (SECONDS, max(first, quarter), min(last, quarter + QUARTER_S))
        for first, last in _matching(calendar, start_s, end_s, when)
        for quarter in range(first // QUARTER_S * QUARTER_S, last, QUARTER_S)
    )


@lru_cache(maxsize=8192)
def _matching_s(calendar: Calendar, start_s: int, end_s: int, when: When) -> int:
    return sum(last - first for first, last in _matching(calendar, start_s, end_s, when))


def _matching(calendar: Calendar, start_s: int, end_s: int, when: When) -> list[tuple[int, int]]:
    """The start and end of each part of a period that counts."""
    if start_s >= end_s:
        return []
    if when == When():
        return [(start_s, end_s)]
    return [
        (max(first, start_s), min(last, end_s))
        for piece_s in range(start_s // _PIECE_S * _PIECE_S, end_s, _PIECE_S)
        for first, last in _matching_in_piece(calendar, piece_s, when)
        if first < end_s and start_s < last
    ]


@lru_cache(maxsize=1024)
def _matching_in_piece(calendar: Calendar, start_s: int, when: When) -> list[list[int]]:
    counts = when.slices()[calendar.slices(np.arange(start_s, start_s + _PIECE_S, QUARTER_S))]
    changes = np.flatnonzero(np.diff(counts, prepend=False, append=False))
    return (start_s + changes * QUARTER_S).reshape(-1, 2).tolist()
