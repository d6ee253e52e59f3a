"""Frames on the grid of UTC seconds, or of parts of them.

A frame no longer than a cell goes whole to the cell that holds its middle, so it is never cut in two.
A longer frame is shared among the cells whose middles it covers.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ml.acoustics.bands import STANDARD_HZ, Bands
from ml.acoustics.frames import MISSING, US, Frames


@dataclass(frozen=True)
class Window:
    """Whole seconds to work on, and the frames in and around them."""

    runs: Sequence[Frames]
    start_s: int
    end_s: int


class Pieces(NamedTuple):
    """The parts of frames that fall in cells. Each array has one value for each part."""

    frame: np.ndarray
    cell: np.ndarray
    weight_us: np.ndarray
    is_first: np.ndarray  # of its frame


def cut(run: Frames, start_us: int, cells: int, step_us: int) -> Pieces:
    duration = run.duration_us
    middle = run.start_us + duration // 2
    # Frames that divide a second first settle on their own grid, which every coarser cell then agrees with.
    start = np.where(US % duration == 0, middle // duration * duration, run.start_us) - start_us
    short = duration <= step_us
    first = np.where(short, start + duration // 2, start + step_us // 2 - 1) // step_us
    if short.all():
        frame = np.flatnonzero((first >= 0) & (first < cells))
        return Pieces(frame, first[frame], duration[frame], np.ones(len(frame), bool))
    end = np.where(short, first + 1, (start + duration + step_us // 2 - 1) // step_us)
    inside = first.clip(0, cells)
    counts = end.clip(0, cells) - inside
    frame = np.arange(len(run)).repeat(counts)
    cell = np.arange(len(frame)) + (inside - counts.cumsum() + counts)[frame]
    return Pieces(frame, cell, (duration // (end - first))[frame], cell == first[frame])


def on_grid(
    runs: Sequence[Frames],
    start_us: int,
    cells: int,
    step_us: int,
    bands_hz: Bands = STANDARD_HZ,
    weighting: str = "Z",
    *,
    merged: int = 1,
) -> np.ndarray:
    """(cells, bands): the mean energy in each cell, or in each `merged` cells, and NaN where nothing was measured."""
    sums = np.zeros((2, -(-cells // merged), len(bands_hz)), np.float32)  # of energy and of time
    for run in runs:
        frame, cell, weight_us, _ = cut(run, start_us, cells, step_us)
        if not len(frame):
            continue
        cell //= merged
        weights = (run.tenths != MISSING)[frame] * (weight_us / step_us).astype(np.float32)[:, None]
        parts = np.stack([(run.energy() * run.gains(weighting))[frame] * weights, weights])
        if run.bands_hz != bands_hz:
            parts = parts @ np.equal.outer(run.bands_hz, bands_hz).astype(np.float32)
        if (cell[1:] <= cell[:-1]).any():
            order = cell.argsort(kind="stable")
            cell, firsts = np.unique(cell[order], return_index=True)
            parts = np.add.reduceat(parts[:, order], firsts, axis=1)
        sums[:, slice(cell[0], cell[-1] + 1) if cell[-1] - cell[0] + 1 == len(cell) else cell] += parts
    with np.errstate(invalid="ignore"):
        return sums[0] / sums[1]


def windows(runs: Sequence[Frames], length_s: int, margin_s: int) -> list[Window]:
    """Windows that hold all the frames, skip long gaps, and end on multiples of `length_s`."""
    step_us, margin_us = length_s * US, margin_s * US
    occupied: set[int] = set()
    for run in runs:
        first, last = (run.start_us - US) // step_us, (run.end_us + US) // step_us
        changes = np.flatnonzero(np.diff(first, prepend=first[0] - 1) | np.diff(last, prepend=last[0] - 1))
        for frame in changes:
            occupied.update(range(first[frame], last[frame] + 1))
    found = []
    for index in sorted(occupied):
        near = [run.between(index * step_us - margin_us, (index + 1) * step_us + margin_us) for run in runs]
        if near := [run for run in near if len(run)]:
            start_s = max(index * length_s, min(run.span_us[0] for run in near) // US - 1)
            end_s = min((index + 1) * length_s, max(run.span_us[1] for run in near) // US + 2)
            if start_s < end_s:
                found.append(Window(near, start_s, end_s))
    return found
