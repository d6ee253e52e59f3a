"""Engines, tyres and tools."""

import numpy as np

from ml.acoustics.bands import A_GAINS, BANDWIDTHS_HZ
from ml.synthesis.carriers.signals import (
    CENTRES_HZ,
    FADE_S,
    RATE_HZ,
    Cue,
    convolve,
    curve,
    noise,
    place,
    silence,
    steady,
    times,
    tone,
)

_T = times(1 + FADE_S)


def hiss(cue: Cue) -> np.ndarray:
    return noise(cue.rng(), RATE_HZ)


def unnamed(cue: Cue) -> np.ndarray:
    """Noise with its hums, and knocks at chance times in a second that had some, or that leaps above the last."""
    rng, grain = cue.rng(), hiss(cue)
    before, now, _ = cue.filled @ A_GAINS
    # A band that stands above both its neighbours in all three seconds holds the note of a fan or a transformer.
    prominence = (cue.filled[:, 1:-1] / np.sqrt(cue.filled[:, :-2] * cue.filled[:, 2:])).min(axis=0)
    for band in np.flatnonzero((prominence > 1.5) & (CENTRES_HZ[1:-1] > 45)):
        note_hz = round(CENTRES_HZ[band + 1])
        strength = np.sqrt(4 * min(prominence[band] - 1, 100) * BANDWIDTHS_HZ[band + 1] / RATE_HZ)
        grain += np.float32(strength) * np.sin(np.float32(2 * np.pi * note_hz) * _T[:RATE_HZ])
    if ratio := cue.knock or (min(now / before, 1e4) if now > 4 * before else 0):
        knocks = silence(1)
        for onset_s in rng.uniform(0.1, 0.35) + np.arange(rng.integers(1, 3)) * rng.uniform(0.35, 0.45):
            place(knocks, _knock(rng, rng.uniform(0.015, 0.06)), onset_s)
        grain += knocks * np.float32(np.sqrt(ratio * RATE_HZ) / np.linalg.norm(knocks))
    return grain


def traffic(cue: Cue) -> np.ndarray:
    """Tyre noise, over an engine whose firing note is the strongest low band."""
    return _motor(cue, round(cue.peak_hz(31.5, 100)), 14, 5.0)


def aircraft(cue: Cue) -> np.ndarray:
    """Rotor or propeller blades chop the noise."""
    blades_hz = int(cue.rng(60).integers(12, 28))
    return _motor(cue, 4 * blades_hz, 24, 4.0) * (1 + 0.5 * np.sin(np.float32(2 * np.pi * blades_hz) * _T))


def rail(cue: Cue) -> np.ndarray:
    """Rolling noise, the motors' whine, and wheels on a joint."""
    rng, grain = cue.rng(), _motor(cue, round(cue.peak_hz(200, 800)), 4, 0.5)
    for onset_s in rng.uniform(0.1, 0.7) + np.array([0, 0.14]):
        place(grain, _knock(rng, 0.02) * 1.5, onset_s)
    return grain


def construction(cue: Cue) -> np.ndarray:
    """A drill where the high bands lead, and otherwise a jackhammer."""
    rng, own = cue.rng(), cue.rng(30)
    if cue.peak_hz(200, 10_000) > 3500:
        speed_hz = own.uniform(180, 330) * curve([1, *(1 + rng.normal(0, 0.015, 5)), 1], len(_T))
        return steady(tone(speed_hz, own.uniform(0.1, 1, 60) ** 2) * 0.8 + noise(rng, len(_T)))
    rate_hz, ring = int(own.integers(11, 24)), _knock(own, 0.05)
    blows = np.exp(-(_T * rate_hz % 1) / np.float32(rate_hz * 0.014))
    strikes = np.diff(blows, prepend=0) > 0.5
    return steady(noise(rng, len(_T)) * (blows + 0.2) + 0.25 * convolve(strikes.astype(np.float32), ring))


def rain(cue: Cue) -> np.ndarray:
    rng = cue.rng()
    drops = silence(1)
    drops[rng.integers(RATE_HZ, size=250)] = rng.lognormal(0, 0.7, 250)
    return noise(rng, RATE_HZ) + convolve(drops, _knock(rng, 0.0006))


def _motor(cue: Cue, firing_hz: int, harmonics: int, strength: float) -> np.ndarray:
    """A whole number of cycles in each second keeps the note in phase from one grain to the next."""
    amplitudes = cue.rng(20).uniform(0.3, 1, harmonics) / np.arange(1, harmonics + 1)
    note = tone(np.full(len(_T), firing_hz, np.float32), amplitudes) * np.float32(
        strength * (firing_hz / RATE_HZ) ** 0.5 / 2
    )
    return steady(noise(cue.rng(), len(_T))) + steady(steady(note))


def _knock(rng: np.random.Generator, decay_s: float) -> np.ndarray:
    t = times(5 * decay_s)
    return noise(rng, len(t)) * np.exp(-t / np.float32(decay_s))
