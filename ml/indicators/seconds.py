"""The analysis of frames into one record for each UTC second that has any. Every indicator comes from these."""

from collections.abc import Sequence
from enum import IntEnum

import numpy as np

from ml.acoustics.bands import A_GAINS, STANDARD_HZ, to_db
from ml.acoustics.frames import MISSING, US, Frames
from ml.acoustics.grid import Window, cut
from ml.presence.context import PAST_S
from ml.presence.model import Hearing, Model
from ml.sources import SOURCES

MARGIN_S = PAST_S + 2  # of frames that a window needs on either side
CERTAIN = 250  # a probability of 1, in `presence`
UNKNOWN = 255  # in `presence`, a source that was not judged
SHARE_STEP_DB = 0.25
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
        ("la", "<i2"),  # hundredths of a dB, as are the next two
        ("lz", "<i2"),
        ("lamax", "<i2"),  # of the loudest frame
        ("period_s", "<f4"),  # of the longest frame
        ("model", "<u4"),
        ("unjudged", "u1"),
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
    return results


def probabilities(seconds: np.ndarray) -> np.ndarray:
    """(seconds, sources), NaN where a source was not judged."""
    return np.where(seconds["presence"] == UNKNOWN, np.nan, seconds["presence"] / CERTAIN)


def source_levels_db(seconds: np.ndarray) -> np.ndarray:
    """(seconds, sources), A-weighted."""
    return seconds["la"][:, None] / 100 - seconds["share"] * SHARE_STEP_DB


def measure_levels(window: Window) -> np.ndarray:
    length = window.end_s - window.start_s
    covered, frames, energy_a, energy_z, loudest, longest, few_bands = np.zeros((7, length))
    for run in window.runs:
        frame, cell, weight_us, is_first = cut(run, window.start_s * US, length, US)
        energy = run.energy()
        a, z = ((energy * run.gains(weighting)).sum(axis=1, dtype=float)[frame] for weighting in "AZ")
        for total, values in (
            (covered, weight_us),
            (frames, is_first),
            (energy_a, a * weight_us),
            (energy_z, z * weight_us),
        ):
            total += np.bincount(cell, values, length)
        np.maximum.at(loudest, cell, a)
        np.maximum.at(longest, cell, run.duration_us[frame] / US)
        few_bands[cell[_core_bands(run)[frame] < MIN_CORE_BANDS]] = 1
    there = np.flatnonzero(covered)
    seconds = np.zeros(len(there), SECOND)
    seconds["time_s"] = window.start_s + there
    seconds["covered_us"], seconds["frames"] = np.minimum(covered[there], 2**32 - 1), frames[there]
    energies = np.stack([energy_a[there] / covered[there], energy_z[there] / covered[there], loudest[there]])
    seconds["la"], seconds["lz"], seconds["lamax"] = np.rint(np.minimum(to_db(energies), 320) * 100)
    seconds["period_s"] = longest[there]
    seconds["unjudged"] = np.where(longest > MAX_JUDGED_PERIOD_S, Unjudged.SLOW_FRAMES, few_bands * Unjudged.FEW_BANDS)[
        there
    ]
    seconds["presence"] = UNKNOWN
    return seconds


def _core_bands(run: Frames) -> np.ndarray:
    return (run.tenths[:, [band in CORE_HZ for band in run.bands_hz]] != MISSING).sum(axis=1)


def _add_sources(seconds: np.ndarray, hearing: Hearing, model: Model) -> None:
    rows = seconds["time_s"] - seconds["time_s"][0]
    known = (seconds["unjudged"] == Unjudged.NO)[:, None] & model.reported
    seconds["presence"] = np.where(known, np.rint(hearing.presence[rows] * CERTAIN), UNKNOWN)
    weighted = np.fmax(hearing.energy * A_GAINS, 1e-30)
    shares = (hearing.shares @ (weighted / weighted.sum(axis=1, keepdims=True))[:, :, None])[rows, : len(SOURCES), 0]
    seconds["share"] = np.rint(-to_db(shares) / SHARE_STEP_DB).clip(0, 255) * known
