"""A scenario as sound: each clip's waveform, brought to the band energies that `mixing` gives it."""

import numpy as np
from scipy.signal import resample_poly

from ml.scenes.corpus import SPEEDS, Clip, Corpus
from ml.scenes.mixing import BANDS, positions, tracks
from ml.scenes.scenario import Scenario, Sound
from ml.synthesis.carriers.signals import RATE_HZ, noise
from ml.synthesis.shaping import HOP, shape


def mix_audio(scenario: Scenario, corpus: Corpus) -> np.ndarray:
    """Samples at `RATE_HZ`, in units of 20 µPa."""
    rng, frames = np.random.default_rng(scenario.seed), scenario.duration_s * 8
    audio = np.zeros(frames * HOP, np.float32)
    for _, first, energy, played in tracks(scenario, corpus):
        start, end = max(first, 0), min(first + len(energy), frames)
        if start >= end:
            continue
        # Faint noise gives the reverberation, and the bands that the recording lacks, something to be made of.
        sound = noise(rng, len(energy) * HOP) * np.float32(1e-3)
        if played:
            recorded = _waveform(*played)
            sound[: len(recorded)] += recorded / max(recorded.std(), 1e-9)
        part = slice(start - first, end - first)
        flat = np.ones((end - start, 1, BANDS), np.float32)
        audio[start * HOP : end * HOP] += shape(
            sound.reshape(-1, HOP)[part].ravel(), energy[part].astype(np.float32), flat
        )
    return audio


def _waveform(sound: Sound, clip: Clip) -> np.ndarray:
    audio, rate_hz = clip.audio()
    frames = len(clip.energies[sound.speed % len(clip.energies)])
    audio = resample_poly(audio, RATE_HZ // 320, round(rate_hz * SPEEDS[sound.speed % len(clip.energies)] / 320))
    return np.resize(audio, (frames, HOP))[positions(sound, frames)].ravel()
