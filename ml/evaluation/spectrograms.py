"""Fine spectra of audio, and audio from them."""

from pathlib import Path

import numpy as np
from scipy import fft
from scipy.signal import resample_poly

from ml.acoustics.bands import STANDARD_HZ, to_db
from ml.acoustics.frames import MAX_DB, MIN_DB, US, Frames
from ml.acoustics.spectra import band_energies
from ml.scenes.corpus import read_audio
from ml.synthesis.carriers.signals import RATE_HZ

SIZE, HOP = 1024, 256
BINS = SIZE // 2 + 1
_WINDOW = np.hanning(SIZE + 1)[:-1].astype(np.float32)
LEVEL_DB = 65  # that every clip is given, since none is calibrated


def read_clip(path: Path, longest_s: int) -> np.ndarray:
    """Whole seconds at `RATE_HZ`, in units of 20 µPa. A short clip is repeated to 2 s."""
    audio, rate_hz = read_audio(path)
    audio = resample_poly(audio[: longest_s * rate_hz], RATE_HZ, rate_hz)
    audio = np.resize(audio, max(len(audio) // RATE_HZ, 2) * RATE_HZ)
    return (audio * 10 ** (LEVEL_DB / 20) / max(audio.std(), 1e-9)).astype(np.float32)


def to_frames(audio: np.ndarray) -> Frames:
    return Frames.of(0, US // 8, STANDARD_HZ, "Z", to_db(band_energies(audio, RATE_HZ)).clip(MIN_DB, MAX_DB))


def stft(audio: np.ndarray) -> np.ndarray:
    """(samples / HOP, bins)"""
    padded = np.pad(audio, (SIZE - HOP) // 2)
    return fft.rfft(np.lib.stride_tricks.sliding_window_view(padded, SIZE)[::HOP] * _WINDOW)


def istft(spectrum: np.ndarray) -> np.ndarray:
    quarters = (fft.irfft(spectrum) * (_WINDOW / 1.5)).reshape(len(spectrum), 4, HOP)
    audio = np.zeros((len(spectrum) + 3, HOP), np.float32)
    for index in range(4):
        audio[index : index + len(spectrum)] += quarters[:, index]
    return audio.ravel()[(SIZE - HOP) // 2 : -(SIZE - HOP) // 2]


def griffin_lim(magnitude: np.ndarray, iterations: int = 32) -> np.ndarray:
    spectrum = (magnitude * np.exp(2j * np.pi * np.random.default_rng(0).random(magnitude.shape))).astype(np.complex64)
    for _ in range(iterations):
        spectrum = stft(istft(spectrum))
        spectrum *= magnitude / (np.abs(spectrum) + 1e-12)
    return istft(spectrum)
