"""Two periods on the same hours of the same days of the week, so that neither gaps nor weekends pass for a change."""

import math
from dataclasses import dataclass

import numpy as np

from ml.acoustics.bands import to_db, to_energy

DB_PER_RATIO = 10 / math.log(10)
WORKING_DAYS_ALIKE = np.array([0, 0, 0, 0, 0, 5, 6])


@dataclass(frozen=True)
class Calendar:
    """The local hours of both periods. Each sensor's values lie on these, with NaN where it has none."""

    day: np.ndarray  # `date.toordinal()`
    hour: np.ndarray
    after: np.ndarray
    same_weekdays: bool = True  # else any working day stands for any other

    def kind_of(self, day: np.ndarray) -> np.ndarray:
        weekday = (day - 1) % 7
        return weekday if self.same_weekdays else WORKING_DAYS_ALIKE[weekday]

    @property
    def slot(self) -> np.ndarray:
        """Hours with the same slot are compared with each other."""
        return self.kind_of(self.day) * 24 + self.hour

    def matched(self, present: np.ndarray) -> np.ndarray:
        """Those of the `present` hours whose slot is also present in the other period."""
        slot = self.slot
        return present & np.isin(slot, slot[present & self.after]) & np.isin(slot, slot[present & ~self.after])

    def slots_in(self, hours: np.ndarray) -> int:
        return len(np.unique(self.slot[hours]))


@dataclass(frozen=True)
class Means:
    """A sensor's mean in each period, and how each day departs from it. Days are those of `np.unique(calendar.day)`."""

    before: float
    after: float
    weight: np.ndarray  # each day's share of its period's mean
    departure: np.ndarray  # from that mean, to first order: the mean's error is the weighted sum of such terms
    unusual: np.ndarray  # from the usual for those hours in the period before; NaN for a day with none


def matched_means(calendar: Calendar, values: np.ndarray, hours: np.ndarray, *, by_energy: bool) -> Means:
    """Over the matched `hours`, each slot counts once in each period, however many weeks have it."""
    days, first, day = np.unique(calendar.day, return_index=True, return_inverse=True)
    slot, after, values, day = calendar.slot[hours], calendar.after[hours].astype(int), values[hours], day[hours]
    share = 1 / np.bincount(slot * 2 + after)[slot * 2 + after]
    # A mean of decibels, since one very loud hour must stand out from the usual and not become it.
    usual = np.bincount(slot, values * share)[slot] / 2
    if by_energy:
        weight, relative = share * to_energy(usual), to_energy(values - usual)
        means = to_db(np.bincount(after, share * to_energy(values)) / np.bincount(after, share))
    else:
        weight, relative = share, values - usual
        means = np.bincount(after, share * values) / np.bincount(after, share)
    weight = weight / np.bincount(after, weight)[after]
    day_weight, by_period = np.bincount(day, weight, len(days)), np.bincount(after, weight * relative)
    by_day = np.bincount(day, weight * relative, len(days)) / np.where(day_weight > 0, day_weight, np.nan)
    own_period = by_period[calendar.after[first].astype(int)]
    if by_energy:
        departure, unusual = DB_PER_RATIO * (by_day / own_period - 1), to_db(by_day / by_period[0])
    else:
        departure, unusual = by_day - own_period, by_day - by_period[0]
    return Means(float(means[0]), float(means[1]), day_weight, np.nan_to_num(departure), unusual)
