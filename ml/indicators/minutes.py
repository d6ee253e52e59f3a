"""Each clock minute as a scene, since pleasantness and ambiance were established on scenes of about that length."""

from dataclasses import dataclass

import numpy as np

from ml.acoustics.bands import to_energy
from ml.acoustics.frames import US
from ml.indicators.percentiles import exceeded
from ml.indicators.seconds import CERTAIN, SHARE_STEP_DB, Unjudged
from ml.sources import MAIN_SOURCES


@dataclass(frozen=True)
class Minutes:
    row: np.ndarray
    start_s: np.ndarray
    judged_s: np.ndarray
    l50_db: np.ndarray
    l10_db: np.ndarray
    l90_db: np.ndarray
    la50_db: np.ndarray
    presence: np.ndarray  # (minutes, 3): traffic, voices, birds
    share: np.ndarray  # (minutes, 3): the mean of their shares of each second's energy

    @classmethod
    def of(cls, seconds: np.ndarray, row: np.ndarray | None = None) -> "Minutes | None":
        """The minutes of those seconds that have presence, if any do. Seconds of different rows are kept apart."""
        judged = seconds["unjudged"] == Unjudged.NO
        if not judged.any():
            return None
        row = np.zeros(len(seconds), int) if row is None else row
        if not judged.all():
            seconds, row = seconds.compress(judged), row[judged]
        minute = seconds["time_s"] // 60
        begins = np.append(True, (minute[1:] != minute[:-1]) | (row[1:] != row[:-1]))
        firsts, scene = np.flatnonzero(begins), begins.cumsum()
        weights = seconds["covered_us"] / US
        judged_s = np.add.reduceat(weights, firsts)

        def levels(field: str, *percents: int) -> np.ndarray:
            order = ((scene << 16) + seconds[field]).argsort()
            return exceeded(seconds[field][order] / 100, weights[order], np.array(percents)[:, None], firsts)

        def mean(values: np.ndarray) -> np.ndarray:
            return np.add.reduceat(values * weights[:, None], firsts) / judged_s[:, None]

        main = slice(len(MAIN_SOURCES))
        l50, l10, l90 = levels("lz", 50, 10, 90)
        presence = mean(seconds["presence"][:, main] / CERTAIN)
        share = mean(to_energy(seconds["share"][:, main] * -SHARE_STEP_DB))
        return cls(row[firsts], minute[firsts] * 60, judged_s, l50, l10, l90, levels("la", 50)[0], presence, share)
