"""Third-octave bands (IEC 61260-1, base ten), their weighting, and decibel arithmetic."""

import math
from collections.abc import Iterable
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ml.errors import InputError
from ml.errors import gettext_noop as _

Bands = tuple[float, ...]

_DECADE = (1, 1.25, 1.6, 2, 2.5, 3.15, 4, 5, 6.3, 8)
# Indexed by band number: band n is centred on 10^(n/10) Hz. From 1 Hz to 40 kHz.
NOMINAL_HZ: Bands = tuple(round(_DECADE[n % 10] * 10.0 ** (n // 10), 2) for n in range(47))
STANDARD_HZ: Bands = NOMINAL_HZ[13:42]  # 20 Hz to 12.5 kHz
HALF_BAND = 10 ** (1 / 20)

# ISO 226:2003, table 1, for the standard bands.
HEARING_THRESHOLD_DB = np.array([
    78.5, 68.7, 59.5, 51.1, 44.0, 37.5, 31.5, 26.5, 22.1, 17.9, 14.4, 11.4, 8.6, 6.2, 4.4,
    3.0, 2.2, 2.4, 3.5, 1.7, -1.3, -4.2, -6.0, -5.4, -1.5, 6.0, 12.6, 13.9, 12.3,
])  # fmt: skip


def band_number(centre_hz: float) -> int:
    """The number of the band with this nominal or exact centre."""
    if 0.9 < centre_hz < 42_000:
        position = 10 * math.log10(centre_hz)
        if abs(position - round(position)) < 0.15:
            return round(position)
    raise InputError(f"{centre_hz:g} Hz is not the centre of a third-octave band from 1 Hz to 40 kHz.")


def nominal_bands(centres_hz: Iterable[float]) -> Bands:
    bands_hz = tuple(NOMINAL_HZ[band_number(centre)] for centre in centres_hz)
    if not bands_hz:
        raise InputError("There must be at least one band.")
    if len(set(bands_hz)) < len(bands_hz):
        twice = next(band for band in bands_hz if bands_hz.count(band) > 1)
        raise InputError(_("The %(band)s Hz band is named twice."), band=f"{twice:g}")
    return bands_hz


def exact_centres_hz(bands_hz: Bands) -> np.ndarray:
    return 10 ** (np.array([band_number(band) for band in bands_hz]) / 10)


@lru_cache(maxsize=256)
def a_weights_db(bands_hz: Bands) -> np.ndarray:
    """The A-weighting of each band, rounded as in the table of IEC 61672-1."""
    f2 = exact_centres_hz(bands_hz) ** 2
    poles = (f2 + 20.598997**2) * np.sqrt((f2 + 107.65265**2) * (f2 + 737.86223**2)) * (f2 + 12194.217**2)
    return np.round(20 * np.log10(12194.217**2 * f2**2 / poles) + 1.9997, 1)


@lru_cache(maxsize=256)
def c_weights_db(bands_hz: Bands) -> np.ndarray:
    f2 = exact_centres_hz(bands_hz) ** 2
    return np.round(20 * np.log10(12194.217**2 * f2 / ((f2 + 20.598997**2) * (f2 + 12194.217**2))) + 0.0619, 1)


def to_energy(level_db: ArrayLike) -> np.ndarray:
    return np.exp(np.multiply(level_db, math.log(10) / 10))


def to_db(energy: ArrayLike) -> np.ndarray:
    """Levels in dB, with no energy at all read as -300 dB."""
    return 10 * np.log10(np.maximum(energy, 1e-30))


A_GAINS = to_energy(a_weights_db(STANDARD_HZ)).astype(np.float32)
OCTAVES = np.log2(exact_centres_hz(STANDARD_HZ) / 1000).astype(np.float32)  # from 1 kHz
BANDWIDTHS_HZ = (exact_centres_hz(STANDARD_HZ) * (HALF_BAND - 1 / HALF_BAND)).astype(np.float32)
# Independent values in 125 ms of noise; the relative variance of a frame's energy is the inverse.
FRAME_FREEDOM = np.maximum(BANDWIDTHS_HZ * 0.125, 1.2).astype(np.float32)
