"""Our loudness, beside an independent implementation of ISO 532-1."""

import numpy as np
from mosqito.sq_metrics.loudness.loudness_zwst._calc_slopes import _calc_slopes
from mosqito.sq_metrics.loudness.loudness_zwst._main_loudness import _main_loudness
from pytest import approx

from ml.acoustics.bands import to_energy
from ml.acoustics.loudness import loudness_sone


def test_loudness_agrees_with_mosqito():
    rng = np.random.default_rng(0)
    levels_db = rng.uniform(15, 85, (200, 1)) + rng.normal(0, 8, (200, 28))
    theirs = [float(np.ravel(_calc_slopes(_main_loudness(spectrum, "free"))[0])[0]) for spectrum in levels_db]
    assert loudness_sone(to_energy(levels_db)) == approx(theirs, rel=0.01)
