"""One indicator's values at the sensors, spread over a layout, with how well that works."""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ml.interpolation.layout import HEARD_SENSORS, REACH_M, Layout
from ml.interpolation.process import MIN_SENSORS, Process
from ml.interpolation.scales import Scale

BESIDE_M = 100  # support is whole this near a sensor
AT_ONCE = 1000  # targets, which bounds the memory


@dataclass(frozen=True)
class Estimate:
    values: np.ndarray  # (3, targets): the estimate and its 90 % interval; NaN where too few sensors report
    support: np.ndarray  # (targets,): 1 beside a sensor that reports, and 0 out of its reach
    left_out: np.ndarray  # (3, sensors): the same as `values`, for each sensor from the others


def estimate(layout: Layout, measured: np.ndarray, scale: Scale) -> Estimate:
    """`measured` has a value for each of the layout's sensors, NaN for a silent one."""
    values, left_out = np.full((3, len(layout.targets)), np.nan), np.full((3, len(measured)), np.nan)
    distance_m = np.full(len(layout.targets), np.inf)
    for patch in layout.patches:
        heard = np.flatnonzero(np.isfinite(measured[patch.sensors]))[:HEARD_SENSORS]
        if len(heard) < MIN_SENSORS:
            continue
        sensors, places = patch.sensors[heard], patch.sensor_places[heard]
        process = Process(places, scale.forth(measured[sensors]), scale.slope)
        own = np.flatnonzero(heard < patch.own)
        left_out[:, sensors[own]] = process.leave_out(own)
        for start in range(0, len(patch.targets), AT_ONCE):
            some = np.arange(start, min(start + AT_ONCE, len(patch.targets)))
            targets = patch.target_places[some]
            values[:, patch.targets[some]] = process.predict(targets)
            distance_m[patch.targets[some]] = cdist(targets.coordinates, places.coordinates).min(axis=1)
    # The coordinates only come near the distances along streets, which are never shorter than the straight ones.
    distance_m = np.maximum(distance_m, KDTree(layout.sensors[np.isfinite(measured)]).query(layout.targets)[0])
    support = np.interp(distance_m, [BESIDE_M, REACH_M], [1, 0]).round(2)
    return Estimate(scale.back(values), support, scale.back(left_out))


def errors(sensors: np.ndarray, measured: np.ndarray, left_out: np.ndarray) -> dict[str, float] | None:
    """How far each sensor is from what the others say of it, beside the RMS errors of two simpler ways to say it."""
    scored = np.isfinite(left_out[0])
    if scored.sum() < 2:
        return None
    truth, (value, low, high) = measured[scored], left_out[:, scored]
    nearness = 1 / np.maximum(cdist(sensors[scored], sensors[scored], "sqeuclidean"), 1)
    np.fill_diagonal(nearness, 0)
    return {
        "rms": _rms(value - truth),
        "mean_absolute": float(np.abs(value - truth).mean()),
        "covered": float(((low - 1e-9 <= truth) & (truth <= high + 1e-9)).mean()),
        "mean_of_others": _rms((truth.sum() - truth) / (len(truth) - 1) - truth),
        "inverse_distance": _rms(nearness @ truth / nearness.sum(axis=1) - truth),
    }


def _rms(misses: np.ndarray) -> float:
    return float(np.sqrt(np.mean(misses**2)))
