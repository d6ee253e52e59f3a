"""Babble from a source-filter model. Its syllables are drawn by chance, so it says nothing."""

from functools import lru_cache

import numpy as np
from scipy import fft

from ml.synthesis.carriers.signals import CENTRES_HZ, RATE_HZ, Cue, curve, cycles, noise, place, silence

# The first three formants of a man's open vowels, in Hz. With the whole range of vowels, a speech
# recogniser makes up sentences; with these it writes "la la la".
VOWELS = np.array([(700, 1500, 2450), (740, 1150, 2450), (760, 1300, 2500), (660, 1250, 2400)])
NASAL = np.array((250, 1200, 2300))
PITCHES_HZ = (105, 130, 175, 215, 290, 380)  # men, women, children
PHRASES = 40  # for each pitch
FRAME, HOP = 512, 256
PHRASE_FRAMES = 156  # 1.25 s
_HZ = fft.rfftfreq(FRAME, 1 / RATE_HZ).astype(np.float32)
_WINDOW = np.hanning(FRAME + 1)[:-1].astype(np.float32)


def voices(cue: Cue) -> np.ndarray:
    rng, grain = cue.rng(), silence(2.3)
    lead = _pitch_class(cue)
    place(grain, _phrase(lead, int(rng.integers(PHRASES))), 0)
    # One talker's level jumps from second to second, and a crowd's does not.
    for _ in range(3 if np.ptp(cue.levels_db) < 2.5 else 1):
        other = int(np.clip(lead + rng.integers(-2, 3), 0, len(PITCHES_HZ) - 1))
        place(grain, _phrase(other, int(rng.integers(PHRASES))) * np.float32(rng.uniform(0.3, 0.6)), rng.random())
    return grain


def _pitch_class(cue: Cue) -> int:
    """The lowest band with much of the voice's energy holds its fundamental."""
    energy = cue.spectra.sum(axis=0) * ((CENTRES_HZ > 95) & (CENTRES_HZ < 2100))
    lowest_hz = CENTRES_HZ[np.argmax(energy >= energy.max() / 25)]
    return int(np.abs(np.log(np.divide(PITCHES_HZ, lowest_hz * 1.08))).argmin())


@lru_cache(maxsize=len(PITCHES_HZ) * PHRASES)
def _phrase(pitch_class: int, number: int) -> np.ndarray:
    rng, pitch_hz = np.random.default_rng([pitch_class, number]), PITCHES_HZ[pitch_class]
    voicing, hissing, hiss_hz, accents, *formants = _articulate(rng).T
    length = (PHRASE_FRAMES + 1) * HOP
    melody = accents + np.linspace(0.08, -0.08, PHRASE_FRAMES) + rng.normal(0, 0.012, PHRASE_FRAMES)
    phase = cycles(curve(pitch_hz * 2**melody, length))
    # The slope of the air flow through the glottis, which closes sharply once in each period.
    opened = np.minimum(phase / 0.65, 1)
    glottis = (2 * opened - 3 * opened**2) * np.clip((0.68 - phase) / 0.03, 0, 1)
    breath = noise(rng, length)
    source, air = (
        fft.rfft(np.lib.stride_tricks.sliding_window_view(sound, FRAME)[::HOP] * _WINDOW)
        for sound in (glottis + 0.025 * breath * (1.3 - opened), breath)
    )
    size = (pitch_hz / 110) ** 0.25  # higher voices have shorter throats
    tract = np.ones((PHRASE_FRAMES, len(_HZ)), np.complex64)
    for centre_hz, width_hz in zip((*formants, np.full(PHRASE_FRAMES, 3500)), (90, 110, 170, 250), strict=True):
        centre_hz = (centre_hz * size).astype(np.float32)[:, None]
        tract *= centre_hz**2 / (centre_hz**2 - _HZ**2 + 1j * width_hz * _HZ)
    tract *= 1 + (_HZ / 2600 / size) ** 4  # stands for the formants above these four
    hiss = 0.35 / (1 + (hiss_hz[:, None] / (_HZ + 1)) ** 6) / (1 + (_HZ / 9000) ** 4)
    frames = fft.irfft(source * tract * voicing[:, None] + air * hiss * hissing[:, None]).astype(np.float32)
    sound = np.append(frames[:, :HOP], np.zeros(HOP, np.float32))
    sound[HOP:] += frames[:, HOP:].ravel()
    return sound / sound.std()


def _articulate(rng: np.random.Generator) -> np.ndarray:
    """(frames, 7): voicing, hiss, the hiss's lowest frequency, pitch in octaves, and three formants."""
    rows: list[tuple[float, ...]] = []
    while len(rows) < PHRASE_FRAMES - 42:
        vowel, stress, pitch = VOWELS[rng.integers(len(VOWELS))], rng.uniform(0.45, 1), rng.normal(0, 0.13)
        glide, kind = VOWELS[rng.integers(len(VOWELS))], rng.random()
        if kind < 0.2:  # a stop: silence, then a burst
            rows += [(0, 0, 1500, pitch, *glide)] * rng.integers(5, 10) + [
                (0, 1, rng.uniform(900, 3500), pitch, *glide)
            ] * 2
        elif kind < 0.27:  # a fricative
            rows += [(0, rng.uniform(0.3, 1), rng.uniform(2200, 5000), pitch, *glide)] * rng.integers(8, 14)
        else:
            rows += [(0.3 * stress, 0, 3000, pitch, *NASAL)] * rng.integers(6, 10)
        count, bend = rng.integers(10, 24), rng.normal(0, 0.15)
        for part in np.linspace(0, 1, count):
            rows.append(
                (stress * (1 - 0.5 * part**2), 0, 3000, pitch + bend * part, *(vowel + (glide - vowel) * 0.4 * part))
            )
        if rng.random() < 0.15:
            rows += [(0, 0, *rows[-1][2:])] * rng.integers(8, 20)
    rows = rows[: PHRASE_FRAMES - 4]
    track = np.array([(0, 0, *rows[0][2:])] * 2 + rows + [(0, 0, *rows[-1][2:])] * (PHRASE_FRAMES - len(rows)))
    track = (track[:-2] + track[1:-1] + track[2:]) / 3
    for _ in range(3):  # the tongue and the pitch move more slowly than the loudness
        track[1:-1, 3:] = (track[:-2, 3:] + track[1:-1, 3:] + track[2:, 3:]) / 3
    return track
