"""Which sources a listener would hear, by the emergence rule (Gontier 2020, 2.4.1)."""

import numpy as np

from ml.acoustics.bands import HEARING_THRESHOLD_DB, to_db, to_energy
from ml.sources import STEMS

ALPHA_DB = -14  # a band that emerges less than this is wholly masked
BETA_DB = -7  # the other bands must emerge by more than this, on average
# The thesis uses one pair for all, and finds that listeners then hear less traffic and more birds than the
# rule (eqs. 2.11 and 2.13): traffic blends into the town's hum, and a chirp fills little of its second or band.
OWN_THRESHOLDS_DB = {"traffic": (-14, -2), "birds": (-16, -9)}
# Listeners count a talker or a bird as present through the pauses between phrases.
MAX_PAUSES_S = {"voices": 2, "birds": 4, "dog": 1, "bell": 2}


def by_second(energy: np.ndarray) -> np.ndarray:
    """(..., frames, 29) in 125 ms frames to (..., seconds, 29)."""
    return energy.reshape(*energy.shape[:-2], -1, 8, energy.shape[-1]).mean(axis=-2)


def label(stems: np.ndarray) -> np.ndarray:
    """(seconds, stems) booleans, from (stems, frames, 29) energies at their true level."""
    heard = emerges(by_second(stems))
    index, never = np.arange(len(heard))[:, None], len(heard) + 10
    before = np.maximum.accumulate(np.where(heard, index, -never))
    after = np.minimum.accumulate(np.where(heard, index, 2 * never)[::-1])[::-1]
    return after - before <= np.array([MAX_PAUSES_S.get(stem, 0) for stem in STEMS]) + 1


def emerges(stems: np.ndarray) -> np.ndarray:
    """Eq. 2.5, over the threshold of hearing: (seconds, stems) booleans from (stems, seconds, 29) energies."""
    alpha_db, beta_db = np.transpose([OWN_THRESHOLDS_DB.get(stem, (ALPHA_DB, BETA_DB)) for stem in STEMS])
    rest = np.maximum(stems.sum(axis=0) - stems, stems * 1e-6)
    emergence_db = to_db(stems) - to_db(rest)
    counted = (emergence_db > alpha_db[:, None, None]) & (stems > to_energy(HEARING_THRESHOLD_DB))
    return ((emergence_db * counted).sum(axis=2) > beta_db[:, None] * counted.sum(axis=2)).T
