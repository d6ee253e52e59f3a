"""The Gaussian process of a few dozen sensors.

    value = mean + slope * exposure to roads + field(distance) + what is peculiar to the spot

So few sensors cannot pin down a range or a nugget, and the best fit would give intervals that are too narrow. The mean,
slope and variance are therefore integrated out, and the result is averaged over a grid of ranges and nuggets, and over
which sensor, if any, is faulty, each weighted by its likelihood. All of that has a closed form without any one sensor
too, so leaving one out refits everything. scikit-learn offers neither.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import stdtrit

MIN_SENSORS = 4
RANGES_M = (75, 150, 300, 600)
# Variances, as shares of the field's.
NUGGETS = (0.03, 0.3, 1)
FAULT = 3  # of a sensor that is miscalibrated, or hangs beside a fan
UNKNOWN_ROADS = 1
EXPOSURE_STEP_DB = 5  # the change of exposure that may matter about as much as the field does
FAULT_ODDS = 1 / 12  # of one given sensor being the faulty one, against none
TINY = 1e-12  # for sensors that all agree


@dataclass(frozen=True)
class Places:
    coordinates: np.ndarray  # (n, dimensions), in metres
    exposure_db: np.ndarray  # (n,), NaN where the roads are not known

    def __getitem__(self, which: np.ndarray) -> "Places":
        return Places(self.coordinates[which], self.exposure_db[which])


class Process:
    """`slope` is the change of value for each dB of exposure that is expected before any is measured.

    Results are (3, places): the estimate, and the ends of the 90 % interval for a sensor put there.
    Shapes in comments: g for the grid, f for the faults (one a sensor, then none), n for the sensors, p for places.
    """

    def __init__(self, sensors: Places, values: np.ndarray, slope: float = 0) -> None:
        self.sensors, self.slope, self.count = sensors, slope, len(values)
        known = sensors.exposure_db[np.isfinite(sensors.exposure_db)]
        self.usual_db = known.mean() if len(known) else np.nan
        self.values, self.centre = values, values.mean()
        rest = values - self.centre - slope * self._exposure(sensors)

        covariance = self._covariance(sensors) + self._own(sensors)[:, None] * np.eye(self.count)  # (g, n, n)
        self.inverse = np.linalg.inv(covariance)
        self.for_mean = self.inverse.sum(axis=2)  # (g, n)
        self.of_mean = self.for_mean.sum(axis=1, keepdims=True)  # (g, 1)
        self.precision = self.inverse - self.for_mean[:, :, None] * (self.for_mean / self.of_mean)[:, None]
        self.rest, self.pull = rest, self.precision @ rest  # (g, n)
        self.diagonal = np.diagonal(self.precision, axis1=1, axis2=2)
        # A fault adds to one variance, which changes the precision by a matrix of rank one.
        self.doubt = _or_none(1 / (self.diagonal + 1 / FAULT))  # (g, f)
        self.shift = self.doubt * _or_none(self.pull)
        self.misfit = (self.pull @ rest)[:, None] - self.shift * _or_none(self.pull)
        log_volume = np.linalg.slogdet(covariance)[1][:, None] + np.log(self.of_mean)
        self.log_prior = _or_none(np.log(FAULT_ODDS) - np.log1p(FAULT * self.diagonal) / 2) - log_volume / 2

    def predict(self, places: Places) -> np.ndarray:
        freedom = self.count - 1
        misfit = np.maximum(self.misfit, TINY)
        chance = _normalised(self.log_prior - freedom / 2 * np.log(misfit))  # (g, f)
        cross = self._covariance(places)  # (g, p, n)
        weights = cross @ self.inverse
        short = 1 - weights.sum(axis=2)
        prior = 1 + (self._exposure(places) / EXPOSURE_STEP_DB) ** 2 + self._own(places)
        variance = prior - np.einsum("gpn,gpn->gp", weights, cross) + short**2 / self.of_mean
        weights += short[:, :, None] * (self.for_mean / self.of_mean)[:, None]

        sound = weights @ self.rest  # (g, p): if no sensor is faulty
        scale = chance * misfit / freedom
        moved = np.matvec(weights, (chance * self.shift)[:, :-1])
        mean = (chance.sum(axis=1)[:, None] * sound - moved).sum(axis=0)
        square = chance.sum(axis=1)[:, None] * sound**2 - 2 * sound * moved + scale.sum(axis=1)[:, None] * variance
        square += np.matvec(weights**2, (chance * self.shift**2 + scale * self.doubt)[:, :-1])
        trend = self.centre + self.slope * self._exposure(places)
        return _interval(trend + mean, square.sum(axis=0) - mean**2, freedom)

    def leave_out(self, which: np.ndarray) -> np.ndarray:
        """What the others say of each of these sensors."""
        freedom = self.count - 2
        column = _or_none(self.precision[:, which]).swapaxes(1, 2)  # (g, f, p)
        diagonal = self.diagonal[:, None, which] - self.doubt[:, :, None] * column**2
        pull = self.pull[:, None, which] - self.shift[:, :, None] * column
        misfit = np.maximum(self.misfit[:, :, None] - pull**2 / diagonal, TINY)
        log_chance = self.log_prior[:, :, None] - np.log(diagonal) / 2 - freedom / 2 * np.log(misfit)
        log_chance[:, which, np.arange(len(which))] = -np.inf  # an absent sensor is not a faulty one
        chance, error = _normalised(log_chance), pull / diagonal
        mean = (chance * error).sum(axis=(0, 1))
        variance = (chance * (misfit / freedom / diagonal + (error - mean) ** 2)).sum(axis=(0, 1))
        return _interval(self.values[which] - mean, variance, freedom)

    def _exposure(self, places: Places) -> np.ndarray:
        return np.nan_to_num(places.exposure_db - self.usual_db)

    def _covariance(self, places: Places) -> np.ndarray:
        distance_m = cdist(places.coordinates, self.sensors.coordinates)
        roads = np.outer(self._exposure(places), self._exposure(self.sensors)) / EXPOSURE_STEP_DB**2
        return np.repeat([np.exp(-distance_m / range_m) + roads for range_m in RANGES_M], len(NUGGETS), axis=0)

    def _own(self, places: Places) -> np.ndarray:
        unknown = np.isnan(places.exposure_db) & np.isfinite(self.usual_db)
        return np.array([nugget + UNKNOWN_ROADS * unknown for _, nugget in product(RANGES_M, NUGGETS)])


def _or_none(by_sensor: np.ndarray) -> np.ndarray:
    """With a zero at the end, for the case in which no sensor is faulty."""
    return np.concatenate([by_sensor, np.zeros((*by_sensor.shape[:-1], 1))], axis=-1)


def _normalised(log_chance: np.ndarray) -> np.ndarray:
    chance = np.exp(log_chance - log_chance.max(axis=(0, 1)))
    return chance / chance.sum(axis=(0, 1))


def _interval(mean: np.ndarray, variance: np.ndarray, freedom: int) -> np.ndarray:
    half = stdtrit(freedom, 0.95) * np.sqrt(np.maximum(variance, 0))
    return np.array([mean, mean - half, mean + half])
