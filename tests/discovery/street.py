"""A street with a hum, an alarm and a bell planted in it."""

from functools import cache

import numpy as np

from ml.acoustics.bands import A_GAINS, STANDARD_HZ, to_energy
from tests.sensors import street


def spectrum(level_db, partials):
    energy = np.array([to_energy(partials.get(band, -60)) for band in STANDARD_HZ])
    return energy / (energy @ A_GAINS) * to_energy(level_db)


SOUNDS = {
    "hum": spectrum(56, {100: 0, 200: -5}),
    "alarm": spectrum(70, {1250: 0, 2500: -14}),
    "bell": spectrum(72, {250: -5, 500: 0, 630: -3, 2000: -7}),
}


@cache
def seconds(length_s, sensor=4):
    return to_energy(street(length_s, sensor)).reshape(length_s, 8, -1).mean(axis=1)


def planted(length_s, sensor=4):
    """(seconds, 29) of energy, and each sound's gain in each second."""
    time_s, rng = np.arange(length_s), np.random.default_rng(sensor)
    gains = {
        "hum": 1.0 * (time_s >= length_s * 2 // 3),
        "alarm": (time_s % 420 >= 400) * rng.uniform(0.5, 1, length_s),
        "bell": (time_s % 900 < 12) * 0.5 ** (time_s % 3),
    }
    energy = seconds(length_s, sensor) + sum(gains[name][:, None] * SOUNDS[name] for name in SOUNDS)
    return energy * to_energy(rng.normal(0, 0.3, energy.shape)), gains
