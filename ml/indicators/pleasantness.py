"""Pleasantness from 0 to 10, of one minute at a time."""

from dataclasses import dataclass

import numpy as np

from ml.indicators.minutes import Minutes


@dataclass(frozen=True)
class Linear:
    label: str
    intercept: float
    l50: float  # per dB of the unweighted median level
    presence: tuple[float, float, float]  # for traffic, voices and birds heard all the time
    uncertainty: float  # root mean square error on places that it was not fitted to

    def rate(self, minutes: Minutes) -> np.ndarray:
        return np.clip(self.intercept + self.l50 * minutes.l50_db + minutes.presence @ self.presence, 0, 10)


# Stored tallies index their sums by this order, so a new model goes last.
MODELS = {
    "listening": Linear("Listening test", 16.74, -0.18, (0, 0, 1.01), 0.83),
    "isd": Linear("ISD", 16.74, -0.18, (0, 0, 1.01), 0.83),
}
DEFAULT = "listening"
