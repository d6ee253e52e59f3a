"""Band energies by FFT: quick, and the way that many network sensors measure."""

from functools import lru_cache

import numpy as np
from scipy import fft

from ml.acoustics.bands import HALF_BAND, STANDARD_HZ, exact_centres_hz


@lru_cache(maxsize=32)
def band_matrix(size: int, rate_hz: float) -> np.ndarray:
    """(bins, 29): the part of each FFT bin that lies in each standard band."""
    step_hz = rate_hz / size
    bins_hz = np.arange(size // 2 + 1)[:, None] * step_hz
    centres_hz = exact_centres_hz(STANDARD_HZ)
    upper = np.minimum(bins_hz + step_hz / 2, centres_hz * HALF_BAND)
    lower = np.maximum(bins_hz - step_hz / 2, centres_hz / HALF_BAND)
    return (np.maximum(upper - lower, 0) / step_hz).astype(np.float32)


def band_energies(audio: np.ndarray, rate_hz: float, *, period_s: float = 0.125, taper: float = 0.2) -> np.ndarray:
    """(frames, 29): the mean square of each band in each whole frame of `audio`.

    `taper` is the part of the frame under a cosine slope: 0 is a rectangular window, 1 is Hann's.
    """
    size = round(rate_hz * period_s)
    edge = np.minimum(np.arange(size) + 0.5, np.arange(size, 0, -1) - 0.5) / size
    window = np.sin(np.pi * np.minimum(edge / max(taper, 1e-9), 0.5)).astype(np.float32) ** 2
    frames = audio[: len(audio) // size * size].reshape(-1, size).astype(np.float32, copy=False)
    spectrum = fft.rfft(frames * window)
    power = spectrum.real**2 + spectrum.imag**2
    return power @ band_matrix(size, rate_hz) * np.float32(2 / size / np.sum(window**2))
