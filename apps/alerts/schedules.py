"""When a rule applies, by the clock on the wall."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime, time, tzinfo

MIDNIGHT = time()


@dataclass(frozen=True)
class Schedule:
    """From `start` to the next `end`, on the days on which it starts. Equal times make 24 hours."""

    zone: tzinfo
    weekdays: Collection[int]  # Monday is 0
    start: time = MIDNIGHT
    end: time = MIDNIGHT

    def holds(self, time_s: int) -> bool:
        local = datetime.fromtimestamp(time_s, self.zone)
        clock, weekday = local.time(), local.weekday()
        if self.start < self.end:
            return self.start <= clock < self.end and weekday in self.weekdays
        if clock >= self.start:
            return weekday in self.weekdays
        return clock < self.end and (weekday - 1) % 7 in self.weekdays
