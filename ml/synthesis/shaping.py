"""Give a sound the band levels that were measured, and keep its own fine structure."""

from functools import cache

import numpy as np
from scipy import fft

from ml.acoustics.bands import OCTAVES, to_db, to_energy
from ml.acoustics.spectra import band_matrix
from ml.synthesis.carriers.signals import RATE_HZ

HOP = RATE_HZ // 8
SIZE = 2 * HOP  # 4 Hz resolves the low bands, and the gains change too slowly to need a shorter frame
MAX_SLOPE_DB = 4  # across one second
MAX_STEP_DB = 15  # from the last frame of a second to the next second
_WINDOW = np.sin(np.pi * (np.arange(SIZE, dtype=np.float32) + 0.5) / SIZE)


def contour(energy: np.ndarray) -> np.ndarray:
    """(seconds, 29) to (seconds, 8, 29) of about 1, for all but the first and last second.

    A second slopes only where both its neighbours agree, and gently: the timing within it is not known.
    """
    levels_db = to_db(energy)
    rise, next_rise = np.diff(levels_db, axis=0)[:-1], np.diff(levels_db, axis=0)[1:]
    slope_db = np.sign(rise) * np.minimum(np.minimum(abs(rise), abs(next_rise)), MAX_SLOPE_DB) * (rise * next_rise > 0)
    shape_db = slope_db[:, None] * ((np.arange(8) - 3.5) / 8)[:, None]
    # Frames overlap, so a loud second must not spill over a quiet neighbour.
    shape_db[:, 0] -= np.clip(rise - MAX_STEP_DB, 0, 30)
    shape_db[:, -1] -= np.clip(-next_rise - MAX_STEP_DB, 0, 30)
    return to_energy(shape_db).astype(np.float32)


def shape(sound: np.ndarray, energy: np.ndarray, contours: np.ndarray) -> np.ndarray:
    """Scale each band of `sound` to `energy`, (steps, 29), and within each step by `contours`, (steps, frames, 29)."""
    active = np.flatnonzero(energy.any(axis=1))
    rows = (active[:, None] * contours.shape[1] + np.arange(contours.shape[1])).ravel()
    frames = np.lib.stride_tricks.sliding_window_view(np.pad(sound, HOP // 2), SIZE)[::HOP]
    spectrum = fft.rfft(frames[rows] * _WINDOW)
    power = (spectrum.real**2 + spectrum.imag**2) * np.float32(4 / SIZE**2)
    gains = contours[active]
    for _ in range(2):  # the second pass makes up for what the bands' soft edges moved
        bin_gains = _spread(gains)
        made = ((power * bin_gains) @ band_matrix(SIZE, RATE_HZ)).reshape(gains.shape).mean(axis=1)
        gains = gains * (energy[active] / (made + np.float32(1e-20)))[:, None].clip(0, 1e25 if _ == 0 else 4)
    shaped = fft.irfft(spectrum * np.sqrt(_spread(gains))) * _WINDOW
    halves = np.zeros((len(frames) + 1, HOP), np.float32)
    halves[rows] = shaped[:, :HOP]
    halves[rows + 1] += shaped[:, HOP:]
    return halves.ravel()[HOP // 2 : -HOP // 2]


def _spread(gains: np.ndarray) -> np.ndarray:
    """Power gains of bands to those of bins, in decibels across each edge, which keeps the filter from ringing."""
    weights, outside = _edges()
    return np.exp(np.log(gains.reshape(-1, len(OCTAVES)) + np.float32(1e-25)) @ weights) * outside


@cache
def _edges() -> tuple[np.ndarray, np.ndarray]:
    position = (np.log2(np.maximum(fft.rfftfreq(SIZE, 1 / RATE_HZ), 1) / 1000) - OCTAVES[0]) / (OCTAVES[1] - OCTAVES[0])
    bands = np.arange(len(OCTAVES))[:, None]
    weights = np.clip((0.5 - np.abs(position.clip(0, len(OCTAVES) - 1) - bands)) / 0.2 + 0.5, 0, 1)
    return weights.astype(np.float32), ((position > -0.5) & (position < len(OCTAVES) - 0.5)).astype(np.float32)
