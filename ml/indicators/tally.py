"""Sums over seconds, for many periods at once. Tallies add up, so a year is a sum of months."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from ml.acoustics.bands import to_energy
from ml.acoustics.frames import US
from ml.indicators import ambiance, pleasantness
from ml.indicators.events import is_heard, is_spoiled, starts
from ml.indicators.minutes import Minutes
from ml.indicators.seconds import CERTAIN, NO_LEVEL, NO_LOUDNESS, SHARE_STEP_DB, UNKNOWN, Unjudged
from ml.presence.model import current_model
from ml.sources import SOURCES

LOWEST_BIN_DB, BINS = -100, 3001  # histograms of 1 s levels, in steps of 0.1 dB
LOUD_DB = 70
UNPLACED = 3  # after day, evening and night: seconds whose time of day is not known, or not yet

BY_PERIOD = ("covered_s", "energy_a", "traffic_s", "traffic_energy")
SUMS = np.dtype(
    [
        *((name, "<f8", UNPLACED + 1) for name in BY_PERIOD),  # energies are multiplied by their seconds
        *((name, "<f8") for name in ("frames", "banded_s", "energy_z", "energy_c", "loudness_s", "loudness")),
        *((name, "<f8") for name in ("loud_events", "weather_s", "excluded_s")),
        *((name, "<f8", len(SOURCES)) for name in ("judged_s", "source_energy", "heard_s", "events")),
        ("unjudged_s", "<f8", len(Unjudged)),
        ("pleasantness", "<f8", len(pleasantness.MODELS)),
        ("minute_l50", "<f8"),  # times each minute's judged seconds: for a site's own pleasantness model
        ("ambiance_s", "<f8", len(ambiance.NAMES)),
    ]
)
WIDTH = SUMS.itemsize // 8
PERIOD_BITS = 40  # a peak is its level, above the period in µs that it was measured over; 0 is none
_SHARES = to_energy(np.arange(256) * -SHARE_STEP_DB)


@dataclass(frozen=True)
class Tallies:
    vectors: np.ndarray  # (rows, WIDTH)
    peaks: np.ndarray  # (rows, 2): the loudest frame, and the loudest second
    histograms: sparse.csr_array  # (rows, 2 * BINS): seconds at each A-weighted level, then at each unweighted one
    models: Sequence[frozenset[int]]

    def __len__(self) -> int:
        return len(self.vectors)

    @property
    def sums(self) -> np.ndarray:
        """(rows,): the vectors, by the names in `SUMS`."""
        return self.vectors.view(SUMS)[:, 0]

    @classmethod
    def empty(cls, rows: int) -> "Tallies":
        histograms = sparse.csr_array((rows, 2 * BINS))
        return cls(np.zeros((rows, WIDTH)), np.zeros((rows, 2), np.int64), histograms, [frozenset()] * rows)

    @classmethod
    def of(
        cls, seconds: np.ndarray, firsts: np.ndarray, ends: np.ndarray, clock: np.ndarray | None = None
    ) -> "Tallies":
        """A row for each range of `SECOND` records. Those before a range tell whether an event starts in it.

        `clock` ascends as their times do, and jumps between sensors.
        """
        tallies, counts = cls.empty(len(firsts)), ends - firsts
        if not counts.any():
            return tallies
        sums, row = tallies.sums, np.arange(len(firsts)).repeat(counts)
        index = np.arange(len(row)) + (ends - counts.cumsum())[row]
        counted = seconds["excluded"] == 0
        lanes = np.column_stack([is_heard(seconds), seconds["la"] >= LOUD_DB * 100]) & counted[:, None]
        starting = starts(lanes, seconds["time_s"] if clock is None else clock)
        sums["excluded_s"] = np.bincount(row, (seconds["covered_us"] * ~counted)[index], len(firsts)) / US
        row, index = row[counted[index]], index[counted[index]]
        if not len(index):
            return tallies
        own, bounds = seconds.take(index), row.searchsorted(np.arange(len(firsts) + 1))
        weights = own["covered_us"] / US

        def adder(factors: np.ndarray) -> sparse.csr_array:
            return sparse.csr_array((factors, np.arange(len(row)), bounds), (len(firsts), len(row)))

        over_time, energy = adder(weights), to_energy(own["la"] / 100)
        banded, rated = own["lz"] != NO_LEVEL, own["loudness"] != NO_LOUDNESS
        sums["covered_s"][:, UNPLACED], sums["energy_a"][:, UNPLACED] = over_time.sum(axis=1), over_time @ energy
        sums["frames"] = np.bincount(row, own["frames"], len(firsts))
        sums["banded_s"], sums["loudness_s"] = over_time @ banded, over_time @ rated
        sums["energy_z"], sums["energy_c"] = (
            over_time @ (to_energy(own[name] / 100) * banded) for name in ("lz", "lc")
        )
        sums["loudness"] = over_time @ (own["loudness"] * rated) / 100
        sums["unjudged_s"] = _count(row, own["unjudged"], weights, sums["unjudged_s"].shape)
        second, lane = starting[index].nonzero()
        events = _count(row[second], lane, None, (len(firsts), len(SOURCES) + 1))
        sums["events"], sums["loud_events"] = events[:, :-1], events[:, -1]
        if minutes := Minutes.of(own, row):
            known = own["presence"] != UNKNOWN
            sums["judged_s"], sums["heard_s"] = over_time @ known, over_time @ (own["presence"] * known) / CERTAIN
            sums["source_energy"] = adder(weights * energy) @ (_SHARES.take(own["share"]) * known)
            sums["traffic_s"][:, UNPLACED] = sums["judged_s"][:, 0]
            sums["traffic_energy"][:, UNPLACED] = sums["source_energy"][:, 0]
            sums["weather_s"] = over_time @ is_spoiled(own)
            for column, model in enumerate(pleasantness.MODELS.values()):
                ratings = model.rate(minutes) * minutes.judged_s
                sums["pleasantness"][:, column] = np.bincount(minutes.row, ratings, len(firsts))
            sums["minute_l50"] = np.bincount(minutes.row, minutes.l50_db * minutes.judged_s, len(firsts))
            kinds = ambiance.classify(minutes, current_model())
            sums["ambiance_s"] = _count(minutes.row, kinds, minutes.judged_s, sums["ambiance_s"].shape)
        periods_us = np.rint(own["period_s"].astype(float) * US).astype(np.int64)
        np.maximum.at(tallies.peaks[:, 0], row, _peaks(own["lamax"], periods_us))
        np.maximum.at(tallies.peaks[:, 1], row, _peaks(own["la"], np.maximum(periods_us, US)))
        histograms = _histograms(own, row, weights, len(firsts))
        return replace(tallies, histograms=histograms, models=_models(own["model"], row, len(firsts)))

    @classmethod
    def stack(cls, parts: Sequence["Tallies"]) -> "Tallies":
        if len(parts := [part for part in parts if len(part)]) <= 1:
            return parts[0] if parts else cls.empty(0)
        return cls(
            np.vstack([part.vectors for part in parts]),
            np.vstack([part.peaks for part in parts]),
            sparse.vstack([part.histograms for part in parts], "csr"),
            [models for part in parts for models in part.models],
        )

    def placed(self, periods: np.ndarray) -> "Tallies":
        """With each row's unplaced seconds in its period of the day: 0, 1 or 2."""
        vectors = self.vectors.copy()
        by_period = vectors[:, : len(BY_PERIOD) * (UNPLACED + 1)].reshape(len(self), len(BY_PERIOD), UNPLACED + 1)
        by_period[np.arange(len(self)), :, periods] += by_period[:, :, UNPLACED]
        by_period[:, :, UNPLACED] = 0
        return replace(self, vectors=vectors)

    def added(self, rows: np.ndarray, into: np.ndarray, count: int) -> "Tallies":
        """`count` totals, with each of these rows added into the one that `into` names for it."""
        adder = adding(rows, into, (count, len(self)))
        peaks, models = np.zeros((count, 2), np.int64), [frozenset[int]()] * count
        np.maximum.at(peaks, into, self.peaks[rows])
        for row, total in zip(rows.tolist(), into.tolist(), strict=True):
            if not self.models[row] <= models[total]:
                models[total] |= self.models[row]
        return Tallies(adder @ self.vectors, peaks, adder @ self.histograms, models)

    def total(self) -> "Tallies":
        return self.added(np.arange(len(self)), np.zeros(len(self), int), 1)


def adding(rows: np.ndarray, into: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows)), (into.astype(np.int32), rows.astype(np.int32))), shape)


def _count(row: np.ndarray, column: np.ndarray, weights: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    return np.bincount(row * shape[1] + column, weights, shape[0] * shape[1]).reshape(shape)


def _peaks(levels: np.ndarray, periods_us: np.ndarray) -> np.ndarray:
    return (levels.astype(np.int64) - NO_LEVEL) << PERIOD_BITS | periods_us


def _histograms(seconds: np.ndarray, row: np.ndarray, weights: np.ndarray, rows: int) -> sparse.csr_array:
    levels = np.column_stack([seconds["la"], seconds["lz"]]).astype(np.int32)
    bins = ((levels + 5) // 10 - LOWEST_BIN_DB * 10).clip(0, BINS - 1) + np.array([0, BINS], np.int32)
    bounds = 2 * row.searchsorted(np.arange(rows + 1)).astype(np.int32)
    histograms = sparse.csr_array(
        ((weights[:, None] * (levels != NO_LEVEL)).ravel(), bins.ravel(), bounds), (rows, 2 * BINS)
    )
    return sparse.eye_array(rows, format="csr") @ histograms  # adds up repeated bins without sorting them


def _models(numbers: np.ndarray, row: np.ndarray, rows: int) -> list[frozenset[int]]:
    changes = np.flatnonzero((np.diff(row << 32 | numbers, prepend=-1) != 0) & (numbers > 0))
    models = [frozenset[int]()] * rows
    for index, number in zip(row[changes].tolist(), numbers[changes].tolist(), strict=True):
        models[index] |= {number}
    return models
