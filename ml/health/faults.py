"""Faults that show in an hour of a sensor's `SECOND` records."""

from typing import NamedTuple

import numpy as np

STUCK_S = 900
MIN_FRAMES = 20  # a few slow frames can be equal by chance
MAX_LOOP_S = 120


class Gaps(NamedTuple):
    number: int
    missing: float  # the share of the time from the first second to the last


def gaps(seconds: np.ndarray) -> Gaps | None:
    """None for under a quarter of an hour."""
    times_s = seconds["time_s"]
    if not len(times_s) or (span_s := int(times_s[-1] - times_s[0]) + 1) < STUCK_S:
        return None
    return Gaps(int((np.diff(times_s) > 1).sum()), 1 - len(times_s) / span_s)


def loop_s(seconds: np.ndarray) -> int | None:
    """After how many seconds the newest levels repeat exactly: 1 if they never change, and None if they live."""
    if not len(seconds):
        return None
    recent = seconds[-max(STUCK_S, int(MIN_FRAMES * seconds["period_s"][-1])) :]
    if len(recent) < STUCK_S or recent["frames"].sum() < MIN_FRAMES:
        return None
    levels = recent["la"].astype(np.int32) << 16 | recent["lz"].view(np.uint16)
    lags = np.flatnonzero(levels[1 : MAX_LOOP_S + 1] == levels[0]) + 1
    return next((int(lag) for lag in lags if (levels[lag:] == levels[:-lag]).all()), None)
