"""Microphones whose spectrum has left both its own past and its neighbours'."""

import warnings
from dataclasses import dataclass

import numpy as np

from ml.acoustics.bands import band_number

OCTAVES_HZ = (63, 125, 250, 500, 1000, 2000, 4000, 8000)
DAYS = 56  # that are looked at
RECENT_DAYS = 7  # a whole week, so that a place's own weekends weigh the same as in its past
PAST_DAYS = 21  # the earliest that have data, so that a slow drift has time to show
MIN_RECENT_DAYS, MIN_PAST_DAYS = 4, 7
NEIGHBOURS, MIN_NEIGHBOURS = 10, 3
MIN_CHANGE_DB = 3.0
STANDARD_ERRORS, SPREADS = 3.0, 2.5
_MAD_TO_SD = 1.4826


@dataclass(frozen=True)
class Drift:
    """Each array is (sensors, octaves). NaN is where there is too little data, or there are too few neighbours."""

    change_db: np.ndarray  # since its past, beyond what its neighbours share
    past_db: np.ndarray
    strength: np.ndarray  # the change, over the least that is not taken for chance

    def verdicts(self) -> np.ndarray:
        """(sensors,): over 1 is drift. That takes two octaves side by side, or an outermost one twice as clearly."""
        signed = self.strength * np.sign(self.change_db)
        low, high = signed[:, :-1], signed[:, 1:]
        pairs = np.minimum(abs(low), abs(high)) * (low * high > 0)
        return np.fmax.reduce(np.hstack([pairs, self.strength[:, [0, -1]] / 2]), axis=1)


def in_octaves(spectra_db: np.ndarray) -> np.ndarray:
    """From (..., 47) by `NOMINAL_HZ`: the mean in dB of each octave's bands, which one tone moves little."""
    bands = np.array([band_number(centre) for centre in OCTAVES_HZ])[:, None] + [-1, 0, 1]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # octaves with no data
        return np.nanmean(spectra_db[..., bands], axis=-1)


def find_drift(days_db: np.ndarray, lon_lat: np.ndarray, kept_past_db: np.ndarray | None = None) -> Drift:
    """`days_db` is (sensors, days, octaves), oldest first, NaN for none.

    `kept_past_db` (sensors, octaves) replaces a sensor's past where it is not NaN, so that a fault which was found
    does not become normal by lasting.
    """
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # days and sensors with no data
        known = ~np.isnan(days_db).all(axis=2)
        recent = np.arange(days_db.shape[1]) >= days_db.shape[1] - RECENT_DAYS
        past = known & ~recent & (known.cumsum(axis=1) <= PAST_DAYS)
        usable = np.flatnonzero((past.sum(axis=1) >= MIN_PAST_DAYS) & (known[:, recent].sum(axis=1) >= MIN_RECENT_DAYS))
        result = Drift(*np.full((3, len(days_db), days_db.shape[2]), np.nan))
        if len(usable) <= MIN_NEIGHBOURS:
            return result
        neighbours = usable[_nearest(lon_lat[usable])]
        swings = days_db - _median(days_db)[:, None]
        for first in range(0, len(usable), 500):
            own, near = usable[first : first + 500], neighbours[first : first + 500]
            # Rain, wind, holidays and seasons move the neighbours on the same days.
            shared = _median(swings[near], at_least=MIN_NEIGHBOURS)
            before = np.where(past[own, :, None], days_db[own] - shared, np.nan)
            after = (days_db[own] - shared)[:, recent]
            past_db, now_db = _median(before, MIN_PAST_DAYS), _median(after, MIN_RECENT_DAYS)
            scatter = _MAD_TO_SD * _median(abs(np.hstack([before - past_db[:, None], after - now_db[:, None]])))
            error = 1.25 * scatter * np.sqrt(1 / past[own].sum(axis=1) + 1 / RECENT_DAYS)[:, None]
            shared_change = _median(shared[:, recent]) - _median(np.where(past[own, :, None], shared, np.nan))
            if kept_past_db is not None:
                past_db = np.where(np.isnan(kept_past_db[own]), past_db, kept_past_db[own])
            change = now_db - past_db
            # Places take the same weather differently: snow quietens a road more than a courtyard.
            theirs = _median(swings[near][:, :, recent].swapaxes(1, 2)) - _median(
                np.where(past[own, :, None, None], swings[near].swapaxes(1, 2), np.nan)
            )
            spread = _MAD_TO_SD * _median(abs(theirs - _median(theirs)[:, None]))
            least = np.fmax(STANDARD_ERRORS * error, MIN_CHANGE_DB)
            least = np.fmax(least, SPREADS * spread + abs(shared_change) / 2)
            # A sensor that stayed as it was while the town changed has not left its own past.
            alone = np.minimum(abs(change), np.maximum((change + shared_change) * np.sign(change), 0))
            result.change_db[own], result.past_db[own], result.strength[own] = change, past_db, alone / least
        return result


def _median(values: np.ndarray, at_least: int = 1) -> np.ndarray:
    """Along the second axis, without NaN. `np.nanmedian` takes many times longer on short axes."""
    ordered, count = np.sort(values, axis=1), (~np.isnan(values)).sum(axis=1, keepdims=True)
    low, high = (np.take_along_axis(ordered, np.maximum(index, 0), axis=1) for index in ((count - 1) // 2, count // 2))
    return np.where(count >= at_least, (low + high) / 2, np.nan)[:, 0]


def _nearest(lon_lat: np.ndarray) -> np.ndarray:
    """(sensors, neighbours), without each sensor itself."""
    from scipy.spatial import KDTree  # slow to import, and needed once a day

    lon, lat = np.radians(lon_lat).T
    points = np.stack([np.cos(lat) * np.cos(lon), np.cos(lat) * np.sin(lon), np.sin(lat)], axis=1)
    count = min(NEIGHBOURS, len(points) - 1)
    found = KDTree(points).query(points, count + 1)[1]
    # Among sensors on one mast, a sensor need not be its own nearest.
    others_first = np.argsort(found == np.arange(len(points))[:, None], axis=1, kind="stable")
    return np.take_along_axis(found, others_first, axis=1)[:, :count]
