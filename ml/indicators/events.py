"""Events: stretches of whole seconds in which a source is heard."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ml.acoustics.bands import to_db, to_energy
from ml.indicators.seconds import CERTAIN, UNKNOWN, source_levels_db
from ml.presence.model import version_name
from ml.sources import SOURCES

MAX_PAUSE_S = 2  # a longer one starts another event


@dataclass(frozen=True, order=True)
class Event:
    start_s: int
    end_s: int
    source: str
    laeq_db: float  # of the source alone, over the seconds in which it is heard
    lamax_db: float  # its loudest second
    probability: float  # at its most certain
    model: str  # that judged its first second

    def describe(self, stamp: Callable[[int], object]) -> dict[str, object]:
        fields = dict(vars(self))
        return {"start": stamp(fields.pop("start_s")), "end": stamp(fields.pop("end_s")), **fields}


def is_heard(seconds: np.ndarray) -> np.ndarray:
    """(seconds, sources)"""
    return (seconds["presence"] > CERTAIN // 2) & (seconds["presence"] != UNKNOWN)


def is_spoiled(seconds: np.ndarray) -> np.ndarray:
    """(seconds,): whether wind or rain is heard."""
    heard = is_heard(seconds)
    return heard[:, SOURCES.index("rain")] | heard[:, SOURCES.index("wind")]


def starts(lanes: np.ndarray, times_s: np.ndarray) -> np.ndarray:
    """(seconds, lanes): where an event starts, from where each lane is on."""
    starting = lanes.copy()
    for back in range(1, MAX_PAUSE_S + 2):
        starting[back:] &= ~(lanes[:-back] & (times_s[back:] - times_s[:-back] <= MAX_PAUSE_S + 1)[:, None])
    return starting


def find_events(seconds: np.ndarray, sources: tuple[str, ...] = SOURCES) -> list[Event]:
    events: list[Event] = []
    heard = is_heard(seconds) & (seconds["excluded"] == 0)[:, None]
    for source in sources:
        column = SOURCES.index(source)
        own = seconds[heard[:, column]]
        if not len(own):
            continue
        times_s, levels_db = own["time_s"], source_levels_db(own)[:, column]
        firsts = np.flatnonzero(starts(np.ones((len(own), 1), bool), times_s))
        counts = np.diff(firsts, append=len(own))
        events += map(
            Event,
            times_s[firsts].tolist(),
            (times_s[firsts + counts - 1] + 1).tolist(),
            [source] * len(firsts),
            to_db(np.add.reduceat(to_energy(levels_db), firsts) / counts).round(1).tolist(),
            np.maximum.reduceat(levels_db, firsts).round(1).tolist(),
            (np.maximum.reduceat(own["presence"][:, column], firsts) / CERTAIN).tolist(),
            map(version_name, own["model"][firsts].tolist()),
        )
    return sorted(events)
