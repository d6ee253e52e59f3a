"""Whether two stretches of frames hold the same sound, over different backgrounds and at any level.

A network of a few thousand weights judges each cell, then each band, then the whole. `checks/fit_likeness.py` fits it.
"""

from collections.abc import Mapping
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np

from ml.discovery.fingerprints import A_GAINS, AROUND_S, RATE, Query, background, detail, evened, filled, smoothed

WEIGHTS = Path(__file__).parents[1] / "weights" / "likeness.npz"
DELAYS = (-0.8, -0.4, 0, 0.4, 0.8)  # in frames
CELLS = (-2, -1)


def likeness(query: Query, found: np.ndarray) -> np.ndarray:
    """The log odds of each of `found`, (candidates, frames, bands), which is laid out as the query's energy."""
    return judge(compare(query, found), _weights())


def compare(query: Query, found: np.ndarray) -> np.ndarray:
    """(candidates, frames, bands, features): how each cell stands to its background, and to the query's cell."""
    under_a, under_b = background(query.energy), background(found)
    a, b = _aligned(query.energy, found, under_a, under_b)
    sound_a, sound_b = (a - under_a).clip(0), (b - under_b).clip(0)
    weights = (sound_a / a * sound_b / b) ** 2 + np.float32(1e-9)
    ratios = np.log((sound_b + b / 10) / (sound_a + a / 10))
    gain = np.exp((weights * ratios).sum(CELLS, keepdims=True) / weights.sum(CELLS, keepdims=True))
    top = (sound_a * A_GAINS).max(CELLS, keepdims=True) + 1
    log_a, log_b = np.log(a * gain), np.log(b)
    apart = log_b - log_a
    fine_a, fine_b = evened(detail(log_a), 0.005), evened(detail(log_b), 0.005)
    own_apart = (weights * apart).sum(-2, keepdims=True) / weights.sum(-2, keepdims=True)  # a band may be coloured
    features = [
        np.tanh(np.log(a / under_a) / 3) * 2,
        np.tanh(np.log(b / under_b) / 3) * 2,
        (sound_a * A_GAINS / top) ** 0.25 * 2,
        np.minimum(sound_b * A_GAINS / gain / top, 5) ** 0.25 * 2,
        np.tanh(apart / 2) * 2,
        np.tanh(np.abs(apart - own_apart)) * 2,
        np.tanh(np.abs(detail(apart)) * 4) * 2,
        np.tanh(np.abs(detail(log_a)) * 4) * 2,
        fine_a * fine_b,
        np.abs(fine_a - fine_b),
        np.linspace(-1, 1, len(A_GAINS), dtype=np.float32),
    ]
    return np.stack(np.broadcast_arrays(*features), axis=-1)


def judge(cells: Any, weights: Mapping[str, Any], arrays: Any = np) -> Any:
    """`arrays` is NumPy, or torch while it is fitted."""

    def layer(name: str, values: Any) -> Any:
        flat = values.reshape(-1, values.shape[-1]) @ weights[name] + weights[f"{name}_bias"]
        return flat.clip(0).reshape(*values.shape[:-1], -1)

    cells = layer("cell_2", layer("cell_1", cells))
    means, length = cells.mean(1), (cells.shape[1] / 32) ** 0.5  # chance agreement falls with the root of the length
    bands = layer("band", arrays.concatenate([means, means * length], -1))
    frames = layer("frame", cells.mean(2))
    pooled = [bands.mean(1), arrays.amax(bands, 1), frames.mean(1), arrays.amax(frames, 1)]
    return layer("whole", arrays.concatenate(pooled, -1)) @ weights["odds"] + weights["odds_bias"]


def _aligned(query: np.ndarray, found: np.ndarray, under_a: np.ndarray, under_b: np.ndarray) -> list[np.ndarray]:
    """Both sounds, at the delay at which they agree best. Each moves half of the way, so both are blurred alike."""
    near, own = slice(AROUND_S * RATE - 2, 2 - AROUND_S * RATE), np.s_[..., 2:-2, :]
    a = np.stack([smoothed(filled(query[None, near]), delay / 2)[own] for delay in DELAYS])
    b = np.stack([smoothed(filled(found[:, near]), -delay / 2)[own] for delay in DELAYS])
    x, y = (np.diff(np.log(both), axis=-2) for both in (a, b))
    weights = ((1 - under_a / a).clip(0) * (1 - under_b / b).clip(0))[len(DELAYS) // 2] ** 2
    weights = weights[:, 1:] + weights[:, :-1]
    best = (weights * np.abs(x - y)).sum(CELLS).argmin(axis=0)
    return [a[best, 0], b[best, np.arange(len(found))]]


@cache
def _weights() -> dict[str, np.ndarray]:
    return dict(np.load(WEIGHTS))
