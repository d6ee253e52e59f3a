"""Keeps estimates of bounded quantities within their bounds."""

import math
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Scale:
    """Values are interpolated on a scale where their scatter is about even: an angle for a share, a root for a rate."""

    low: float = -math.inf
    high: float = math.inf
    slope: float = 0  # see `Process`

    def forth(self, values: np.ndarray) -> np.ndarray:
        if math.isinf(self.low):
            return values
        above = np.clip(values, self.low, self.high) - self.low
        return np.sqrt(above) if math.isinf(self.high) else np.arcsin(np.sqrt(above / (self.high - self.low)))

    def back(self, values: np.ndarray) -> np.ndarray:
        if math.isinf(self.low):
            return values
        if math.isinf(self.high):
            return self.low + np.maximum(values, 0) ** 2
        return self.low + (self.high - self.low) * np.sin(np.clip(values, 0, np.pi / 2)) ** 2

    def of_differences(self) -> "Scale":
        return Scale(self.low - self.high, self.high - self.low)


LEVEL = Scale(slope=0.5)  # a town's other sounds fill in about half of the contrast between its roads
