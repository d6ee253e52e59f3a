"""A sensor's own sounds: non-negative matrix factorisation of its seconds, and what each second is made of.

A component is a spectrum of energy in the standard bands, scaled to 0 dB(A), so its gain is its A-weighted energy.
"""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from ml.acoustics.bands import A_GAINS, OCTAVES, to_db
from ml.discovery.signatures import Street

SOUNDS = 19  # the most of a run, besides a hum
EACH, OTHERS = 200, 2000  # the seconds that are factorised: of each sound, and by chance
MIN_BANDS = 8
FLOOR = 1  # 0 dB, under any microphone's own noise
SAME = 0.85  # the cosine of two signatures of one sound
SKIRT = 0.2  # a band that a sound raises by less, about 1 dB, is background that came with it
UPDATES = 30
WORTH = 0.5  # the divergence that one more part of a pursuit must remove: that of one band 4 dB off
# The background starts as the usual spectrum, and as its rumble, two middles and hiss.
BROAD = np.vstack([np.ones(len(OCTAVES)), np.exp(-0.5 * ((OCTAVES - np.linspace(-5, 3, 4)[:, None]) / 1.2) ** 2)])
HUM = len(BROAD)


@dataclass(frozen=True)
class Components:
    """The background's come first, then the hum if the street has one, and then the other sounds."""

    bands: np.ndarray  # (29,): which were measured. The other fields have only those
    spectra: np.ndarray  # (count, bands)
    signatures: np.ndarray  # (count, bands): how far each raises the usual log spectrum; 0 for the background
    street: Street

    def to_json(self) -> dict[str, Any]:
        arrays = vars(self) | vars(self.street)
        return {name: values.tolist() for name, values in arrays.items() if name != "street"}

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Components":
        arrays = {name: np.array(values) for name, values in stored.items()}
        return cls(arrays.pop("bands"), arrays.pop("spectra"), arrays.pop("signatures"), Street(**arrays))

    def widened(self, values: np.ndarray) -> np.ndarray:
        """In all the standard bands, with 0 in those that were not measured."""
        return values @ np.eye(len(self.bands))[self.bands]

    def heard_db(self, energy: np.ndarray) -> np.ndarray:
        """(seconds, count): each sound's A-weighted level, and NaN where it is not heard. From (seconds, 29)."""
        energy = energy[:, self.bands] + FLOOR
        heard, levels_db = self._heard(energy), np.full((len(energy), len(self.spectra)), np.nan)
        rows = heard[:, HUM:].any(axis=1)
        levels_db[rows] = np.where(heard[rows], to_db(_fit(self.spectra, energy[rows], heard[rows])[0]), np.nan)
        levels_db[:, :HUM] = np.nan
        return levels_db

    def pursue(self, second: np.ndarray) -> dict[int, float]:
        """Matching pursuit, which fits all gains again at each step: a second's few components, and their levels.

        It draws on the background and the sounds that are heard, or a passing car would be made of bells.
        """
        energy = second[None, self.bands] + FLOOR
        (offered,), levels_db, left = self._heard(energy), {}, np.inf
        chosen = np.zeros_like(offered)
        while len(trials := chosen | np.eye(len(chosen), dtype=bool)[offered & ~chosen]):
            gains, errors = _fit(self.spectra, energy, trials)
            if left - errors[best := errors.argmin()] < WORTH:
                break
            chosen, left = trials[best], errors[best]
            levels_db = {number: float(to_db(gains[best, number])) for number in np.flatnonzero(chosen).tolist()}
        return levels_db

    def like(self, other: "Components", number: int) -> int | None:
        """The one that is the same sound as a component of another run."""
        signature = other.widened(other.signatures[number])[self.bands]
        cosines = self.street.cosines(self.signatures, signature)
        return int(cosines.argmax()) if cosines.max() > SAME else None

    def _heard(self, energy: np.ndarray) -> np.ndarray:
        """(seconds, count). Each second is judged on the bands that it has."""
        heard, measured = np.zeros((len(energy), len(self.spectra)), bool), np.isfinite(energy)
        first, powers = HUM + self.street.hum.any(), self.signatures**2
        for bands in np.unique(measured[measured.sum(axis=1) >= MIN_BANDS], axis=0):
            rows, street = (measured == bands).all(axis=1), self.street.within(bands)
            logs = np.log(energy[np.ix_(rows, bands)])
            if first < len(self.spectra):
                heard[rows, first:] = street.matches(logs, self.signatures[first:, bands])
            heard[rows, HUM:first] = street.hums(logs)[:, None]
            heard[rows] &= powers @ bands > powers.sum(axis=1) / 2  # else too little of it was measured
            heard[rows, :HUM] = True
        return heard


def factorise(energy: np.ndarray, progress: Callable[[float], None]) -> Components:
    """From seconds, (seconds, 29), that all have the same bands.

    From a start by chance, NMF spends its components on traffic and loses the rare sounds. So each sound starts from a
    group of like seconds, and has a gain in those alone: multiplicative updates keep a zero at zero.
    """
    bands, rng = np.isfinite(energy[0]), np.random.default_rng(0)
    logs = np.log(energy[:, bands] + FLOOR)
    street = Street.of(logs)
    groups = street.groups(logs, SOUNDS, progress)
    rows = np.r_[*(rng.choice(group.clearest, EACH) for group in groups), rng.choice(len(logs), OTHERS)]
    bed = street.usual - street.hum
    relative = np.exp(logs[rows] - bed).astype(float)
    always = [*(BROAD[:, bands] + 1e-3), *([np.expm1(street.hum)] if street.hum.any() else [])]
    own = [slice(number * EACH, (number + 1) * EACH) for number in range(len(groups))]
    seeds = [(np.median(relative[part], axis=0) - np.exp(street.hum)).clip(0.01) for part in own]
    gains = np.column_stack([np.ones((len(rows), len(always))), *(group.holds[rows] for group in groups)])
    gains[:, :HUM] = 0.3
    gains, shapes = _nmf(relative, gains, np.array([*always, *seeds]))
    shapes[:HUM] = ndimage.median_filter(shapes[:HUM], (1, 5), mode="nearest")  # tones are left to the sounds

    signatures = np.zeros_like(shapes)
    signatures[HUM : len(always)] = street.hum
    for number, part in enumerate(own, len(always)):
        signatures[number] = np.log1p(np.outer(gains[part, number], shapes[number] / np.exp(street.hum))).mean(axis=0)
    shapes[HUM:][signatures[HUM:] < SKIRT] = 0
    again = [(street.cosines(signatures[:number], each) > SAME).any() for number, each in enumerate(signatures)]
    new = shapes.any(axis=1) & ~np.array(again)
    spectra = (shapes * np.exp(bed))[new]
    return Components(bands, spectra / (spectra @ A_GAINS[bands])[:, None], signatures[new], street)


def _nmf(relative: np.ndarray, gains: np.ndarray, shapes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """By Itakura and Saito's divergence, which minds a quiet band as much as a loud one."""
    from sklearn.decomposition import non_negative_factorization
    from sklearn.exceptions import ConvergenceWarning

    options = {"init": "custom", "solver": "mu", "beta_loss": "itakura-saito", "max_iter": UPDATES, "tol": 0}
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return non_negative_factorization(relative, gains, shapes, **options)[:2]


def _fit(spectra: np.ndarray, energy: np.ndarray, allowed: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The gains of the `allowed` components, (seconds, count), and the divergence that is left of each second.

    These are NMF's own updates. scikit-learn's cannot pass over a band that one second lacks.
    """
    measured, energy = np.isfinite(energy), np.nan_to_num(energy)
    gains = allowed * (energy @ spectra.T) / (spectra**2).sum(axis=1)
    for _ in range(UPDATES):
        inverse = measured / (gains @ spectra + FLOOR)
        gains *= (energy * inverse**2) @ spectra.T / (inverse @ spectra.T).clip(1e-30)
    ratios = np.where(measured, energy / (gains @ spectra + FLOOR), 1)
    return gains, (ratios - np.log(ratios) - 1).sum(axis=1)
