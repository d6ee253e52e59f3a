"""Whether two stretches of frames hold the same sound, over different backgrounds and at any level."""

import numpy as np

from ml.acoustics.bands import to_db
from ml.discovery.fingerprints import AROUND_S, RATE, Query, background, detail, evened, filled, smoothed

DELAYS = (-0.8, -0.4, 0, 0.4, 0.8)  # in frames
CELLS = (-2, -1)
# A logistic regression, on 200 training clips planted at +6 dB and the candidates that their votes brought.
WEIGHTS, BIAS = (6.05, 0.475, -1.52), -2.13


def likeness(query: Query, found: np.ndarray) -> np.ndarray:
    """The log odds of each of `found`, (candidates, frames, bands), which is laid out as the query's energy."""
    near, own = slice(AROUND_S * RATE - 2, 2 - AROUND_S * RATE), np.s_[..., 2:-2, :]
    # Each moves half of the way, so that both are blurred alike.
    a = np.stack([smoothed(filled(query.energy[None, near]), delay / 2)[own] for delay in DELAYS])
    b = np.stack([smoothed(filled(found[:, near]), -delay / 2)[own] for delay in DELAYS])
    under_a, under_b = background(query.energy), background(found)
    sound_a, sound_b = (a - under_a).clip(0), (b - under_b).clip(0)
    weights = (sound_a / a * sound_b / b) ** 2 + np.float32(1e-9)
    total = weights.sum(CELLS, keepdims=True)
    cells = total[..., 0, 0] ** 2 / (weights**2).sum(CELLS)
    fine = _agreement(evened(detail(to_db(a)), 0.1), evened(detail(to_db(b)), 0.1), weights)
    gain = np.exp((weights * np.log((sound_b + b / 10) / (sound_a + a / 10))).sum(CELLS, keepdims=True) / total)
    mask = np.maximum(under_a * gain, under_b)  # what either background hides is hidden in both
    x, y = np.log1p(sound_a * gain / mask), np.log1p(sound_b / mask)
    outline = _agreement(x - x.mean(CELLS, keepdims=True), y - y.mean(CELLS, keepdims=True), 1)
    return (np.stack([outline, fine * np.sqrt(cells), np.log(cells)], axis=-1) @ WEIGHTS).max(axis=0) + BIAS


def _agreement(x: np.ndarray, y: np.ndarray, weights: np.ndarray | int) -> np.ndarray:
    """Fisher's z of their correlation."""
    norms = np.sqrt((weights * x * x).sum(CELLS) * (weights * y * y).sum(CELLS)) + 1e-12
    return np.arctanh(((weights * x * y).sum(CELLS) / norms).clip(-0.99, 0.99))
