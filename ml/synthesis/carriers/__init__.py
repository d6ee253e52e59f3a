"""Source models: sound with the fine structure of a source, which the measured levels then shape."""

from collections.abc import Callable
from functools import cache

import numpy as np

from ml.sources import STEMS
from ml.synthesis.carriers import animals, machines, tones, voices
from ml.synthesis.carriers.signals import RATE_HZ, Cue, convolve, noise, place, times

LEAD_S = 4  # of cues before the first second, whose sounds ring on into it
MODELS: dict[str, Callable[[Cue], np.ndarray]] = {
    "traffic": machines.traffic,
    "voices": voices.voices,
    "birds": animals.birds,
    "construction": machines.construction,
    "siren": tones.siren,
    "horn": tones.horn,
    "rail": machines.rail,
    "aircraft": machines.aircraft,
    "music": tones.music,
    "dog": animals.dog,
    "bell": tones.bell,
    "rain": machines.rain,
    "wind": machines.hiss,
    "other": machines.unnamed,
}
# How loud the street's echo is, for the sources that start and stop.
ECHOES = {"voices": 0.35, "birds": 0.2, "dog": 0.35, "horn": 0.3, "siren": 0.5, "music": 0.3}
SUSTAINED = ("horn", "siren", "music", "bell")
# Noise under a tonal source, so that the bands between its partials have something to raise.
BREATHS = dict.fromkeys(("voices", "birds", "dog"), 0.004) | dict.fromkeys(SUSTAINED, 0.02)


def bed(source: str, spectra: np.ndarray) -> np.ndarray:
    """The part of a sustained tone's energy that is played as noise, so that no holes open between its partials."""
    padded = np.pad(spectra, ((0, 0), (2, 2)), "edge")
    return np.lib.stride_tricks.sliding_window_view(padded, 5, axis=1).min(axis=2) * np.float32(
        0.2 * (source in SUSTAINED)
    )


def carrier(source: str, spectra: np.ndarray, start_s: int, seed: int, knocks: np.ndarray | None = None) -> np.ndarray:
    """Sound for all but the first `LEAD_S` and the last of `spectra`, (seconds, 29), which begin at `start_s`.

    It depends only on the seed, the time and nearby seconds, so pieces made apart join without a seam.
    """
    sound, key = np.zeros((len(spectra) - 1) * RATE_HZ, np.float32), (seed, STEMS.index(source))
    for second in (np.flatnonzero(spectra[1:-1].any(axis=1)) + 1).tolist():
        cue = Cue(
            key,
            start_s + second,
            spectra[second - 1 : second + 2].astype(float),
            0 if knocks is None else knocks[second],
        )
        place(sound, MODELS[source](cue), second)
        if source in BREATHS:
            place(sound, noise(cue.rng(), RATE_HZ) * np.float32(BREATHS[source]), second)
    if source in ECHOES:
        sound = sound + ECHOES[source] * convolve(sound, _echo())
    return sound[LEAD_S * RATE_HZ :]


@cache
def _echo() -> np.ndarray:
    t = times(0.45)
    response = noise(np.random.default_rng(0), len(t)) * np.exp(-t * 11) * (t > 0.012)
    return response / np.linalg.norm(response)
