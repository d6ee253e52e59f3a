"""The one rule for percentile levels."""

import numpy as np


def exceeded(
    levels: np.ndarray, seconds: np.ndarray, percent: float | np.ndarray, firsts: np.ndarray | None = None
) -> np.ndarray:
    """The level exceeded for `percent` of the time, interpolated between ranks as in `numpy.percentile`.

    `levels` ascend, and each lasts its `seconds`. They may be several groups, which begin at `firsts`.
    A column of percents gives a row for each.
    """
    firsts = np.zeros(1, int) if firsts is None else firsts
    lasts = np.append(firsts[1:], len(levels)) - 1
    elapsed = np.cumsum(seconds)
    before = elapsed[firsts] - seconds[firsts]
    rank = (1 - percent / 100) * np.maximum(elapsed[lasts] - before - 1, 0)
    below, above = (
        levels[np.minimum(elapsed.searchsorted(before + np.floor(rank) + step), lasts)] for step in (0.4999, 1.4999)
    )
    return below + (above - below) * (rank % 1)
