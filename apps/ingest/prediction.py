"""Levels as what is left once each is predicted from its neighbours in time, and then from the bands below it.

All of it is in whole numbers, so a block decodes alike on every machine, and each step works on many frames at once.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

BELOW = 6  # the bands that predict a band
FURTHER = 2  # the groups of frames, beyond the two nearest, that predict a frame
_BITS = 6  # a weight is in 64ths
_HALF = 1 << _BITS - 1
_REACH = np.array([-1, 1, -3, 3, -5, 5, -7, 7])[:, None]


class Predicted(NamedTuple):
    weights: np.ndarray  # (bands, FURTHER + BELOW) int8
    residuals: np.ndarray  # (bands, frames) int32


def predict(tenths: np.ndarray) -> Predicted:
    levels = tenths.astype(np.int32)
    count, bands = levels.shape
    weights = np.zeros((bands, FURTHER + BELOW), np.int8)
    if count > 1:
        frames, neighbours = (np.concatenate(part, axis=-1) for part in zip(*_passes(count), strict=True))
        nearest, further = _guides(levels, neighbours)
        missed = levels[frames] - nearest
        series = np.stack([*further, missed]).transpose(2, 0, 1).astype(np.float32, order="C")
        weights[:, :FURTHER] = _fit(series @ series.transpose(0, 2, 1))
        levels[frames] = missed - _weighed(further, weights)
    padded = np.zeros((BELOW + bands, count))  # float64 holds these sums exactly, and multiplies quickly
    padded[BELOW:] = levels.T
    windows = np.arange(bands)[:, None] + np.arange(BELOW + 1)
    products = padded[:, 1:] @ padded[:, 1:].T
    weights[:, FURTHER:] = _fit(products[windows[:, :, None], windows[:, None]])
    mixing = np.zeros((bands, BELOW + bands))
    np.put_along_axis(mixing, windows[:, :-1], weights[:, FURTHER:] / (1 << _BITS), axis=1)
    return Predicted(weights, (padded[BELOW:] - np.rint(mixing @ padded)).astype(np.int32))


def restore(predicted: Predicted) -> np.ndarray:
    weights, residuals = predicted
    bands, count = residuals.shape
    padded = np.zeros((BELOW + bands, count))
    padded[BELOW:] = residuals
    for band, mixing in enumerate(weights[:, FURTHER:] / (1 << _BITS)):
        padded[BELOW + band] += np.rint(mixing @ padded[band : band + BELOW])
    levels = padded[BELOW:].T.astype(np.int32, order="C")
    for frames, neighbours in _passes(count):
        nearest, further = _guides(levels, neighbours)
        levels[frames] += nearest + _weighed(further, weights)
    return levels.astype(np.int16)


def _passes(count: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """From coarse to fine: the frames midway between those known so far, and (8, frames) of the known around them."""
    for level in reversed(range((count - 1).bit_length())):
        step = 1 << level
        frames = np.arange(step, count, 2 * step)
        yield frames, np.minimum(np.maximum(frames + step * _REACH, 0), (count - 1) // (2 * step) * 2 * step)


def _guides(levels: np.ndarray, neighbours: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
    """The mean of the two nearest frames, and how far from it the next two and the next four lie."""
    known = levels.take(neighbours, axis=0)
    nearest = known[0] + known[1] >> 1
    return nearest, [(known[2] + known[3] >> 1) - nearest, (known[4] + known[5] + known[6] + known[7] >> 2) - nearest]


def _weighed(further: list[np.ndarray], weights: np.ndarray) -> np.ndarray:
    first, second = weights[:, :FURTHER].T.astype(np.int32)
    return further[0] * first + further[1] * second + _HALF >> _BITS


def _fit(products: np.ndarray) -> np.ndarray:
    """Least squares for each band, from (bands, n + 1, n + 1) products of n guides and, last, what they predict."""
    guides = products[:, :-1, :-1].astype(float)
    ridge = (1 + 1e-4 * guides.max(axis=(1, 2), keepdims=True)) * np.eye(guides.shape[1])
    return np.rint(np.linalg.solve(guides + ridge, products[:, :-1, -1:])[..., 0] * (1 << _BITS)).clip(-127, 127)
