"""Which sensors make good controls. Levels after the change have no say, or the choice would shape the answer."""

from collections.abc import Mapping

import numpy as np

from ml.comparison.change import lack_in
from ml.comparison.matching import Calendar


def rank(calendar: Calendar, levels_db: np.ndarray, candidates: Mapping[str, np.ndarray]) -> list[str]:
    """Those with enough data, led by the one whose hours rose and fell most like the sensor's before the change."""
    mismatch_db = {}
    for name, other_db in candidates.items():
        hours = calendar.matched(np.isfinite(levels_db - other_db))
        if not lack_in(calendar, hours):
            mismatch_db[name] = np.std((levels_db - other_db)[hours & ~calendar.after])
    return sorted(mismatch_db, key=mismatch_db.__getitem__)
