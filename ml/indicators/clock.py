"""Local time: hours and days of a time zone, and the day, evening and night of Lden."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta, tzinfo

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
    def at(times_s: np.ndarray, step_s: int, after_s: int = 0) -> np.ndarray:
        steps, which = np.unique(times_s // step_s, return_inverse=True)
        return np.array([offset_s(zone, step * step_s + after_s) for step in steps.tolist()], int)[which]

    def offsets(times_s: np.ndarray) -> np.ndarray:
        found = at(times_s, 86_400)
        changing = found != at(times_s, 86_400, 86_399)
        if changing.any():
            found[changing] = at(times_s[changing], QUARTER_S)
        return found

    return offsets


def weekday_and_hour(times_s: np.ndarray, offsets: Offsets) -> tuple[np.ndarray, np.ndarray]:
    """Local, with Monday as 0."""
    day, hour = np.divmod((times_s + offsets(times_s)) // 3600, 24)
    return (day + 3) % 7, hour


def local_s(zone: tzinfo, day: date, hour: int = 0) -> int:
    return int((datetime.combine(day, time(), zone) + timedelta(hours=hour)).timestamp())


def hour_around(zone: tzinfo, time_s: int) -> tuple[int, int]:
    """The start and end of the local hour. It is shorter where the clock moves by half an hour."""

    def hour(quarter: int) -> tuple[int, int]:
        offset = offset_s(zone, quarter)
        return (quarter + offset) // 3600, offset

    offset = offset_s(zone, time_s)
    start = time_s - (time_s + offset) % 3600
    if offset_s(zone, start) == offset == offset_s(zone, start + 3599):
        return start, start + 3600
    start = end = time_s // QUARTER_S * QUARTER_S
    this = hour(start)
    while hour(start - QUARTER_S) == this:
        start -= QUARTER_S
    while hour(end) == this:
        end += QUARTER_S
    return start, end


def day_around(zone: tzinfo, time_s: int) -> tuple[int, int]:
    day = datetime.fromtimestamp(time_s, zone).date()
    return local_s(zone, day), local_s(zone, day, 24)


def month_around(zone: tzinfo, time_s: int) -> tuple[int, int]:
    first = datetime.fromtimestamp(time_s, zone).date().replace(day=1)
    return local_s(zone, first), local_s(zone, (first + timedelta(31)).replace(day=1))


LOCAL_STEPS = {"hour": hour_around, "day": day_around, "month": month_around}


def steps(zone: tzinfo, start_s: int, end_s: int, step: int | str) -> list[tuple[int, int]]:
    """A period in steps of seconds from its start, or in the `LOCAL_STEPS` that its bounds cut."""
    found = []
    while start_s < end_s:
        next_s = LOCAL_STEPS[step](zone, start_s)[1] if isinstance(step, str) else start_s + step
        found.append((start_s, min(next_s, end_s)))
        start_s = next_s
    return found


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

    def slices(self) -> np.ndarray:
        """(7, 24), from Monday: 0 to 2 for day, evening and night on weekdays, and 3 to 5 on weekends."""
        return self.hours().argmax(axis=0) + 3 * (np.arange(7)[:, None] >= 5)


@dataclass(frozen=True)
class When:
    """The parts of the week that count. A night belongs to its calendar days: Friday's ends on a weekend."""

    period: str | None = None
    days: str | None = None

    def __post_init__(self) -> None:
        for name, value, known in (("period", self.period, PERIOD_NAMES), ("days", self.days, DAY_KINDS)):
            if value is not None and value not in known:
                raise InputError(f"`{name}` must be one of {', '.join(known)}.")

    def slices(self) -> np.ndarray:
        """(6,): which of `DayPeriods.slices` count."""
        return np.array([self.days in (None, d) and self.period in (None, p) for d in DAY_KINDS for p in PERIOD_NAMES])

    def mask(self, periods: DayPeriods) -> np.ndarray:
        """(7, 24): whether each hour of the week counts."""
        return self.slices()[periods.slices()]
