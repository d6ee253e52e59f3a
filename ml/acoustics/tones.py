"""Tones, by the survey method of ISO 1996-2."""

import numpy as np

from ml.acoustics.bands import NOMINAL_HZ

_HZ = np.array(NOMINAL_HZ)
_MARGINS_DB = np.select([_HZ < 25, _HZ <= 125, _HZ <= 400, _HZ <= 10_000], [np.inf, 15, 8, 5], np.inf)


def tones_hz(levels_db: np.ndarray) -> list[float]:
    """The bands that stand above both neighbours. `levels_db` is unweighted, by `NOMINAL_HZ`, and NaN for none."""
    excess_db = levels_db[1:-1] - np.maximum(levels_db[:-2], levels_db[2:])
    return _HZ[1:-1][excess_db.round(1) >= _MARGINS_DB[1:-1]].tolist()
