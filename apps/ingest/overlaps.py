"""Which incoming frames are new, which are sent again, and which contradict a stored one."""

import numpy as np

from ml.acoustics.frames import Frames


def compare(incoming: Frames, stored: list[Frames]) -> tuple[np.ndarray, np.ndarray]:
    """Two masks of the incoming frames: re-sent, and in conflict.

    Two frames claim the same time when they share at least half of the shorter. Less than that is jitter.
    """
    claimed, same = np.zeros((2, len(incoming)), bool)
    for run in stored:
        # Stored ends are not in order where a file repeated its stamps, but their running maximum is.
        firsts = np.maximum.accumulate(run.end_us).searchsorted(incoming.start_us, "right")
        counts = np.maximum(run.start_us.searchsorted(incoming.end_us) - firsts, 0)
        ours = np.arange(len(incoming)).repeat(counts)
        theirs = np.arange(len(ours)) + (firsts - counts.cumsum() + counts)[ours]
        shared_us = np.minimum(incoming.end_us[ours], run.end_us[theirs])
        shared_us -= np.maximum(incoming.start_us[ours], run.start_us[theirs])
        shorter_us = np.minimum(incoming.duration_us[ours], run.duration_us[theirs])
        meeting = 2 * shared_us >= shorter_us
        claimed[ours[meeting]] = True
        if (run.bands_hz, run.weighting, run.width) == (incoming.bands_hz, incoming.weighting, incoming.width):
            meeting &= 100 * np.abs(incoming.duration_us[ours] - run.duration_us[theirs]) <= shorter_us
            ours, theirs = ours[meeting], theirs[meeting]
            same[ours[(incoming.tenths[ours] == run.tenths[theirs]).all(axis=1)]] = True
    return same, claimed & ~same
