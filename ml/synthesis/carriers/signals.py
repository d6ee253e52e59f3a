"""What the source models are built from."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from ml.acoustics.bands import A_GAINS, OCTAVES

RATE_HZ = 32_000
CENTRES_HZ = 1000 * 2.0**OCTAVES
FADE_S = 0.1  # by which a steady sound's grains overlap
MAX_GRAIN_S = 2.5


@dataclass(frozen=True)
class Cue:
    """All that a source model knows when it makes the sound that starts in one second: nothing finer than seconds."""

    key: tuple[int, ...]  # of the place and the source
    time_s: int
    spectra: np.ndarray  # (3, 29): the source's energy in the second before, this one and the next
    knock: float = 0  # how many times more of its energy came in knocks than steadily

    def rng(self, lasting_s: int = 1) -> np.random.Generator:
        """Gives the same numbers for `lasting_s` seconds on end."""
        return np.random.default_rng([*self.key, lasting_s, self.time_s // lasting_s % 2**32])

    @property
    def filled(self) -> np.ndarray:
        """The spectra, with this second's in place of a neighbour in which the source has nothing."""
        return np.where(self.spectra.any(axis=1, keepdims=True), self.spectra, self.spectra[1]) + 1e-30

    @property
    def levels_db(self) -> np.ndarray:
        return 10 * np.log10(self.spectra @ A_GAINS + 1e-30)

    def peak_hz(self, low_hz: float, high_hz: float) -> float:
        """The centre of the strongest band in this range, over the three seconds."""
        inside = (low_hz * 0.95 <= CENTRES_HZ) & (high_hz * 1.05 >= CENTRES_HZ)
        return float(CENTRES_HZ[inside][self.spectra.sum(axis=0)[inside].argmax()])

    def range_hz(self, low_hz: float, high_hz: float, within_db: float) -> tuple[float, float]:
        """The outer edges of the bands that come near the strongest, in this second."""
        energy = self.spectra[1] * ((low_hz * 0.95 <= CENTRES_HZ) & (high_hz * 1.05 >= CENTRES_HZ))
        strong = CENTRES_HZ[energy >= energy.max() * 10 ** (-within_db / 10)].clip(low_hz, high_hz)
        return float(strong[0] / 1.1), float(strong[-1] * 1.1)


def times(duration_s: float) -> np.ndarray:
    return np.arange(round(duration_s * RATE_HZ), dtype=np.float32) / RATE_HZ


def noise(rng: np.random.Generator, length: int) -> np.ndarray:
    return rng.standard_normal(length, dtype=np.float32)


def curve(values: np.ndarray | list[float], length: int) -> np.ndarray:
    """A line through evenly spaced values."""
    return np.interp(np.linspace(0, len(values) - 1, length), np.arange(len(values)), values).astype(np.float32)


def cycles(frequency_hz: np.ndarray) -> np.ndarray:
    """The phase of a tone, from 0 to 1."""
    turns = np.cumsum(frequency_hz, dtype=float) / RATE_HZ
    return (turns - np.floor(turns)).astype(np.float32)


def tone(frequency_hz: np.ndarray, amplitudes: np.ndarray | list[float]) -> np.ndarray:
    """A harmonic tone with a changing fundamental, read from a table of one period."""
    kept = np.asarray(amplitudes)[: max(int(RATE_HZ * 0.47 / frequency_hz.max()), 1)]
    # Schroeder's phases, so that the harmonics do not line up into clicks.
    phases = np.exp(1j * np.pi * np.arange(len(kept)) ** 2 / len(kept))
    table = fft.irfft(np.append(0, kept * phases), 8192).astype(np.float32)
    return (table / table.std())[(cycles(frequency_hz) * 8191.99).astype(np.int32)]


def swell(length: int, attack: float = 0.2, release: float = 0.3) -> np.ndarray:
    """An envelope whose rise and fall take these parts of its length."""
    position = np.linspace(0, 1, length, dtype=np.float32)
    return np.sin(np.float32(np.pi / 2) * np.minimum(np.minimum(position / attack, (1 - position) / release), 1)) ** 2


def steady(sound: np.ndarray) -> np.ndarray:
    """Fade a grain of 1 s and `FADE_S`, so that it joins its neighbours at constant power."""
    return sound * np.sqrt(swell(len(sound), FADE_S / (1 + FADE_S), FADE_S / (1 + FADE_S)))


def place(grain: np.ndarray, sound: np.ndarray, onset_s: float) -> None:
    """Add a sound into a grain, as far as it fits."""
    part = grain[round(onset_s * RATE_HZ) :][: len(sound)]
    part += sound[: len(part)]


def silence(duration_s: float) -> np.ndarray:
    return np.zeros(round(duration_s * RATE_HZ), np.float32)


def convolve(sound: np.ndarray, response: np.ndarray) -> np.ndarray:
    size = fft.next_fast_len(len(sound) + len(response), real=True)
    return fft.irfft(fft.rfft(sound, size) * fft.rfft(response, size), size)[: len(sound)]


def colour(sound: np.ndarray, gains_db: dict[float, float]) -> np.ndarray:
    """Filter by a curve through (frequency, gain) points."""
    size = fft.next_fast_len(len(sound), real=True)
    octaves = np.log2(np.maximum(fft.rfftfreq(size, 1 / RATE_HZ), 1))
    gains = 10 ** (np.interp(octaves, np.log2(list(gains_db)), list(gains_db.values())).astype(np.float32) / 20)
    return fft.irfft(fft.rfft(sound, size) * gains, size)[: len(sound)]
