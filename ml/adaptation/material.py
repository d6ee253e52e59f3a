"""A town's frames as clips to learn from, and what they tell of its microphones."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from ml.acoustics.bands import OCTAVES, to_db, to_energy
from ml.adaptation.methods import CLIP_S
from ml.presence.context import AHEAD_S, PAST_S, SLOTS
from ml.scenes.mixing import BANDS, flicker, wander

CLIP_SHAPE = (PAST_S + CLIP_S + AHEAD_S, SLOTS, BANDS)
# The median of each band over the simulator's scenes, which the shipped model learnt from.
TRAINING_SPECTRUM_DB = np.array([
    54, 54, 54, 56, 56, 55, 55, 55, 54, 53, 52, 52, 51, 50, 50, 49, 49, 49, 48, 46, 45, 43, 42, 41, 39, 36, 34, 32, 30,
], np.float32)  # fmt: skip
MAX_RESPONSE_DB = 20


@dataclass(frozen=True)
class Material:
    levels_db: np.ndarray  # (clips, *CLIP_SHAPE), as the network takes them; NaN where nothing was measured
    sensor: np.ndarray  # (clips,), any number for each
    hour: np.ndarray  # (clips,), of the local day, with its fraction

    def __len__(self) -> int:
        return len(self.levels_db)

    def __getitem__(self, chosen: np.ndarray) -> "Material":
        return Material(self.levels_db[chosen], self.sensor[chosen], self.hour[chosen])

    def save(self, path: Path) -> None:
        np.savez(path, levels_db=self.levels_db, sensor=self.sensor, hour=self.hour)

    @classmethod
    def load(cls, path: Path) -> "Material":
        with np.load(path) as arrays:
            return cls(**arrays)

    @property
    def minutes(self) -> float:
        return float(measured(self.levels_db).sum()) / 60

    @cached_property
    def response_db(self) -> np.ndarray:
        """(29,): the shape of the town's median spectrum less the simulator's, which is taken for its microphone."""
        difference = self._quantile(0.5) - TRAINING_SPECTRUM_DB
        middle = np.nanmean(difference[abs(OCTAVES) < 2.1])
        return np.nan_to_num(difference - middle).clip(-MAX_RESPONSE_DB, MAX_RESPONSE_DB)

    @cached_property
    def floor_db(self) -> np.ndarray:
        """(29,): the quietest that each band gets, from the town's median level; NaN for one that is never sent."""
        return self._quantile(0.01) - np.nanmean((self._quantile(0.5) - TRAINING_SPECTRUM_DB)[abs(OCTAVES) < 2.1])

    def through_its_sensors(self, levels_db: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(frames, 29): a simulated scene, as the town's sensors would report it."""
        noise = to_energy(self.floor_db - rng.uniform(0, 10)) * flicker(rng, len(levels_db))
        return perturbed(to_db(to_energy(levels_db + self.response_db) + noise), rng)

    def _quantile(self, share: float) -> np.ndarray:
        bands = self.levels_db[:, PAST_S:-AHEAD_S:4].reshape(-1, BANDS).T.astype(np.float32)
        sent = [band[np.isfinite(band)] for band in bands]
        return np.array([np.quantile(band, share) if len(band) else np.nan for band in sent], np.float32)


def measured(levels_db: np.ndarray) -> np.ndarray:
    """(clips, seconds): which of the seconds that are judged have frames."""
    return np.isfinite(levels_db[:, PAST_S:-AHEAD_S]).any(axis=(2, 3))


def perturbed(levels_db: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """(..., 29): the same through another microphone of the same make, so that the same is heard."""
    response_db = rng.normal(0, 0.3) * OCTAVES + wander(rng, BANDS, 4)
    return (levels_db + response_db + 0.15 * rng.standard_normal(levels_db.shape, np.float32)).astype(np.float32)
