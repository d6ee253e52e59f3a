"""Where a sound may recur: a map of spectral peaks in 125 ms frames, and a vote of a query's peaks over it.

Music fingerprints hash pairs of peaks. Third octaves have too few places for a pair to be rare, and a sound that starts
within a frame moves its peaks, so single peaks vote here, and `likeness` judges the best candidates on their frames.
"""

from dataclasses import dataclass

import numpy as np
import zstandard
from scipy import ndimage

from ml.acoustics.bands import STANDARD_HZ, a_weights_db, to_db, to_energy

BANDS_HZ = STANDARD_HZ[4:28]  # 50 Hz to 10 kHz
A_GAINS = to_energy(a_weights_db(BANDS_HZ)).astype(np.float32)
RATE = 8  # frames in a second
AROUND_S = 6  # on either side of a sound, which tell its background
BACKGROUND = 0.85  # the quantile of those: high, so that a restless background is not taken for the sound
PEAK_DB, ABOVE_DB = 0.4, 3  # over the cells around it, and over the background
VOTERS = 50  # the most peaks of a query, and as many hollows; their sum must fit a byte
FAINT = 0.15  # of the strength of its clearest: such a voter only adds chance
MIN_VOTES = 0.25  # of the voters


def smoothed(energy: np.ndarray, delay: float = 0) -> np.ndarray:
    """(..., frames, bands), blurred in time so that it hardly matters where in a frame a sound began."""
    kernel = np.exp(-0.5 * ((np.arange(-2, 3) + delay) / 0.55) ** 2)
    return ndimage.correlate1d(energy, kernel / kernel.sum(), axis=-2, mode="nearest")


def detail(levels_db: np.ndarray) -> np.ndarray:
    """What neither a steady spectrum nor a broad swell explains."""
    across = levels_db - ndimage.uniform_filter1d(levels_db, 3, axis=-1, mode="nearest")
    return across - ndimage.uniform_filter1d(across, 7, axis=-2, mode="nearest")


def evened(relief_db: np.ndarray, least: float) -> np.ndarray:
    """Scaled to the cells around, so that one knock does not outweigh all the rest."""
    return relief_db / np.sqrt(ndimage.uniform_filter(relief_db**2, (9, 3), axes=(-2, -1)) + least)


def _relief(levels_db: np.ndarray) -> np.ndarray:
    return detail(levels_db) + 0.3 * (levels_db - ndimage.uniform_filter(levels_db, (5, 3), mode="nearest"))


def filled(energy: np.ndarray) -> np.ndarray:
    """Gaps and missing bands at 0 dB, where nothing stands out."""
    return np.fmax(energy, np.float32(1))


def fingerprint(energy: np.ndarray) -> bytes:
    """The peaks of whole seconds of frames, (frames, bands), as a bit for each cell."""
    levels_db = to_db(smoothed(filled(energy)))
    seconds_db = to_db(filled(energy).reshape(-1, RATE, len(BANDS_HZ)).mean(axis=1))
    background_db = ndimage.percentile_filter(seconds_db, 30, (17, 1), mode="nearest").repeat(RATE, axis=0)
    peaks = (_relief(levels_db) > PEAK_DB) & (levels_db > background_db + ABOVE_DB) & ~np.isnan(energy)
    return zstandard.compress(np.packbits(peaks.T).tobytes(), 1)


def background(energy: np.ndarray) -> np.ndarray:
    """(..., 1, bands), from the measured frames around a sound. The quieter side counts, since the sound may go on."""
    sides = np.sort([energy[..., : AROUND_S * RATE, :], energy[..., -AROUND_S * RATE :, :]], axis=-2)  # NaN last
    ranks = (np.isfinite(sides).sum(axis=-2, keepdims=True) * BACKGROUND).astype(int)
    return filled(np.fmin.reduce(np.take_along_axis(sides, ranks, axis=-2)))


def _strongest(strength: np.ndarray) -> list[tuple[int, int]]:
    cells = [divmod(cell, len(BANDS_HZ)) for cell in np.argsort(-strength, axis=None)[:VOTERS].tolist()]
    return [cell for cell in cells if strength[cell] > max(FAINT * strength[cells[4]], 0)]


@dataclass(frozen=True)
class Query:
    """A sound to look for."""

    energy: np.ndarray  # (frames, bands), with `AROUND_S` on either side
    peaks: list[tuple[int, int]]  # frame and band
    hollows: list[tuple[int, int]]

    @classmethod
    def of(cls, energy: np.ndarray) -> "Query":
        smooth, own = smoothed(filled(energy)), slice(AROUND_S * RATE, -AROUND_S * RATE)
        sound = (smooth - background(energy)).clip(0)[own]
        # The loudest part is what was meant. Else a few chirps are outvoted by the street around them.
        loudness = ndimage.maximum_filter(sound * A_GAINS, (5, 3)) ** 0.45
        strength = evened(_relief(to_db(smooth)), 0.1)[own] * (sound / smooth[own]) ** 2 * loudness
        return cls(energy, _strongest(strength), _strongest(-strength))

    @property
    def frames(self) -> int:
        return len(self.energy) - 2 * AROUND_S * RATE

    def candidates(self, fingerprint: bytes | memoryview, starts: int) -> tuple[np.ndarray, np.ndarray]:
        """Among a fingerprint's first `starts` frames, those where it may start, with their votes."""
        peaks = np.unpackbits(np.frombuffer(zstandard.decompress(fingerprint), np.uint8)).view(np.int8)
        rows, votes = list(peaks.reshape(len(BANDS_HZ), -1)), np.zeros(starts, np.int8)
        for frame, band in self.peaks:
            votes += rows[band][frame : frame + starts]
        for frame, band in self.hollows:
            votes -= rows[band][frame : frame + starts]
        frames = np.flatnonzero(votes > MIN_VOTES * len(self.peaks))
        return frames, votes[frames]
