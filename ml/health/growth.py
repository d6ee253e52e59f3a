"""How quickly something grows, from samples that hold the odd jump."""

from typing import NamedTuple

import numpy as np

DAY_S = 86_400
MIN_SPAN_S = 3 * 3600


class Growth(NamedTuple):
    """In a day."""

    usual: float  # which one import, or one clearing out, does not move
    mean: float


def growth(times_s: np.ndarray, sizes: np.ndarray) -> Growth | None:
    """None until the samples span a few hours."""
    if len(times_s) < 4 or (span_s := times_s[-1] - times_s[0]) < MIN_SPAN_S:
        return None
    # Whole days once there are enough, since a night's work, such as compaction, gives back some of the day's growth.
    step_s = DAY_S if span_s >= 3 * DAY_S else 3600
    later = times_s.searchsorted(times_s + 0.95 * step_s)
    first = np.flatnonzero(later < len(times_s))
    rates = (sizes[later[first]] - sizes[first]) / (times_s[later[first]] - times_s[first])
    return Growth(float(np.median(rates)) * DAY_S, float((sizes[-1] - sizes[0]) / span_s) * DAY_S)
