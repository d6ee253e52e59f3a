"""A flat map in metres around a town, true to a few parts in a thousand across 50 km."""

from dataclasses import dataclass

import numpy as np

METRES_PER_DEGREE = 111_195


@dataclass(frozen=True)
class Plane:
    lon: float
    lat: float

    @classmethod
    def around(cls, degrees: np.ndarray) -> "Plane":
        """Centred on the middle one of (n, 2) longitudes and latitudes, so that one stray position does no harm."""
        return cls(*np.quantile(degrees, 0.5, axis=0, method="lower")) if len(degrees) else cls(0, 0)

    @property
    def scale(self) -> np.ndarray:
        return METRES_PER_DEGREE * np.array([max(np.cos(np.radians(self.lat)), 0.01), 1])

    def metres(self, degrees: np.ndarray) -> np.ndarray:
        return _wrapped(degrees - (self.lon, self.lat)) * self.scale

    def degrees(self, metres: np.ndarray) -> np.ndarray:
        return _wrapped(metres / self.scale + (self.lon, self.lat)).round(6)


def _wrapped(degrees: np.ndarray) -> np.ndarray:
    return (degrees + 180) % 360 - 180
