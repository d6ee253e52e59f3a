"""A sensor's own sounds: non-negative matrix factorisation of its seconds, and what each second is made of.

A component is a spectrum of energy in the standard bands, scaled to 0 dB(A), so its gain is its A-weighted energy.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import nnls

from ml.acoustics.bands import A_GAINS, OCTAVES, to_db

COUNT, SAMPLE = 12, 8000  # of components, and of the seconds that they are fitted to
MIN_BANDS = 8
SKIRT = 0.04  # of a component's most striking band: less is background that came with it
SAME = 0.9  # the cosine of two spectra of one sound
HEARD, BELOW_DB = 0.55, 10  # its share of its own bands, and how far under its usual level it still counts
MAX_PARTS, WORTH = 4, 0.5  # of a pursuit, and the bands' worth of error that one more must remove
# Stand-ins for the background of a sensor that the components did not come from.
BROAD = np.exp(-0.5 * ((OCTAVES - np.linspace(-5.5, 3.5, 7)[:, None]) / 0.8) ** 2)


@dataclass(frozen=True)
class Components:
    """The first is the background."""

    spectra: np.ndarray  # (count, 29)
    own: np.ndarray  # (count, 29), each adding up to 1: the bands in which it stands out
    usual_db: np.ndarray  # (count,): half of its energy comes in louder seconds

    def heard_db(self, energy: np.ndarray, *, elsewhere: bool = False) -> np.ndarray:
        """(seconds, count): each one's A-weighted level, and NaN where it is not heard."""
        energy = np.where(energy > 0, energy, np.inf)  # a band with no value then says nothing
        gains = _gains(np.vstack([self.spectra, BROAD]) if elsewhere else self.spectra, energy)[:, : len(self.own)]
        shares = [
            np.minimum(gain[:, None] * spectrum / energy, 1) @ own
            for gain, spectrum, own in zip(gains.T, self.spectra, self.own, strict=True)
        ]
        levels_db = to_db(gains)
        return np.where((np.transpose(shares) >= HEARD) & (levels_db > self.usual_db - BELOW_DB), levels_db, np.nan)

    def like(self, own: np.ndarray) -> int | None:
        """The one that stands out in the same bands as a component of another run."""
        cosines = self.own @ own / np.linalg.norm(self.own, axis=1) / np.linalg.norm(own)
        return int(cosines.argmax()) if cosines.max() > SAME else None


def factorise(energy: np.ndarray, progress: Callable[[float], None]) -> Components:
    """From seconds, (seconds, 29), that all have the same bands."""
    from sklearn.decomposition import non_negative_factorization
    from sklearn.exceptions import ConvergenceWarning

    bands = np.isfinite(energy[0])
    quiet = np.percentile(energy[:, bands], 25, axis=0)
    relative = _sample(energy[:, bands] / quiet).astype(float).clip(1e-3)
    shapes = _seeds(relative, min(COUNT, int(bands.sum()) // 2), progress)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        # Itakura and Saito's divergence minds a quiet band as much as a loud one.
        options = {"init": "custom", "solver": "mu", "beta_loss": "itakura-saito", "max_iter": 20, "tol": 0}
        _, shapes, _ = non_negative_factorization(relative, _gains(shapes, relative) + 1e-3, shapes + 1e-5, **options)
    shapes = _trimmed(shapes)
    units = shapes / np.linalg.norm(shapes, axis=1, keepdims=True)
    shapes = shapes[~np.tril(units @ units.T > SAME, -1).any(axis=1)]
    spectra, own = np.zeros((2, len(shapes), len(bands)))
    spectra[:, bands], own[:, bands] = shapes * quiet, np.sqrt(shapes)
    spectra /= (spectra @ A_GAINS)[:, None]
    gains = np.sort(_gains(spectra[:, bands], relative * quiet), axis=0)
    middles = (gains.cumsum(axis=0) >= gains.sum(axis=0) / 2).argmax(axis=0)
    return Components(spectra, own / own.sum(axis=1, keepdims=True), to_db(gains[middles, range(len(spectra))]))


def pursue(second: np.ndarray, spectra: np.ndarray) -> dict[int, float]:
    """Orthogonal matching pursuit with no negative gains: the few components of a second, and their levels."""
    bands = second > 0
    second, spectra = second[bands], spectra[:, bands]
    chosen: list[int] = []
    gains, left = np.zeros(0), np.sqrt(bands.sum())
    for _ in range(min(MAX_PARTS, len(spectra))):
        trials = {new: _fit(spectra[[*chosen, new]], second) for new in range(len(spectra)) if new not in chosen}
        best, (new_gains, new_left) = min(trials.items(), key=lambda trial: trial[1][1])
        if left**2 - new_left**2 < WORTH:
            break
        chosen, gains, left = [*chosen, best], new_gains, new_left
    return {index: float(to_db(gain)) for index, gain in zip(chosen, gains, strict=True) if gain > 0}


def _sample(relative: np.ndarray) -> np.ndarray:
    """Some by chance, and some where each band stands out most, or a bell that rings for seconds would be missed."""
    if len(relative) <= SAMPLE:
        return relative
    each, total = SAMPLE // 4 // relative.shape[1], relative.sum(axis=1)
    striking = [np.argpartition(band / total, -each)[-each:] for band in relative.T]
    return relative[np.unique(np.r_[np.random.default_rng(0).choice(len(relative), SAMPLE * 3 // 4), *striking])]


def _seeds(relative: np.ndarray, count: int, progress: Callable[[float], None]) -> np.ndarray:
    """Each is what the earlier ones leave out of many like seconds. From a start by chance, rare sounds are lost."""
    shapes = np.ones((1, relative.shape[1]))
    while len(shapes) < count:
        progress(len(shapes) / count)
        model = (_gains(shapes, relative) @ shapes).clip(1e-3)
        excess = np.log(relative / model).clip(1e-6) ** 2
        cost = excess.sum(axis=1) - np.median(excess.sum(axis=1))
        worst = np.argsort(-cost)[: len(relative) // 4]
        units = excess[worst] / np.linalg.norm(excess[worst], axis=1, keepdims=True)
        alike = units[::3] @ units.T > SAME
        chosen = worst[alike[(alike @ cost[worst]).argmax()]]
        rest = (relative[chosen] - model[chosen]).clip(1e-9)
        shapes = _trimmed(np.vstack([shapes, np.median(rest / rest.sum(axis=1, keepdims=True), axis=0)]))
    return shapes


def _trimmed(shapes: np.ndarray) -> np.ndarray:
    shapes = shapes / shapes.max(axis=1, keepdims=True).clip(1e-30)
    shapes[1:][shapes[1:] < SKIRT] = 0
    return shapes[shapes.any(axis=1)]


def _gains(spectra: np.ndarray, energy: np.ndarray) -> np.ndarray:
    return np.array([_fit(spectra, second)[0] for second in energy]).reshape(len(energy), len(spectra))


def _fit(spectra: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, float]:
    """Gains, and what is left, by each band's relative error."""
    return nnls(spectra.T / second[:, None], np.ones(len(second)), maxiter=50 * len(spectra))
