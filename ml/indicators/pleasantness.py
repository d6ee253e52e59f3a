"""Pleasantness from 0 to 10, of one minute at a time. `tierce evaluate` repeats the fits that give these numbers."""

from dataclasses import dataclass

import numpy as np

from ml.indicators.minutes import Minutes

# Time of presence, as listeners would rate it from 0 to 10: Gontier 2020, eqs. 2.11 to 2.13.
PERCEIVED_SLOPES = np.array([6.65, 6.46, 7.15])
PERCEIVED_OFFSETS = np.array([0, 1.64, 2.58])


@dataclass(frozen=True)
class Model:
    """A linear model of the loudness and of the perceived presence of traffic, voices and birds."""

    label: str
    intercept: float
    loudness: float
    sources: tuple[float, float, float]
    loudness_line: tuple[float, float] = (1, 0)  # the slope and offset that give loudness from the unweighted L50
    uncertainty: float = 0  # the root mean square error on places left out of the fit

    def from_ratings(self, loudness: np.ndarray, perceived: np.ndarray) -> np.ndarray:
        return np.clip(self.intercept + self.loudness * loudness + perceived @ self.sources, 0, 10)

    def rate(self, minutes: Minutes) -> np.ndarray:
        return self.from_ratings(np.polyval(self.loudness_line, minutes.l50_db), perceive(minutes.presence))


def perceive(presence: np.ndarray) -> np.ndarray:
    return presence * PERCEIVED_SLOPES + PERCEIVED_OFFSETS


# Stored tallies index their sums by this order, so a new model goes last.
MODELS = {
    # Eq. 2.2, with the slope of eq. 2.14. That equation's printed offset misses the scale, so the offset is ours.
    "listening": Model("As in listening tests (Gontier 2020)", 8.99, -0.67, (-0.15, 0.08, 0.12), (0.18, -6.61), 0.7),
    "isd": Model("As passers-by answer on site (ISD)", 11.19, -0.0679, (-0.258, 0, 0.351), uncertainty=1.1),
}
DEFAULT = "listening"
