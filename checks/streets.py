"""Hours of a busy street in whole seconds, made of real recordings, and sounds that recur in it."""

import numpy as np
import soundfile

from checks.planting import RATE_HZ, streets
from ml.acoustics.bands import A_GAINS, to_energy
from ml.acoustics.spectra import band_energies

RECURRING = ("bell", "horn", "siren", "construction")
PASSING = ("traffic", "voices", "birds", "dog", "music", "other", "rail", "aircraft")
FANS = ("ventilation", "air_conditioner")
STREET_DB = 58


def _seconds(audio, level_db=0):
    frames = band_energies(audio, RATE_HZ)
    energy = frames[: len(frames) // 8 * 8].reshape(-1, 8, frames.shape[1]).mean(axis=1)
    return energy / (energy @ A_GAINS).mean() * to_energy(level_db)


def clips(folder, entries, labels, most_s=5):
    """One of each recording, at 0 dB(A)."""
    chosen = {entry.group: entry for entry in entries if entry.label in labels or entry.subclass in labels}
    read = (soundfile.read(folder / entry.path, most_s * RATE_HZ, dtype="float32")[0] for entry in chosen.values())
    return [_seconds(audio) for audio in read if len(audio) >= 2 * RATE_HZ]


def beds(folder, entries):
    kept = [entry for entry in entries if not entry.subclass.startswith("with_")]  # those hold sirens and works
    return [_seconds(audio, STREET_DB - 2) for _, audio in streets(folder, kept)]


def street(beds, passing, length_s, rng):
    """Beds follow each other, and something passes every 6 s."""
    chosen = (beds[index] * to_energy(rng.normal(0, 3)) for index in rng.integers(len(beds), size=length_s // 20))
    energy = np.vstack(list(chosen))[:length_s] + np.median(np.vstack(beds), axis=0) / 4
    for first in rng.integers(length_s - 5, size=length_s // 6):
        sound = passing[rng.integers(len(passing))]
        energy[first : first + len(sound)] += sound * to_energy(rng.normal(STREET_DB, 5))
    return energy


def recur(energy, sounds, rng, every_s=180, above_db=10):
    """Adds them. Returns (sounds, seconds) twice: where each is, and where it is within 10 dB of its top."""
    level = np.median(energy @ A_GAINS) * to_energy(above_db)
    there, clear = np.zeros((2, len(sounds), len(energy)), bool)
    for number, sound in enumerate(sounds):
        for first in rng.integers(len(energy) - len(sound), size=len(energy) // every_s):
            own, part = slice(first, first + len(sound)), rng.random()  # it starts anywhere in a second
            energy[own] += (part * sound + (1 - part) * np.roll(sound, 1, 0)) * level * to_energy(rng.normal(0, 2))
            there[number, own] = True
            clear[number, own] |= sound @ A_GAINS > (sound @ A_GAINS).max() / 10
    return there, clear
