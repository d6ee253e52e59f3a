"""Pleasantness from 0 to 10, of one minute at a time. `tierce evaluate` repeats the fits that give these numbers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ml.indicators.minutes import Minutes


@dataclass(frozen=True)
class Model:
    """A linear model of the loudness, and of how much traffic, voices and birds are heard, as rated from 0 to 10."""

    label: str
    intercept: float
    loudness: float
    sources: tuple[float, float, float]
    loudness_line: tuple[float, float] = (1, 0)  # the slope and offset that give loudness from the unweighted L50
    always: float = 10  # the rating of a source that is heard all the time
    uncertainty: float = 0  # the root mean square error on surveyed places that it was not fitted to

    def from_ratings(self, loudness: np.ndarray, sources: np.ndarray) -> np.ndarray:
        return np.clip(self.intercept + self.loudness * loudness + sources @ self.sources, 0, 10)

    def rate(self, minutes: Minutes) -> np.ndarray:
        return self.from_measures(minutes.l50_db, minutes.presence)

    def from_measures(self, l50_db: np.ndarray, presence: np.ndarray) -> np.ndarray:
        return self.from_ratings(np.polyval(self.loudness_line, l50_db), self.always * presence)

    @property
    def weights(self) -> np.ndarray:
        """The same line in measured terms: a constant, the points for a dB, and those for each source always heard."""
        slope, offset = self.loudness_line
        sources = np.multiply(self.sources, self.always)
        return np.array([self.intercept + self.loudness * offset, self.loudness * slope, *sources])

    @classmethod
    def of_weights(cls, weights: Sequence[float], name: str = "", uncertainty: float = 0) -> "Model":
        constant, per_db, traffic, voices, birds = weights
        return cls(name, constant, per_db, (traffic, voices, birds), always=1, uncertainty=uncertainty)


# Stored tallies index their sums by this order, so a new model goes last.
MODELS = {
    # Gontier 2020, eq. 2.2, with the slope of eq. 2.14. That one's printed offset misses the scale, so ours is fitted.
    "listening": Model("As in listening tests", 8.99, -0.67, (-0.15, 0.08, 0.12), (0.18, -6.61), uncertainty=0.7),
    # The survey asks how much a source dominates, and we take one that is always heard for its "a lot".
    "isd": Model("As passers-by answer on site (ISD)", 11.19, -0.0679, (-0.258, 0, 0.351), always=7.5, uncertainty=1.1),
}
DEFAULT = "listening"
