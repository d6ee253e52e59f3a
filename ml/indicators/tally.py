"""Sums over seconds. Two tallies add up to the tally of both periods, so a year is a sum of days."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from ml.acoustics.bands import to_energy
from ml.acoustics.frames import US
from ml.indicators import ambiance, pleasantness
from ml.indicators.clock import Offsets
from ml.indicators.minutes import Minutes
from ml.indicators.seconds import CERTAIN, UNKNOWN, Unjudged, source_levels_db
from ml.presence.model import current_model
from ml.sources import SOURCES

LOWEST_BIN_DB, BINS = -100, 3001  # histograms of 1 s levels, in steps of 0.1 dB
NO_HOUR = 24  # for seconds whose time of day is unknown
HOURS = NO_HOUR + 1

SUMS = np.dtype(
    [
        ("frames", "<f8"),
        ("energy_z", "<f8"),  # energies are multiplied by their seconds
        ("covered_s", "<f8", HOURS),  # by local hour of the day
        ("energy_a", "<f8", HOURS),
        ("judged_s", "<f8", (HOURS, len(SOURCES))),
        ("source_energy", "<f8", (HOURS, len(SOURCES))),
        ("heard_s", "<f8", len(SOURCES)),
        ("unjudged_s", "<f8", len(Unjudged)),
        ("pleasantness", "<f8", len(pleasantness.MODELS)),
        ("ambiance_s", "<f8", len(ambiance.NAMES)),
        ("histogram_a", "<f8", BINS),
        ("histogram_z", "<f8", BINS),
    ]
)
Peak = tuple[int, float]  # a level in hundredths of a dB, and the period that it was measured over
NO_PEAK: Peak = (-(2**15), 0.0)


@dataclass
class Tally:
    vector: np.ndarray = field(default_factory=lambda: np.zeros(SUMS.itemsize // 8))
    loudest_frame: Peak = NO_PEAK
    loudest_second: Peak = NO_PEAK
    models: frozenset[int] = frozenset()

    @property
    def sums(self) -> np.void:
        """The vector, by the names in `SUMS`."""
        return self.vector.view(SUMS)[0]

    @classmethod
    def of(cls, seconds: np.ndarray, offsets: Offsets | None = None) -> "Tally":
        """Tally `SECOND` records in order of time. Without `offsets` there is no time of day, and so no Lden."""
        tally = cls()
        if not len(seconds):
            return tally
        sums, times_s, weights = tally.sums, seconds["time_s"], seconds["covered_us"] / US
        hour = (times_s + offsets(times_s)) // 3600 % 24 if offsets else np.full(len(seconds), NO_HOUR)
        sums["frames"] = seconds["frames"].sum()
        sums["energy_z"] = to_energy(seconds["lz"] / 100) @ weights
        sums["covered_s"] = np.bincount(hour, weights, HOURS)
        sums["energy_a"] = np.bincount(hour, to_energy(seconds["la"] / 100) * weights, HOURS)
        sums["unjudged_s"] = np.bincount(seconds["unjudged"], weights, len(Unjudged))
        for histogram, level in (("histogram_a", "la"), ("histogram_z", "lz")):
            bins = ((seconds[level].astype(int) + 5) // 10 - LOWEST_BIN_DB * 10).clip(0, BINS - 1)
            sums[histogram] = np.bincount(bins, weights, BINS)
        tally.loudest_frame = _peak(seconds["lamax"], seconds["period_s"])
        tally.loudest_second = _peak(seconds["la"], np.maximum(seconds["period_s"], 1))
        tally.models = frozenset(np.unique(seconds["model"]).tolist()) - {0}
        if minutes := Minutes.of(seconds):
            judged_s = (seconds["presence"] != UNKNOWN) * weights[:, None]
            by_hour = np.equal.outer(np.arange(HOURS), hour).astype(float)
            sums["judged_s"] = by_hour @ judged_s
            sums["source_energy"] = by_hour @ (to_energy(source_levels_db(seconds)) * judged_s)
            sums["heard_s"] = (seconds["presence"] * judged_s).sum(axis=0) / CERTAIN
            sums["pleasantness"] = [model.rate(minutes) @ minutes.judged_s for model in pleasantness.MODELS.values()]
            sums["ambiance_s"] = np.bincount(
                ambiance.classify(minutes, current_model()), minutes.judged_s, len(ambiance.NAMES)
            )
        return tally

    @classmethod
    def total(cls, tallies: Iterable["Tally"]) -> "Tally":
        total = cls()
        for tally in tallies:
            total.vector += tally.vector
            total.loudest_frame = max(total.loudest_frame, tally.loudest_frame)
            total.loudest_second = max(total.loudest_second, tally.loudest_second)
            total.models |= tally.models
        return total


def _peak(levels: np.ndarray, periods_s: np.ndarray) -> Peak:
    loudest = levels.max()
    return int(loudest), round(float(periods_s[levels == loudest].max()), 6)
