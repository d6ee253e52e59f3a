"""Puts frames on the grid of UTC eighths of a second, and keeps them there for months.

A count of frames drifts with the sound card's crystal, and knows nothing of lost audio. The time at which a frame
arrives does not drift, but is late by an unknown amount. It is never early, so the least late arrival of the next
seconds says where a frame belongs. Frames follow each other until they are most of a frame away from there.
"""

import logging
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agent.clock import STEP_S
from ml.acoustics.bands import Bands
from ml.acoustics.frames import US, Frames
from ml.errors import InputError

PERIOD_US = 125_000
PERIOD_S = PERIOD_US / US
LOOKAHEAD_S = 2
SLACK = 0.75  # of a frame: over a half, so that jitter cannot undo a correction

logger = logging.getLogger(__name__)


class WrongTimesError(InputError):
    """The readings' times cannot be true, so those that still wait are not kept."""


class Reading(NamedTuple):
    """Frames that follow those of the last reading, as far as their source knows."""

    bands_hz: Bands
    levels_db: np.ndarray  # (frames, bands), with a row of NaN for a frame that measured nothing
    ended_by_s: float  # the last of them ended no later than this


class Timeline:
    def __init__(self, keep: Callable[[Frames, float], None], batch_s: float, offset_s: Callable[[], float]) -> None:
        """`offset_s` turns the readings' times into Unix time. `keep` gets each batch, and the offset that it used."""
        self._keep, self._offset_s = keep, offset_s
        self._batch_frames = max(round(batch_s / PERIOD_S), 1)
        self._count = 0
        self._waiting: deque[tuple[Reading, float]] = deque()  # each with the start of frame 0 that it implies
        self._bands_hz: Bands = ()
        self._rows: list[np.ndarray] = []
        self._next: int | None = None  # the place on the grid after the last row
        self._used_offset_s = offset_s()

    def add(self, reading: Reading) -> None:
        self._count += len(reading.levels_db)
        self._waiting.append((reading, reading.ended_by_s - self._count * PERIOD_S))
        while abs(reading.ended_by_s - self._waiting[0][0].ended_by_s) >= LOOKAHEAD_S:
            self._settle()

    def finish(self) -> None:
        while self._waiting:
            self._settle()
        self._flush()

    def _settle(self) -> None:
        earliest_s = min(origin_s for _, origin_s in self._waiting)
        reading, origin_s = self._waiting.popleft()
        if abs((offset_s := self._offset_s()) - self._used_offset_s) > STEP_S:
            self._flush()
            self._next = None
        self._used_offset_s, self._bands_hz = offset_s, reading.bands_hz
        end = (reading.ended_by_s - (origin_s - earliest_s) + offset_s) / PERIOD_S
        for index, row in enumerate(reading.levels_db, -len(reading.levels_db)):
            self._place(row, end + index)

    def _place(self, row: np.ndarray, place: float) -> None:
        behind = np.inf if self._next is None else place - self._next
        if -STEP_S / PERIOD_S <= behind < -SLACK:
            return  # the card runs fast, or the clock was set back a little: this time has its frame already
        if self._next is None or abs(behind) > SLACK:
            if self._next is not None and behind * PERIOD_S >= 1:
                logger.warning("Nothing was measured for %.0f s.", behind * PERIOD_S)
            self._flush()
            self._next = round(place)
        if np.isnan(row).all():
            self._flush()
        else:
            self._rows.append(row)
        self._next += 1
        if len(self._rows) >= self._batch_frames:
            self._flush()

    def _flush(self) -> None:
        if self._rows and self._next is not None:
            start_us = (self._next - len(self._rows)) * PERIOD_US
            self._keep(Frames.of(start_us, PERIOD_US, self._bands_hz, "Z", np.array(self._rows)), self._used_offset_s)
        self._rows = []
