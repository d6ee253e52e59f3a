"""Real clips mixed, as audio, into real backgrounds at any offset."""

from collections import defaultdict

import numpy as np
import soundfile

from ml.acoustics.bands import A_GAINS
from ml.acoustics.spectra import band_energies
from ml.scenes.manifest import read_manifest

RATE_HZ = 48_000
SCENE_S, CLIP_S = 20, 5
STREETS = ("scene", "traffic", "voices", "rain", "water", "birds")


def _read(path, length_s):
    return soundfile.read(path, length_s * RATE_HZ, dtype="float32")[0]


def _level(audio):
    return (band_energies(audio, RATE_HZ) @ A_GAINS).mean()


def plant(folder, split, clips, times=4, above_db=6):
    """(frames, 29) of energy, and the clip, class, start and length in seconds of each planting.

    The classes take turns, with one clip from a recording. Every fifth clip is planted once, and the others `times`.
    """
    rng, entries = np.random.default_rng(0), [entry for entry in read_manifest(folder) if entry.split == split]
    rng.shuffle(entries)
    backgrounds, by_class = [], defaultdict(list)
    for entry in entries:
        wanted = entry.kind != "event" and entry.label in STREETS and len(backgrounds) < 30
        if wanted and len(audio := _read(folder / entry.path, 60)) >= SCENE_S * RATE_HZ:
            backgrounds.append(audio * np.float32(np.sqrt(10**5.5 / _level(audio))))
    for entry in {entry.group: entry for entry in entries if entry.kind == "event"}.values():
        by_class[entry.label].append(entry)
    turns = sorted(((turn, entry) for own in by_class.values() for turn, entry in enumerate(own)), key=lambda x: x[0])
    sounds = ((entry.label, _read(folder / entry.path, CLIP_S)) for _, entry in turns)
    sounds = [next(sound for sound in sounds if len(sound[1]) >= 2 * RATE_HZ) for _ in range(clips)]
    order = rng.permutation(np.repeat(range(clips), [times if clip % 5 else 1 for clip in range(clips)]))
    scenes, planted = [], []
    for number, clip in enumerate(order.tolist()):
        (label, sound), background = sounds[clip], backgrounds[rng.integers(len(backgrounds))]
        scene = background[rng.integers(len(background) - SCENE_S * RATE_HZ + 1) :][: SCENE_S * RATE_HZ].copy()
        first = rng.integers(7 * RATE_HZ, 8 * RATE_HZ)
        under = scene[first : first + len(sound)]
        under += sound * np.float32(np.sqrt(10 ** (above_db / 10) * _level(under) / _level(sound)))
        scenes.append(band_energies(scene, RATE_HZ))
        planted.append((clip, label, number * SCENE_S + first / RATE_HZ, len(sound) / RATE_HZ))
    return np.vstack(scenes), planted
