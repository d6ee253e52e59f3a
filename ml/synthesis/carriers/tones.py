"""Sirens, horns, bells and music: sinusoids at the frequencies where the second has its energy."""

import numpy as np

from ml.synthesis.carriers.signals import (
    CENTRES_HZ,
    FADE_S,
    MAX_GRAIN_S,
    RATE_HZ,
    Cue,
    noise,
    place,
    silence,
    steady,
    swell,
    times,
    tone,
)

PENTATONIC = np.array([0, 3, 5, 7, 10])


def siren(cue: Cue) -> np.ndarray:
    """A wail that follows the measured pitch, or a yelp where one second spreads over much of its range."""
    t, inside = times(1 + FADE_S), (CENTRES_HZ > 450) & (CENTRES_HZ < 1700)
    weights = (cue.filled[:, inside] / cue.filled[:, inside].max(axis=1, keepdims=True)) ** 2
    before, now, after = weights @ np.log2(CENTRES_HZ[inside]) / weights.sum(axis=1)
    low_hz, high_hz = cue.range_hz(500, 1600, 3)
    if high_hz / low_hz > 1.8 and abs(after - before) < 0.15:
        octaves = now + 0.6 * (np.sqrt(np.abs(t * 3 % 1 * 2 - 1)) - 0.66)
    else:
        octaves = np.polyval(np.polyfit([0, 0.5, 1], [(before + now) / 2, now, (now + after) / 2], 2), t)
        octaves += 0.12 * np.sin(2 * np.pi * (cue.time_s % 4 + t) / 4)
    # The strongest partial may be the second, so the odd ones are there to be raised.
    return steady(tone(2**octaves / 2, [0.1, 1, *(0.3 / np.arange(1, 19) * np.resize([0.25, 1], 18))]))


def horn(cue: Cue) -> np.ndarray:
    """Two reeds, a third apart."""
    length, pitch_hz = round((1 + FADE_S) * RATE_HZ), round(cue.rng(16).uniform(340, 440))
    reeds = np.add(
        *(tone(np.full(length, hz, np.float32), np.arange(1, 30) ** -0.7) for hz in (pitch_hz, round(pitch_hz * 1.22)))
    )
    held = cue.levels_db[1] - cue.levels_db[[0, 2]].max() < 8
    return (
        steady(steady(reeds)) if held else np.append(silence(0.2), reeds[: length // 2] * swell(length // 2, 0.04, 0.1))
    )


def bell(cue: Cue) -> np.ndarray:
    """An inharmonic partial in each strong band, struck unless the sound is dying away."""
    rng, own, t = cue.rng(), cue.rng(600), times(MAX_GRAIN_S)
    partials_hz = np.rint(CENTRES_HZ * 2 ** own.uniform(-0.12, 0.12, len(CENTRES_HZ)))
    energy = cue.spectra[1] * ((CENTRES_HZ > 150) & (CENTRES_HZ < 7000))
    struck = cue.levels_db[1] > cue.levels_db[0] - 2
    t = t if struck else t[: round((1 + FADE_S) * RATE_HZ)]
    ring = np.zeros_like(t)
    for hz in partials_hz[energy > energy.max() / 1000].tolist():
        ring += np.sin(np.float32(2 * np.pi * hz) * t) * np.exp(-t * np.float32((0.9 + hz / 1200) * struck))
    if not struck:
        return steady(steady(ring)) * 0.3
    ring += noise(rng, len(t)) * np.exp(-t * 120)
    return np.append(silence(0.08), (ring * swell(len(t), 0.001, 0.4))[: -round(0.08 * RATE_HZ)])


def music(cue: Cue) -> np.ndarray:
    """Plucked notes of one scale, on a beat. No tune is played back."""
    rng, root_hz, grain, t = cue.rng(), 55 * 2 ** (cue.rng(120).integers(12) / 12), silence(1.7), times(0.7)
    for onset_s in (0, 0.25, 0.5, 0.75):
        for octave in (0, 2, 3) if onset_s in (0, 0.5) else (2,):
            pitch_hz = root_hz * 2 ** (octave + rng.choice(PENTATONIC) / 12)
            note = tone(np.full(len(t), pitch_hz, np.float32), 1 / np.arange(1, 14) ** 1.2)
            place(grain, note * np.exp(-4 * t) * swell(len(t), 0.01, 0.3), onset_s)
        place(grain, noise(rng, len(t)) * np.exp(-45 * t) * 0.4, onset_s)
    return grain
