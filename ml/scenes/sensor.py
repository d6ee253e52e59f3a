"""What real sensors do to a scene. Every function takes and gives (frames, 29)."""

import numpy as np
from scipy.signal import lfilter

from ml.acoustics.bands import OCTAVES, STANDARD_HZ, to_db, to_energy
from ml.scenes.labels import by_second
from ml.scenes.mixing import BANDS, flicker, wander

# A rectangular window cuts a low sound off mid-swing, and the step spreads over all higher bands: into
# a band at bin k, 0.23 / (pi^2 k) of the energy. Indexed [from, to].
_LEAKAGE = (np.triu(np.ones((BANDS, BANDS)), 3) * 0.0233 / (np.array(STANDARD_HZ) / 8)).astype(np.float32)


def measure(energy: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The levels that a random, imperfect sensor reports. NaN marks what it does not send."""
    energy = _filters(_microphone(energy, rng), rng)
    if rng.random() < 0.15:
        energy = _at_100_ms(energy, rng)
    if rng.random() < 0.1:  # it listens for only a part of each frame, or its levels are otherwise unsteady
        unsteady = (
            flicker(rng, len(energy), rng.uniform(1, 2.5)),
            to_energy(rng.normal(0, rng.uniform(0.3, 2.5), energy.shape)),
        )
        energy = energy * unsteady[int(rng.random() < 0.6)]
    levels_db = np.round(to_db(energy) + rng.normal(0, 8), 1).astype(np.float32)
    if rng.random() < 0.2:
        levels_db[:, : rng.integers(0, 10)] = np.nan
        levels_db[:, BANDS - rng.integers(0, 4) :] = np.nan
        levels_db[:, rng.random(BANDS) < 0.02] = np.nan
    if rng.random() < 0.05:
        levels_db[rng.random(len(levels_db)) < 0.05] = np.nan
    return levels_db


def at_one_second(levels_db: np.ndarray) -> np.ndarray:
    """The same, logged once a second."""
    return np.round(to_db(by_second(to_energy(levels_db))), 1).repeat(8, axis=0)


def _microphone(energy: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    response_db = rng.normal(0, 0.6) * OCTAVES + 1.5 * wander(rng, BANDS, 4)
    response_db -= rng.uniform(0, 12) * np.maximum(rng.uniform(-7, -3.5) - OCTAVES, 0)
    energy = energy * to_energy(response_db).astype(np.float32)
    quiet = np.quantile(energy[:, 14:21].mean(axis=1), 0.2)
    own_noise_db = rng.uniform(-55, -6) + rng.uniform(-1, 3) * (OCTAVES - 2) + wander(rng, BANDS, 3)
    energy = energy + (quiet * to_energy(own_noise_db)).astype(np.float32) * flicker(rng, len(energy))
    if rng.random() < 0.2:  # a lower sample rate
        energy *= to_energy(-rng.uniform(15, 120) * np.maximum(OCTAVES - rng.uniform(2.6, 3.6), 0)).astype(np.float32)
    return energy


def _filters(energy: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    skirt = rng.uniform(0, 0.1)
    energy = energy @ np.float32(np.eye(BANDS) * (1 - 2 * skirt) + skirt * (np.eye(BANDS, k=1) + np.eye(BANDS, k=-1)))
    kind = rng.random()
    if kind < 0.5:  # rectangular FFT
        return energy + energy @ _LEAKAGE * rng.standard_normal((len(energy), 1), dtype=np.float32) ** 2
    if kind < 0.62:  # Hann FFT, which sees half of each frame
        return energy * flicker(rng, len(energy), 0.9)
    if kind < 0.72:  # Fast time weighting
        return lfilter([0.63], [1, -0.37], energy, axis=0, zi=energy[:1] * 0.37)[0]
    return energy


def _at_100_ms(energy: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Ten frames a second, put back on eight slots: each slot borrows a little from a neighbour."""
    borrowed = np.resize(np.array([0, 0.25, 0.1, 0], np.float32), len(energy))[:, None]
    return ((1 - borrowed) * energy + borrowed * np.roll(energy, 1, axis=0)) * flicker(rng, len(energy), 0.4)
