"""Which sources a listener would hear, by the emergence rule (Gontier 2020, 2.4.1)."""

import numpy as np

from ml.acoustics.bands import HEARING_THRESHOLD_DB, to_db, to_energy
from ml.sources import STEMS

ALPHA_DB = -14  # a band that emerges less than this is wholly masked
BETA_DB = -7  # the other bands must emerge by more than this, on average
MAX_PAUSES_S = {"voices": 2, "birds": 4, "dog": 1, "bell": 2}


def by_second(energy: np.ndarray) -> np.ndarray:
    """(..., frames, 29) in 125 ms frames to (..., seconds, 29)."""
    return energy.reshape(*energy.shape[:-2], -1, 8, energy.shape[-1]).mean(axis=-2)


def heard(stems: np.ndarray) -> np.ndarray:
    """(seconds, stems) booleans, from (stems, seconds, 29) energies at their true level."""
    rest = np.maximum(stems.sum(axis=0) - stems, stems * 1e-6)
    emergence_db = to_db(stems) - to_db(rest)
    counted = (emergence_db > ALPHA_DB) & (stems > to_energy(HEARING_THRESHOLD_DB))
    return ((emergence_db * counted).sum(axis=2) > BETA_DB * counted.sum(axis=2)).T


def bridge_pauses(heard: np.ndarray) -> np.ndarray:
    """Listeners count a talker or a bird as present through the pauses between phrases."""
    index = np.arange(len(heard))[:, None]
    before = np.maximum.accumulate(np.where(heard, index, -len(heard)))
    after = np.minimum.accumulate(np.where(heard, index, 2 * len(heard))[::-1])[::-1]
    return after - before <= np.array([MAX_PAUSES_S.get(stem, 0) for stem in STEMS]) + 1
