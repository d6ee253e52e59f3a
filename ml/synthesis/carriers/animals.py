"""Birds and dogs: short calls, pitched where the second has its energy."""

import numpy as np

from ml.acoustics.bands import A_GAINS
from ml.synthesis.carriers.signals import CENTRES_HZ, RATE_HZ, Cue, curve, noise, place, silence, swell, tone


def birds(cue: Cue) -> np.ndarray:
    rng, grain = cue.rng(), silence(1.6)
    peak_hz = cue.peak_hz(315, 10_000)
    if peak_hz < 700:
        _repeat(grain, rng, _coo(rng, peak_hz), rng.uniform(0.08, 0.2), 3)
    elif peak_hz < 2200:
        _repeat(grain, rng, _cry(cue.rng(6), peak_hz), rng.uniform(0.1, 0.25), int(rng.integers(2, 4)))
    else:
        # Each strong band needs a song that passes through it.
        left = cue.spectra[1] * A_GAINS * (CENTRES_HZ > 1200)
        enough = left.max() / 30
        for voice in range(3):
            if left.max() <= enough:
                break
            band = int(left.argmax())
            _sing(grain, rng, CENTRES_HZ[band], 0.5**voice)
            left[max(band - 1, 0) : band + 2] = 0
    return grain


def dog(cue: Cue) -> np.ndarray:
    rng, own, grain = cue.rng(), cue.rng(8), silence(1.6)
    pitch_hz = np.clip(cue.peak_hz(315, 1600) / own.uniform(1.5, 2.2), 200, 750)
    onset_s = rng.uniform(0.1, 0.25)
    while onset_s < 0.8:
        length = round(rng.uniform(0.13, 0.24) * RATE_HZ)
        contour = curve([0.7, 1.05, 1.1, 1, 0.85, 0.65], length) * (1 + 0.035 * curve(noise(rng, 50), length))
        bark = tone(contour * pitch_hz * rng.uniform(0.95, 1.05), 1 / np.arange(1, 20) ** 1.2) + 0.12 * noise(
            rng, length
        )
        place(grain, bark * swell(length, 0.12, 0.7), onset_s)
        onset_s += rng.uniform(0.3, 0.7)
    return grain


def _repeat(grain: np.ndarray, rng: np.random.Generator, call: np.ndarray, pause_s: float, count: int) -> None:
    onset_s = rng.uniform(0.03, 0.25)
    for _ in range(count):
        if onset_s < 0.9:
            place(grain, call * np.float32(rng.uniform(0.6, 1)), onset_s)
        onset_s += len(call) / RATE_HZ + pause_s * rng.uniform(0.85, 1.15)


def _sing(grain: np.ndarray, rng: np.random.Generator, centre_hz: float, gain: float) -> None:
    """A trill of like notes, a series of chirps, or a warble in which every note differs."""
    style = rng.random()
    if style < 0.25:
        _repeat(
            grain,
            rng,
            gain * _note(rng, centre_hz, rng.uniform(0.03, 0.06)),
            rng.uniform(0.02, 0.05),
            int(rng.integers(6, 14)),
        )
    elif style < 0.55:
        _repeat(
            grain,
            rng,
            gain * _note(rng, centre_hz, rng.uniform(0.07, 0.16)),
            rng.uniform(0.08, 0.25),
            int(rng.integers(2, 6)),
        )
    else:
        onset_s = rng.uniform(0.02, 0.25)
        while onset_s < 0.9:
            note = _note(rng, centre_hz * 2 ** rng.normal(0, 0.15), rng.uniform(0.05, 0.22))
            place(grain, note * np.float32(gain * rng.uniform(0.5, 1)), onset_s)
            onset_s += len(note) / RATE_HZ + rng.uniform(0.02, 0.12)


def _note(rng: np.random.Generator, centre_hz: float, duration_s: float) -> np.ndarray:
    length = round(duration_s * RATE_HZ)
    position = np.linspace(-1, 1, length, dtype=np.float32)
    octaves = rng.normal(-0.05, 0.25) * position + rng.normal(0, 0.22) * (position**2 - 0.3)
    if rng.random() < 0.35:
        octaves += rng.uniform(0.02, 0.08) * np.sin(position * np.pi * duration_s * rng.uniform(30, 110))
    return tone(np.minimum(centre_hz * 2**octaves, 13_000), [1, 0.03, 0.01]) * swell(length, 0.25, 0.4)


def _cry(rng: np.random.Generator, peak_hz: float) -> np.ndarray:
    """A gull's falling cry, or a crow's rough caw."""
    length, roughness = round(rng.uniform(0.2, 0.38) * RATE_HZ), rng.choice([0.006, 0.05])
    contour = curve([0.8, 1.06, 1.05, 1, 0.94, 0.82], length) * (1 + roughness * curve(noise(rng, 70), length))
    return tone(contour * peak_hz / (2 if roughness < 0.01 else 3), [0.5, 1, 0.8, 0.5, 0.3, 0.2, 0.1, 0.05]) * swell(
        length, 0.15, 0.4
    )


def _coo(rng: np.random.Generator, peak_hz: float) -> np.ndarray:
    length = round(rng.uniform(0.22, 0.45) * RATE_HZ)
    return tone(curve([0.88, 1.03, 1.02, 0.95], length) * peak_hz, [1, 0.08, 0.03]) * swell(length, 0.3, 0.4)
