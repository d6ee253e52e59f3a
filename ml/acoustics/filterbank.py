"""Audio to 125 ms third-octave levels, through Butterworth filters as in a sound level meter."""

import numpy as np
from scipy import signal

from ml.acoustics.bands import HALF_BAND, STANDARD_HZ, exact_centres_hz, to_db
from ml.acoustics.frames import MIN_DB
from ml.errors import InputError

PERIOD_S = 0.125
ORDER = 4


class FilterBank:
    """Takes audio in pieces of any length. Each octave down runs at half the sample rate."""

    def __init__(self, rate_hz: int, full_scale_db: float) -> None:
        """`full_scale_db` is the level of a signal whose root mean square is 1."""
        centres_hz = exact_centres_hz(STANDARD_HZ)
        centres_hz = centres_hz[centres_hz * HALF_BAND < rate_hz * 0.49]
        if not len(centres_hz):
            raise InputError(f"A sample rate of {rate_hz} Hz holds no band.")
        self.bands_hz = STANDARD_HZ[: len(centres_hz)]
        self.full_scale_db = full_scale_db
        # A band moves to a lower rate while it stays under a quarter of it, clear of the anti-alias filter.
        halvings = np.log2(rate_hz / 4 / (centres_hz * HALF_BAND)).clip(0, 6).astype(int)
        self._stages = [
            _Stage(rate_hz, halving, centres_hz[halvings == halving]) for halving in range(halvings.max() + 1)
        ]

    def feed(self, audio: np.ndarray) -> np.ndarray:
        """(frames, bands) in dB: the frames that this audio completes."""
        for stage in self._stages:
            audio = stage.feed(audio)
        count = min(len(stage.ready) for stage in self._stages)
        energies = np.hstack([stage.take(count) for stage in reversed(self._stages)])
        return np.maximum(to_db(energies) + self.full_scale_db, MIN_DB)


class _Stage:
    def __init__(self, rate_hz: int, halvings: int, centres_hz: np.ndarray) -> None:
        self.frame_samples = rate_hz * PERIOD_S / 2**halvings
        edges = [np.array([centre / HALF_BAND, centre * HALF_BAND]) for centre in centres_hz]
        self.filters = [
            signal.butter(ORDER, band, "bandpass", fs=rate_hz / 2**halvings, output="sos") for band in edges
        ]
        self.filters.append(signal.ellip(7, 0.002, 90, 0.27, output="sos"))
        self.states = [np.zeros((len(sos), 2)) for sos in self.filters]
        self.samples = self.frames = 0
        self.unfinished = np.zeros((len(edges), 0))
        self.ready = np.zeros((0, len(edges)))

    def feed(self, audio: np.ndarray) -> np.ndarray:
        """Measure this stage's bands, and return the audio for the next."""
        if not len(audio):
            return audio
        outputs = np.empty((len(self.filters), len(audio)))
        audio = audio + 1e-20  # keeps silence from decaying into denormal numbers, which are slow
        for index, sos in enumerate(self.filters):
            outputs[index], self.states[index] = signal.sosfilt(sos, audio, zi=self.states[index])
        halved = outputs[-1, self.samples % 2 :: 2]
        self.samples += len(audio)
        squares = np.hstack([self.unfinished, np.square(outputs[:-1])])
        finished = int(self.samples / self.frame_samples)
        bounds = np.ceil(np.arange(self.frames, finished + 1) * self.frame_samples).astype(int)
        bounds -= bounds[0]
        if finished > self.frames:
            means = np.add.reduceat(squares[:, : bounds[-1]], bounds[:-1], axis=1) / np.diff(bounds)
            self.ready = np.vstack([self.ready, means.T])
        self.frames, self.unfinished = finished, squares[:, bounds[-1] :]
        return halved

    def take(self, count: int) -> np.ndarray:
        taken, self.ready = self.ready[:count], self.ready[count:]
        return taken
