import time
from collections.abc import Iterable

from apps.jobs.schedule import every
from apps.storage import compaction, thinning

COMPACT_S, THIN_S = 30, 600
REST = 2  # times as long as the work, so that sensors which all fall due at once do not take a whole core


@every(COMPACT_S)
def compact_blocks() -> None:
    _pace((count for key in compaction.due_sensors() for count in compaction.compact(key)), COMPACT_S)


@every(THIN_S)
def thin_frames() -> None:
    _pace(thinning.thin(), THIN_S)


def _pace(steps: Iterable[int], period_s: float) -> None:
    """Take steps until the next run is nearly due."""
    began = rested = time.monotonic()
    for _ in steps:
        if (now := time.monotonic()) - began > period_s - 1:
            return
        time.sleep(min(REST * (now - rested), 0.5))
        rested = time.monotonic()
