"""Local time: hours and days of a time zone, and the day, evening and night of Lden."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime, time, timedelta, tzinfo

import numpy as np

from ml.errors import InputError

# Seconds since 1970 to their offsets from UTC, in seconds.
Offsets = Callable[[np.ndarray], np.ndarray]
QUARTER_S = 900  # every zone's offset, and every change of it, is a multiple of this
PERIOD_NAMES = ("day", "evening", "night")
DAY_KINDS = ("weekdays", "weekends")


def offset_s(zone: tzinfo, time_s: int) -> int:
    return int((datetime.fromtimestamp(time_s, zone).utcoffset() or timedelta()).total_seconds())


def zone_offsets(zone: tzinfo) -> Offsets:
    def offsets(times_s: np.ndarray) -> np.ndarray:
        quarters, which = np.unique(times_s // QUARTER_S, return_inverse=True)
        return np.array([offset_s(zone, quarter * QUARTER_S) for quarter in quarters.tolist()], int)[which]

    return offsets


def hour_around(zone: tzinfo, time_s: int) -> tuple[int, int]:
    """The start and end of the local hour. It is shorter where the clock moves by half an hour."""

    def hour(quarter: int) -> tuple[int, int]:
        offset = offset_s(zone, quarter)
        return (quarter + offset) // 3600, offset

    start = end = time_s // QUARTER_S * QUARTER_S
    this = hour(start)
    while hour(start - QUARTER_S) == this:
        start -= QUARTER_S
    while hour(end) == this:
        end += QUARTER_S
    return start, end


def day_around(zone: tzinfo, time_s: int) -> tuple[int, int]:
    date = datetime.fromtimestamp(time_s, zone).date()
    start, end = (int(datetime.combine(date + timedelta(days), time(), zone).timestamp()) for days in (0, 1))
    return start, end


@dataclass(frozen=True)
class DayPeriods:
    """The local hours at which day, evening and night start."""

    day: int = 7
    evening: int = 19
    night: int = 23

    def __post_init__(self) -> None:
        if not 0 <= self.day < self.evening < self.night <= 24 or self.night - self.day == 24:
            raise InputError("Day, evening and night must start in that order, at hours from 0 to 24.")

    @classmethod
    def parse(cls, text: str) -> "DayPeriods":
        hours = [part.strip() for part in text.split(",")]
        if len(hours) != 3 or not all(hour.isdecimal() for hour in hours):
            raise InputError(f"The periods are three whole hours such as 7,19,23, not {text!r}.")
        return cls(*map(int, hours))

    def hours(self) -> np.ndarray:
        """(3, 24): whether each hour is in the day, the evening and the night."""
        hour = np.arange(24)
        day, evening = (self.day <= hour) & (hour < self.evening), (self.evening <= hour) & (hour < self.night)
        return np.stack([day, evening, ~day & ~evening])


@dataclass(frozen=True)
class When:
    """The parts of the week that count. A night belongs to its calendar days: Friday's ends on a weekend."""

    period: str | None = None
    days: str | None = None

    def __post_init__(self) -> None:
        for name, value, known in (("period", self.period, PERIOD_NAMES), ("days", self.days, DAY_KINDS)):
            if value is not None and value not in known:
                raise InputError(f"`{name}` must be one of {', '.join(known)}.")
