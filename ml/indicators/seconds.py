"""The analysis of frames into one record for each UTC second that has any. Every indicator comes from these."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from ml.acoustics.bands import A_GAINS, STANDARD_HZ, to_db
from ml.acoustics.frames import MISSING, US, Frames
from ml.acoustics.grid import Window, cut, on_grid
from ml.acoustics.loudness import loudness_sone
from ml.presence.context import PAST_S
from ml.presence.model import Hearing, Model
from ml.sources import SOURCES

MARGIN_S = PAST_S + 2  # of frames that a window needs on either side
CERTAIN = 250  # a probability of 1, in `presence`
UNKNOWN = 255  # in `presence`, a source that was not judged
SHARE_STEP_DB = 0.25
NO_LEVEL, NO_LOUDNESS = -(2**15), 2**16 - 1
MAX_JUDGED_PERIOD_S = 1.1
# The model needs nearly all of the bands in which its sources differ.
CORE_HZ = frozenset(band for band in STANDARD_HZ if 200 <= band <= 6300)
MIN_CORE_BANDS = 14


class Unjudged(IntEnum):
    """Why a second has no presence."""

    NO = 0
    NOT_ASKED = 1
    SLOW_FRAMES = 2
    FEW_BANDS = 3


UNJUDGED_REASONS = {
    Unjudged.NOT_ASKED: "Only levels were asked for.",
    Unjudged.SLOW_FRAMES: "Sources cannot be told apart in frames longer than 1 s.",
    Unjudged.FEW_BANDS: f"Sources need {MIN_CORE_BANDS} of the {len(CORE_HZ)} bands from 200 Hz to 6.3 kHz.",
}

SECOND = np.dtype(
    [
        ("time_s", "<i8"),
        ("covered_us", "<u4"),
        ("frames", "<u4"),
        ("la", "<i2"),  # hundredths of a dB, as are the next three
        ("lz", "<i2"),  # NO_LEVEL for broadband frames, as is the next
        ("lc", "<i2"),
        ("lamax", "<i2"),  # of the loudest frame
        ("loudness", "<u2"),  # hundredths of a sone
        ("period_s", "<f4"),  # of the longest frame
        ("model", "<u4"),
        ("unjudged", "u1"),
        ("excluded", "u1"),  # stored as 0, and set as it is read
        ("presence", "u1", len(SOURCES)),
        ("share", "u1", len(SOURCES)),  # each source's A-weighted level, in steps below `la`
    ]
)


def analyse(windows: Sequence[Window], model: Model | None) -> list[np.ndarray]:
    """The `SECOND` records of each window, in order of time. With no model, only levels."""
    results = [measure_levels(window) for window in windows]
    judged = [index for index, seconds in enumerate(results) if (seconds["unjudged"] == Unjudged.NO).any()]
    if model is None:
        for seconds in results:
            seconds["unjudged"] = Unjudged.NOT_ASKED
        return results
    # Only the stretch that has frames goes through the model.
    spans = [Window(windows[i].runs, int(results[i]["time_s"][0]), int(results[i]["time_s"][-1]) + 1) for i in judged]
    for index, hearing in zip(judged, model.hear(spans), strict=True):
        _add_sources(results[index], hearing, model)
    for seconds in results:
        seconds["model"] = model.number
    _add_loudness(windows, results)
    return results


def probabilities(seconds: np.ndarray) -> np.ndarray:
    """(seconds, sources), NaN where a source was not judged."""
    return np.where(seconds["presence"] == UNKNOWN, np.nan, seconds["presence"] / CERTAIN)


def source_levels_db(seconds: np.ndarray) -> np.ndarray:
    """(seconds, sources), A-weighted."""
    return seconds["la"][:, None] / 100 - seconds["share"] * SHARE_STEP_DB


def measure_levels(window: Window) -> np.ndarray:
    length = window.end_s - window.start_s
    covered, frames, energy_a, energy_z, energy_c, loudest, longest, few_bands, broadband = np.zeros((9, length))
    for run in window.runs:
        frame, cell, weight_us, is_first = cut(run, window.start_s * US, length, US)
        if not len(frame):
            continue
        own, frame = run[frame[0] : frame[-1] + 1], frame - frame[0]  # the rest is only context
        a, z, c = _weighted_energies(own).take(frame, axis=1)
        for total, values in (
            (covered, weight_us),
            (frames, is_first),
            (energy_a, a * weight_us),
            (energy_z, z * weight_us),
            (energy_c, c * weight_us),
        ):
            total += np.bincount(cell, values, length)
        np.maximum.at(loudest, cell, a)
        np.maximum.at(longest, cell, own.duration_us[frame] / US)
        few_bands[cell[_has_few_bands(own)[frame]]] = 1
        if run.width == "broadband":
            broadband[cell] = 1
    there = np.flatnonzero(covered)
    seconds = np.zeros(len(there), SECOND)
    seconds["time_s"] = window.start_s + there
    seconds["covered_us"], seconds["frames"] = np.minimum(covered[there], 2**32 - 1), frames[there]
    energies = np.stack([loudest * covered, energy_a, energy_z, energy_c])[:, there] / covered[there]
    levels = np.rint(np.minimum(to_db(energies), 320) * 100)
    levels[2:, broadband[there] > 0] = NO_LEVEL
    seconds["lamax"], seconds["la"], seconds["lz"], seconds["lc"] = levels
    seconds["period_s"] = longest[there]
    seconds["unjudged"] = np.where(longest > MAX_JUDGED_PERIOD_S, Unjudged.SLOW_FRAMES, few_bands * Unjudged.FEW_BANDS)[
        there
    ]
    seconds["presence"], seconds["loudness"] = UNKNOWN, NO_LOUDNESS
    return seconds


def _add_loudness(windows: Sequence[Window], results: list[np.ndarray]) -> None:
    """Of each second's own spectrum, where that has the bands that sources need too."""
    spectra = [np.zeros((0, len(STANDARD_HZ)), np.float32)]
    for window, seconds in zip(windows, results, strict=True):
        thirds = [run for run in window.runs if run.width == "third"]
        grid = on_grid(thirds, window.start_s * US, window.end_s - window.start_s, US)
        spectra.append(grid[seconds["time_s"] - window.start_s])
    energy = np.concatenate(spectra)
    enough = (energy[:, [band in CORE_HZ for band in STANDARD_HZ]] > 0).sum(axis=1) >= MIN_CORE_BANDS
    loudness = np.full(len(energy), NO_LOUDNESS)
    loudness[enough] = np.rint(loudness_sone(np.fmax(energy[enough, 1:], 0)) * 100).clip(0, NO_LOUDNESS - 1)
    for seconds, end in zip(results, np.cumsum(list(map(len, results))), strict=True):
        seconds["loudness"] = loudness[end - len(seconds) : end]


def _weighted_energies(run: Frames) -> np.ndarray:
    """(3, frames): A, Z and C. A long run goes in parts that stay in the processor's cache."""
    gains = np.array([run.gains(weighting) for weighting in "AZC"], float)
    return np.hstack([gains @ run[first : first + 2048].energy().T for first in range(0, len(run), 2048)])


def _has_few_bands(run: Frames) -> np.ndarray:
    core = [band in CORE_HZ for band in run.bands_hz]
    if run.tenths.min() != MISSING:
        return np.full(len(run), sum(core) < MIN_CORE_BANDS)
    return (run.tenths[:, core] != MISSING).sum(axis=1) < MIN_CORE_BANDS


def _add_sources(seconds: np.ndarray, hearing: Hearing, model: Model) -> None:
    rows = seconds["time_s"] - seconds["time_s"][0]
    known = (seconds["unjudged"] == Unjudged.NO)[:, None] & model.reported
    seconds["presence"] = np.where(known, np.rint(hearing.presence[rows] * CERTAIN), UNKNOWN)
    weighted = np.fmax(hearing.energy * A_GAINS, 1e-30)
    shares = (hearing.shares @ (weighted / weighted.sum(axis=1, keepdims=True))[:, :, None])[rows, : len(SOURCES), 0]
    seconds["share"] = np.rint(-to_db(shares) / SHARE_STEP_DB).clip(0, 255) * known
