"""Loudness in sones from third-octave levels: Zwicker's method for steady sounds (ISO 532-1), in a free field."""

import numpy as np

from ml.acoustics.bands import to_db, to_energy

# The standard's tables. Below 315 Hz, each band is reduced by an amount that depends on the range of its level.
_RANGE_TOPS_DB = np.array([45, 55, 65, 71, 80, 90, 100, 120])
_REDUCTIONS_DB = np.array([
    [-32, -24, -16, -10, -5, 0, -7, -3, 0, -2, 0],
    [-29, -22, -15, -10, -4, 0, -7, -2, 0, -2, 0],
    [-27, -19, -14, -9, -4, 0, -6, -2, 0, -2, 0],
    [-25, -17, -12, -9, -3, 0, -5, -2, 0, -2, 0],
    [-23, -16, -11, -7, -3, 0, -4, -1, 0, -1, 0],
    [-20, -14, -10, -6, -3, 0, -4, -1, 0, -1, 0],
    [-18, -12, -9, -6, -2, 0, -3, -1, 0, -1, 0],
    [-15, -10, -8, -4, -2, 0, -3, -1, 0, -1, 0],
])  # fmt: skip
# For each of the 20 critical bands.
_THRESHOLD_DB = np.array([30, 18, 12, 8, 7, 6, 5, 4, *[3] * 12])
_EAR_DB = np.array([*[0] * 10, -0.5, -1.6, -3.2, -5.4, -5.6, -4, -1.5, 2, 5, 12])
_BANDWIDTH_DB = np.array([
    -0.25, -0.6, -0.8, -0.8, -0.5, 0, 0.5, 1.1, 1.5, 1.7, 1.8, 1.8, 1.7, 1.6, 1.4, 1.2, 0.8, 0.5, 0, -0.5,
])  # fmt: skip
_WIDTHS_BARK = np.diff([
    0, 0.9, 1.8, 2.8, 3.5, 4.4, 5.4, 6.6, 7.9, 9.2, 10.6,
    12.3, 13.8, 15.2, 16.7, 18.1, 19.3, 20.6, 21.8, 22.7, 23.6, 24,
])  # fmt: skip
# How steeply a band's loudness falls off above it, between these specific loudnesses, by critical band.
_KNOTS = np.array([0, 0.035, 0.1, 0.15, 0.22, 0.3, 0.42, 0.82, 1.36, 2.13, 3.1, 4.4, 6.1, 9, 11.5, 15.1, 18, 21.5])
_STEEPNESS = np.array([
    [0.06, 0.09, 0.12, 0.16, 0.27, 0.40, 0.59, 0.72, 1.50, 1.95, 2.40, 2.9, 3.70, 4.5, 6.2, 7.8, 9.0, 13],
    [0.05, 0.08, 0.11, 0.15, 0.21, 0.33, 0.53, 0.67, 1.20, 1.45, 1.70, 2.3, 3.00, 3.8, 5.4, 6.7, 7.5, 8.2],
    [0.03, 0.07, 0.10, 0.14, 0.20, 0.26, 0.51, 0.64, 0.94, 1.30, 1.50, 2.1, 2.80, 3.6, 4.6, 5.6, 6.0, 6.3],
    [0.02, 0.06, 0.08, 0.12, 0.18, 0.24, 0.50, 0.63, 0.86, 1.15, 1.35, 1.9, 2.35, 3.2, 4.0, 4.9, 5.1, 5.5],
    [0.02, 0.06, 0.08, 0.11, 0.17, 0.24, 0.42, 0.62, 0.82, 1.10, 1.30, 1.8, 2.20, 2.9, 3.5, 4.4, 4.5, 5.5],
    [0.02, 0.06, 0.08, 0.11, 0.17, 0.22, 0.42, 0.62, 0.82, 1.10, 1.30, 1.7, 2.20, 2.7, 3.2, 3.9, 4.5, 5.5],
    [0.02, 0.06, 0.08, 0.11, 0.17, 0.22, 0.42, 0.62, 0.82, 1.10, 1.30, 1.7, 2.20, 2.7, 3.2, 3.9, 4.5, 5.5],
    [0.02, 0.05, 0.08, 0.11, 0.17, 0.22, 0.42, 0.62, 0.82, 1.10, 1.30, 1.7, 2.20, 2.7, 3.2, 3.9, 4.5, 5.5],
])  # fmt: skip

# A slope is straight between knots. So the distance in which it falls to nothing is piecewise linear in its height,
# and the area under it in the square of its height, which lets `numpy.interp` follow every spectrum's slopes at once.
_HEIGHTS = np.append(_KNOTS, 1e5)
_DISTANCES, _AREAS = (
    np.pad(np.cumsum(np.diff(measure) / _STEEPNESS, axis=1), ((0, 0), (1, 0)))
    for measure in (_HEIGHTS, _HEIGHTS**2 / 2)
)


def loudness_sone(energy: np.ndarray) -> np.ndarray:
    """(spectra,), from the unweighted energy in (spectra, 28) bands from 25 Hz to 12.5 kHz."""
    cores = [*_core_loudness(energy).T.copy(), np.zeros(len(energy))]
    height, total = np.zeros((2, len(energy)))
    for band, (core, width) in enumerate(zip(cores, _WIDTHS_BARK, strict=True)):
        column = min(max(band - 1, 0), len(_STEEPNESS) - 1)
        distances, areas = _DISTANCES[column], _AREAS[column]
        entering = np.maximum(height, core)
        start, floor = np.interp([entering, core], _HEIGHTS, distances)
        end = np.maximum(start - width, floor)
        height = np.interp(end, distances, _HEIGHTS)
        before, after = np.interp([entering**2, height**2], _HEIGHTS**2, areas)
        total += before - after + core * (width - (start - end))
    return total


def _core_loudness(energy: np.ndarray) -> np.ndarray:
    low_db = to_db(energy[:, :11])
    ranges = (low_db[:, None] > (_RANGE_TOPS_DB[:, None] - _REDUCTIONS_DB)[:-1]).sum(axis=1)
    reduced = to_energy(low_db + _REDUCTIONS_DB[ranges, np.arange(11)])
    level_db = to_db(np.hstack([np.add.reduceat(reduced, [0, 6, 9], axis=1), energy[:, 11:]])) - _EAR_DB
    excess = to_energy(level_db - _BANDWIDTH_DB - _THRESHOLD_DB)
    core = 0.0635 * 10 ** (_THRESHOLD_DB / 40) * (np.sqrt(np.sqrt(0.75 + 0.25 * excess)) - 1)
    core = np.where(level_db > _THRESHOLD_DB, np.maximum(core, 0), 0)
    core[:, 0] *= np.minimum(0.4 + 0.32 * core[:, 0] ** 0.2, 1)
    return core
