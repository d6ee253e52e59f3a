"""What changed at one sensor, less what changed at its controls: a difference in differences."""

from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum

import numpy as np

from ml.comparison import interval
from ml.comparison.matching import Calendar, Means, matched_means

MIN_SLOT_SHARE = 0.5  # of the hours of the week that the two periods have in common
MIN_DAYS, MIN_FREEDOM = 2, 3


class Lack(StrEnum):
    """Why there is no answer."""

    DAYS = "few_days"
    HOURS = "few_hours"
    CONTROLS = "no_usable_control"


@dataclass(frozen=True)
class Change:
    before: float
    after: float
    controls: dict[str, float]  # the change at each control that had enough data
    margin: float  # half of the confidence interval of `net`
    hours: tuple[int, int]  # that were compared, before and after
    days: tuple[int, int]
    slot_share: float
    daily: np.ndarray  # (2, days): against the usual before, at the sensor and at its controls

    @property
    def own(self) -> float:
        return self.after - self.before

    @property
    def elsewhere(self) -> float | None:
        return float(np.mean(list(self.controls.values()))) if self.controls else None

    @property
    def net(self) -> float:
        return self.own - (self.elsewhere or 0)


def compare(
    calendar: Calendar, values: np.ndarray, controls: Mapping[str, np.ndarray], *, by_energy: bool
) -> Change | Lack:
    """Each control is compared with the sensor on the hours that both have, so that gaps cancel nothing wrongly."""
    present = np.isfinite(values)
    alone = calendar.matched(present)
    if lack := lack_in(calendar, alone):
        return lack
    shared = {name: calendar.matched(present & np.isfinite(other)) for name, other in controls.items()}
    shared = {name: hours for name, hours in shared.items() if not lack_in(calendar, hours)}
    if controls and not shared:
        return Lack.CONTROLS

    used = list(shared.values()) or [alone]
    here = [matched_means(calendar, values, hours, by_energy=by_energy) for hours in used]
    there = [matched_means(calendar, controls[name], hours, by_energy=by_energy) for name, hours in shared.items()]
    weights = np.array([means.weight for means in here])
    departures = np.array([means.departure for means in here]) - ([means.departure for means in there] or 0)

    days, first, day = np.unique(calendar.day, return_index=True, return_inverse=True)
    hours, after = np.any(used, axis=0), calendar.after[first]
    kept = np.bincount(day, hours) > 0
    kind = calendar.kind_of(days[kept])
    # A slot's usual value takes up part of what varies. With gaps it takes more than the interval's model allows for.
    left = np.array([1 - calendar.slots_in(own) / own.sum() for own in used])
    departures *= np.sqrt((1 - len(np.unique(kind)) / len(kind)) / left)[:, None]
    margin = interval.half_width(
        days[kept],
        kind,
        after[kept],
        weights.mean(axis=0)[kept],
        np.average(departures[:, kept], axis=0, weights=weights[:, kept]),
        (np.bincount(day, np.mean(used, axis=0)) / np.bincount(day))[kept],
    )
    return Change(
        before=float(np.mean([means.before for means in here])),
        after=float(np.mean([means.after for means in here])),
        controls={name: means.after - means.before for name, means in zip(shared, there, strict=True)},
        margin=margin,
        hours=(int((hours & ~calendar.after).sum()), int((hours & calendar.after).sum())),
        days=(int((kept & ~after).sum()), int((kept & after).sum())),
        slot_share=_slot_share(calendar, hours),
        daily=np.array([_daily(here, len(days)), _daily(there, len(days))]),
    )


def lack_in(calendar: Calendar, hours: np.ndarray) -> Lack | None:
    before, after = (np.unique(calendar.day[hours & side]) for side in (~calendar.after, calendar.after))
    if (
        min(len(before), len(after)) < MIN_DAYS
        or interval.freedom(calendar.kind_of(np.r_[before, after])) < MIN_FREEDOM
    ):
        return Lack.DAYS
    return Lack.HOURS if _slot_share(calendar, hours) < MIN_SLOT_SHARE else None


def _slot_share(calendar: Calendar, hours: np.ndarray) -> float:
    return calendar.slots_in(hours) / calendar.slots_in(calendar.matched(np.ones_like(hours)))


def _daily(sensors: list[Means], days: int) -> np.ndarray:
    unusual = np.ma.masked_invalid(np.reshape([means.unusual for means in sensors], (-1, days)))
    return unusual.mean(axis=0).filled(np.nan) if sensors else np.full(days, np.nan)
