"""How a sound bends a second's spectrum, in the ways that the street itself seldom does.

Log spectra are whitened by the street's own changes, which leaves little of level, tilt and passing cars. A signature
is a direction in what is left, and a second is matched by its angle to it: the adaptive cosine estimator of radar.
Levels here are natural logarithms of energy, of which 1 is 4.3 dB.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

LAG_S = 60  # of the changes: long enough for a car to pass, and too short for a fan's day to count as one
STEADINESS = 0.1  # the least variance of a direction
HEARD, ALIKE = 0.6, 0.7  # the least cosine of a second with a signature, and with another second of its group
TOGETHER = 3  # the most sounds of one second
TRIED = 2000  # seconds, as the start of each group
APART_S = 30  # nearer seconds are one occasion, which is no recurrence
TONE, HUMMING = 0.9, 0.3  # the least height of a hum over the bands around it, and the share of it that is heard
FAINT = 0.4  # of its signature's length: a second that shows less of it does not count


class Group(NamedTuple):
    clearest: np.ndarray  # the rows of some seconds
    holds: np.ndarray  # (seconds,): all that have some of it


@dataclass(frozen=True)
class Street:
    """What is ordinary at a sensor."""

    usual: np.ndarray  # (bands,)
    changes: np.ndarray  # (bands, bands): their covariance
    hum: np.ndarray  # (bands,): the height of each tone that is there most of the time, else 0

    @classmethod
    def of(cls, logs: np.ndarray) -> "Street":
        usual = np.median(logs, axis=0)
        hum = np.where(_heights(usual) > TONE, _heights(usual), 0)
        heights = _heights(logs)
        plain = logs - heights + heights.clip(-0.7, 0.7)  # or an alarm that often sounds would pass for ordinary
        # A hum's bands count for little, so that other sounds are known with or without it.
        return cls(usual, np.cov((plain[LAG_S:] - plain[:-LAG_S]).T) / 2 + np.diag(4 * hum**2), hum)

    def within(self, bands: np.ndarray) -> "Street":
        return Street(self.usual[bands], self.changes[np.ix_(bands, bands)], self.hum[bands])

    def whitened(self, excess: np.ndarray) -> np.ndarray:
        variances, directions = np.linalg.eigh(self.changes)
        return excess @ (directions / np.sqrt(variances + STEADINESS)).astype(excess.dtype)

    def hums(self, logs: np.ndarray) -> np.ndarray:
        """(seconds,)"""
        return _heights(logs) @ self.hum > HUMMING * self.hum @ self.hum

    def matches(self, logs: np.ndarray, signatures: np.ndarray) -> np.ndarray:
        """(seconds, signatures). By matching pursuit, so that a bell is still known while a fan runs."""
        signatures, left = self.whitened(signatures), self.whitened(logs - self.usual)
        units, rows = _unit(signatures), np.arange(len(logs))
        taken = np.zeros((len(logs), len(units)))
        for _ in range(TOGETHER):
            along = left @ units.T
            best = along.argmax(axis=1)
            taken[rows, best] += (part := along[rows, best].clip(0))
            left = left - part[:, None] * units[best]
        lengths = np.sqrt(taken**2 + (left**2).sum(axis=1, keepdims=True))
        return (taken > HEARD * lengths) & (taken > FAINT * np.linalg.norm(signatures, axis=1))

    def cosines(self, signatures: np.ndarray, other: np.ndarray) -> np.ndarray:
        return _unit(self.whitened(signatures)) @ _unit(self.whitened(other))

    def groups(self, logs: np.ndarray, count: int, progress: Callable[[float], None]) -> list[Group]:
        """Seconds that are unusual in the same way, on more than one occasion. The largest comes first."""
        excess, rng, found = logs - self.usual, np.random.default_rng(0), []
        left = self.whitened(excess)
        raised = (excess.clip(0) ** 2).sum(axis=1) / (excess**2).sum(axis=1).clip(1e-9)  # a lull is no sound
        ordinary, weights = np.median((left**2).sum(axis=1)), raised.astype(float) ** 2
        for number in range(count):
            progress(number / count)
            odds = weights * ((left**2).sum(axis=1) - ordinary).clip(0) ** 0.75
            if not odds.any():
                break
            rows = rng.choice(len(left), TRIED, p=odds / odds.sum())
            units = _unit(left[rows])
            alike = (units @ units.T > ALIKE) & (np.abs(rows - rows[:, None]) > APART_S)
            members = alike[alike.sum(axis=1).argmax()]
            if len(set(rows[members])) < 3:
                break
            for _ in range(4):
                direction = _unit(units[members].sum(axis=0))
                members = units @ direction > ALIKE
            along = left @ direction
            own = along > 0.5 * np.linalg.norm(left, axis=1)
            found.append(Group(rows[members], own))
            left[own] -= along[own, None] * direction
            weights[own] *= 0.3  # what is left of those is mostly the same sound, a little changed
        return found


def _heights(logs: np.ndarray) -> np.ndarray:
    """Of each band, over those around it."""
    return logs - ndimage.median_filter(logs, 5, mode="nearest", axes=[-1])


def _unit(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True).clip(1e-9)
