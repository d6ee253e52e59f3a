"""The sound of a moment, from its frames.

Privacy rests on `Score`: it has one row for each whole second, and the synthesizer sees nothing else.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from ml.acoustics.bands import A_GAINS, STANDARD_HZ
from ml.acoustics.frames import US, Frames
from ml.acoustics.grid import Window, on_grid
from ml.errors import InputError
from ml.indicators import seconds
from ml.presence.model import Model
from ml.sources import MAIN_SOURCES, SOURCES, STEMS
from ml.synthesis.carriers import LEAD_S, bed, carrier
from ml.synthesis.carriers.signals import RATE_HZ
from ml.synthesis.shaping import contour, shape

BEFORE_S, AFTER_S = LEAD_S + 1, 2  # of a score, around the seconds that are heard
STEADY_S = 2  # on either side of a second, to tell what changes in it
MARGIN_S = BEFORE_S + STEADY_S + seconds.MARGIN_S  # of frames
MIN_BANDS = 8
KNOCKS = np.array([0, 1, 10, 100, 1000])
_AUDIBLE = np.array(STANDARD_HZ) >= 40  # lower bands would use up the headroom, unheard


@dataclass(frozen=True)
class Score:
    start_s: int  # of the first row
    energy: np.ndarray  # (seconds, stems, 29), and 0 in gaps
    knocks: np.ndarray  # (seconds,), one of `KNOCKS`: how impulsive the sound with no name was, and never when

    @property
    def bands(self) -> np.ndarray:
        """How many were measured in each second that is heard."""
        return (self.energy[BEFORE_S:-AFTER_S].sum(axis=1) > 0).sum(axis=1)

    @property
    def sources(self) -> list[str]:
        """Those with a twentieth of some second's A-weighted energy."""
        weighted = self.energy[BEFORE_S:-AFTER_S] @ A_GAINS
        present = (weighted > weighted.sum(axis=1, keepdims=True) / 20).any(axis=0)
        return [source for source, there in zip(SOURCES, present, strict=False) if there]


def chosen_stems(mute: Collection[str], solo: Collection[str]) -> tuple[str, ...]:
    if unknown := [name for name in (*mute, *solo) if name not in STEMS]:
        raise InputError(f"{unknown[0][:40]!r} is not a source. The sources are {', '.join(STEMS)}.")
    return tuple(stem for stem in STEMS if stem not in mute and (stem in solo or not solo))


def _thirds(runs: Sequence[Frames]) -> list[Frames]:
    return [run for run in runs if run.width == "third"]


def check_bands(runs: Sequence[Frames]) -> None:
    if all(sum(40 <= band <= STANDARD_HZ[-1] for band in run.bands_hz) < MIN_BANDS for run in _thirds(runs)):
        raise InputError(
            f"There are too few bands to be heard: it takes {MIN_BANDS} third octaves from 40 Hz to 12.5 kHz."
        )


def read_score(runs: Sequence[Frames], start_s: int, end_s: int, model: Model) -> Score:
    runs = _thirds(runs)
    window = Window(runs, start_s - BEFORE_S - STEADY_S, end_s + AFTER_S + STEADY_S)
    ((energy, presence, shares),) = model.hear([window])
    times_s, measured = np.arange(window.start_s, window.end_s), seconds.measure_levels(window)
    judged = np.isin(times_s, measured["time_s"][measured["unjudged"] == seconds.Unjudged.NO])
    energy[~np.isin(times_s, measured["time_s"])] = np.nan
    steady = np.fmin.reduce(np.lib.stride_tricks.sliding_window_view(energy, 2 * STEADY_S + 1, axis=0), axis=2)
    energy, presence, shares, judged = (rows[STEADY_S:-STEADY_S] for rows in (energy, presence, shares, judged))
    weights = _divide(presence, shares, judged, np.nan_to_num(steady / energy, nan=1))
    return Score(
        start_s - BEFORE_S,
        weights * (np.nan_to_num(energy) * _AUDIBLE)[:, None],
        _knocks(runs, start_s - BEFORE_S, weights),
    )


def synthesize(score: Score, *, seed: int = 0, stems: Collection[str] = STEMS) -> np.ndarray:
    """Samples at `RATE_HZ`, in units of 20 µPa."""
    # One second more is shaped on either side, since frames reach across the bounds.
    audio = np.zeros((len(score.energy) - LEAD_S - 1) * RATE_HZ, np.float32)
    for stem, energy in zip(STEMS, score.energy.transpose(1, 0, 2), strict=True):
        under = bed(stem, energy)
        for name, part, key in ((stem, energy - under, seed), ("wind", under, seed + 2**32 * (1 + STEMS.index(stem)))):
            if stem in stems and part[LEAD_S:-1].any():
                audio += shape(
                    carrier(name, part, score.start_s, key, score.knocks), part[LEAD_S:-1], contour(part[LEAD_S - 1 :])
                )
    return audio[RATE_HZ:-RATE_HZ]


def _knocks(runs: Sequence[Frames], start_s: int, weights: np.ndarray) -> np.ndarray:
    slots = np.nan_to_num(on_grid(runs, start_s * US, len(weights) * 8, US // 8)).reshape(len(weights), 8, -1)
    levels = np.sort(slots @ A_GAINS, axis=1)
    ratio = levels.mean(axis=1) / np.where(levels[:, 0] > 0, levels[:, 1], np.inf) - 1
    weighted = np.einsum("tsb,tb->ts", weights, slots.mean(axis=1) * A_GAINS)
    unnamed = weighted[:, -1] > weighted.sum(axis=1) * 0.6
    return KNOCKS[KNOCKS.searchsorted(np.maximum(ratio, 0), "right") - 1] * unnamed


def _divide(presence: np.ndarray, shares: np.ndarray, judged: np.ndarray, steady: np.ndarray) -> np.ndarray:
    """`steady` is the part of each band's energy that the seconds around it have too."""
    # Only a source that is heard gets a sound of its own, or every street would murmur and chirp.
    loudest = shares.max(axis=2)[:, :-1]
    main = np.arange(presence.shape[1]) < len(MAIN_SOURCES)
    sure = np.where(main, (presence - 0.2) / 0.25, np.maximum(presence / 0.5, (loudest - 0.45) / 0.2)).clip(0, 1)
    sure = (sure * judged[:, None])[:, :, None]
    # The shares hedge among sources, where in truth one usually owns a band, and one that is heard owns what changes.
    weights = np.square(shares)
    weights[:, :-1] *= sure
    weights[:, -1] *= np.minimum(1.5 * steady, 1)
    weights[:, -1] += np.square(shares[:, :-1] * (1 - sure)).sum(axis=1) + 1e-12
    return weights / weights.sum(axis=1, keepdims=True)
