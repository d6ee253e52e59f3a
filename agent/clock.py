"""Two clocks: the system's, which can be set at any moment, and a steady one, which cannot."""

import time

# A larger change of the system clock is a correction: what was stamped before it was wrong by as much.
STEP_S = 10
_STEADY = getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC)  # it must run on while a laptop sleeps


def steady_s() -> float:
    return time.clock_gettime(_STEADY)


def offset_s() -> float:
    """What turns steady time into Unix time. It changes only when the system clock is set."""
    return time.time() - steady_s()
