"""Real clips mixed, as audio, into real backgrounds at any offset."""

from collections import Counter
from typing import NamedTuple

import numpy as np
import soundfile

from ml.acoustics.bands import A_GAINS, STANDARD_HZ
from ml.acoustics.spectra import band_energies
from ml.discovery.fingerprints import AROUND_S, BANDS_HZ, RATE, fingerprint

RATE_HZ = 48_000
SCENE_S, CLIP_S = 20, 5
STREETS = ("scene", "traffic", "voices", "rain", "water", "birds")
AROUND, HOUR = AROUND_S * RATE, 3600 * RATE  # in frames


class Clip(NamedTuple):
    group: str  # its recording, or its speaker
    audio: np.ndarray


class Planting(NamedTuple):
    clip: int
    start_s: float
    length_s: float
    under: str  # the group of its background

    @property
    def frames(self):
        """The whole seconds that hold it."""
        return int(self.start_s) * RATE, int(np.ceil(self.start_s + self.length_s)) * RATE


def level(audio):
    return (band_energies(audio, RATE_HZ) @ A_GAINS).mean()


def _clips(folder, entries, least_s, most_s):
    for entry in entries:
        audio = soundfile.read(folder / entry.path, most_s * RATE_HZ, dtype="float32")[0]
        if len(audio) >= least_s * RATE_HZ:
            yield Clip(entry.group, audio)


def streets(folder, entries):
    return list(_clips(folder, [e for e in entries if e.kind != "event" and e.label in STREETS], SCENE_S, 60))


def sounds(folder, entries, per_group=1):
    """The classes take turns."""
    groups, turns, ranked = Counter(), Counter(), []
    for entry in entries:
        groups[entry.group] += entry.kind == "event"
        if entry.kind == "event" and groups[entry.group] <= per_group:
            turns[entry.label] += 1
            ranked.append((turns[entry.label], len(ranked), entry))
    return _clips(folder, [entry for *_, entry in sorted(ranked)], 2, CLIP_S)


def plant(backgrounds, clips, times, rng, vary=lambda audio: (audio, 6), taper=0.2):
    """(frames, bands) of energy, and the plantings, a scene each. `vary` gives a sound and its dB(A) over the rest."""
    gains = [np.float32(np.sqrt(10**5.5 / level(audio))) for _, audio in backgrounds]
    scenes, planted = [], []
    for number, clip in enumerate(rng.permutation(np.repeat(range(len(clips)), times)).tolist()):
        (sound, above_db), chosen = vary(clips[clip].audio), rng.integers(len(backgrounds))
        group, background = backgrounds[chosen]
        scene = background[rng.integers(len(background) - SCENE_S * RATE_HZ + 1) :][: SCENE_S * RATE_HZ] * gains[chosen]
        first = rng.integers(7 * RATE_HZ, 8 * RATE_HZ)
        under = scene[first : first + len(sound)]
        under += sound * np.float32(np.sqrt(10 ** (above_db / 10) * level(under) / level(sound)))
        scenes.append(band_energies(scene, RATE_HZ, taper=taper))
        planted.append(Planting(clip, number * SCENE_S + first / RATE_HZ, len(sound) / RATE_HZ, group))
    return np.vstack(scenes)[:, np.isin(STANDARD_HZ, BANDS_HZ)], planted


class Indexed:
    """Frames in memory, as `search` takes them."""

    def __init__(self, energy):
        self.energy = np.pad(energy, ((AROUND, 2 * HOUR), (0, 0)), constant_values=np.nan)
        firsts = range(0, len(energy), HOUR)
        self.hours = [(first, HOUR, fingerprint(self.energy[AROUND + first :][: HOUR + 10 * RATE])) for first in firsts]

    def read(self, frames, count):
        return np.stack([self.energy[frame : frame + count + 2 * AROUND] for frame in frames])
