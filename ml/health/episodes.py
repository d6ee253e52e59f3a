"""Episodes of noise, followed a minute at a time.

Every kind of rule gives each minute a dose, in seconds: those in which the level is over the limit or the source is
heard, or the time for which a sound at the limit would bring the minute's energy.
"""

import math
from dataclasses import dataclass, field
from itertools import dropwhile
from operator import not_

import numpy as np

from ml.acoustics.bands import to_energy
from ml.indicators.events import is_heard
from ml.indicators.seconds import source_levels_db
from ml.sources import SOURCES


@dataclass(frozen=True)
class Trigger:
    needed_s: float  # the dose that begins an episode,
    window: int  # within this many minutes
    sustaining_s: float  # the dose of a minute that keeps one going
    calm: int  # the minutes in a row with less that end it

    @classmethod
    def in_all(cls, minutes: float, calm: int) -> "Trigger":
        """For that long within twice as long, since street noise pauses and batches get lost."""
        return cls(minutes * 60, max(2, math.ceil(2 * minutes)), min(minutes, 1) * 30, calm)

    @classmethod
    def on_average(cls, minutes: int, calm: int) -> "Trigger":
        """Gaps count as silence, so the LAeq is over the limit whatever they held. At the limit is not over it."""
        margin = 1.001
        return cls(minutes * 60 * margin, minutes, 60 * margin, calm)


@dataclass
class Course:
    """Where one sensor stands with one rule."""

    through_s: int  # every minute before this is taken in
    doses: list[float] = field(default_factory=list)  # of the last minutes, while there is no episode
    began_s: int | None = None  # of the episode that is going on
    last_s: int = 0  # the end of the last minute that kept it going

    def follow(self, doses: np.ndarray, trigger: Trigger) -> list[tuple[int, int | None]]:
        """Take in the next minutes. Returns (start, None) as each episode begins, and (start, end) as it ends."""
        changes: list[tuple[int, int | None]] = []
        for dose in doses.tolist():
            self.through_s += 60
            if self.began_s is None:
                self.doses = list(dropwhile(not_, [*self.doses, dose][-trigger.window :]))
                if dose and sum(self.doses) >= trigger.needed_s:
                    enough = min(trigger.sustaining_s, max(self.doses))
                    first = next(index for index, each in enumerate(self.doses) if each >= enough)
                    self.began_s, self.last_s = self.through_s - 60 * (len(self.doses) - first), self.through_s
                    self.doses = []
                    changes.append((self.began_s, None))
            elif dose >= trigger.sustaining_s:
                self.last_s = self.through_s
            elif self.through_s - self.last_s >= 60 * trigger.calm:
                changes.append((self.began_s, self.last_s))
                self.began_s = None
        return changes

    def skip_to(self, time_s: int) -> None:
        """Pass over minutes that will never be judged."""
        if time_s > self.through_s:
            self.through_s, self.doses = time_s, []

    def forget(self, start_s: float, end_s: float) -> None:
        """Take back the doses of a period."""
        first_s = self.through_s - 60 * len(self.doses)
        self.doses = [0 if start_s - 60 < first_s + 60 * i < end_s else dose for i, dose in enumerate(self.doses)]


def over(seconds: np.ndarray, limit_db: float | np.ndarray) -> np.ndarray:
    """The dose of each `SECOND` record, as are the next two. A limit of NaN gives none."""
    return seconds["la"] / 100 > limit_db


def energy(seconds: np.ndarray, limit_db: float) -> np.ndarray:
    return to_energy(seconds["la"] / 100 - limit_db) * np.minimum(seconds["covered_us"] / 1e6, 1)


def heard(seconds: np.ndarray, source: str, limit_db: float | None) -> np.ndarray:
    column = SOURCES.index(source)
    found = is_heard(seconds)[:, column]
    return found if limit_db is None else found & (source_levels_db(seconds)[:, column] > limit_db)


def by_minute(times_s: np.ndarray, doses: np.ndarray, start_s: int, end_s: int) -> np.ndarray:
    return np.bincount((times_s - start_s) // 60, doses, (end_s - start_s) // 60)
