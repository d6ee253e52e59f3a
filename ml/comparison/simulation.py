"""Made-up towns with a known change, to learn how often the interval holds it: `python -m ml.comparison.simulation`."""

from dataclasses import dataclass
from datetime import date

import numpy as np
from scipy.signal import lfilter

from ml.comparison import controls
from ml.comparison.change import Change, Lack, compare
from ml.comparison.matching import Calendar


@dataclass(frozen=True)
class Town:
    days: tuple[int, int] = (28, 28)
    effect_db: float = -3  # at the first sensor
    town_wide_db: float = 2
    correlation: float = 0.5  # from one day to the next
    gaps: float = 0  # the share of each sensor's time that is lost, in outages of an hour to three days
    loud_hours: float = 0  # the share of hours with works or a party, 5 to 15 dB louder
    spread_after: float = 1
    controls: int = 3
    candidates: int = 0  # if any, the controls are the best of this many

    def calendar(self) -> Calendar:
        day, hour = np.divmod(np.arange(sum(self.days) * 24), 24)
        return Calendar(date(2025, 3, 5).toordinal() + day, hour, day >= self.days[0], min(self.days) >= 7)

    def levels_db(self, random: np.random.Generator) -> np.ndarray:
        """(sensors, hours)."""
        calendar, sensors, days = self.calendar(), 1 + max(self.controls, self.candidates), sum(self.days)

        def wander(rows: int, length: int, correlation: float) -> np.ndarray:
            steps = random.normal(size=(rows, length + 50)) * np.sqrt(1 - correlation**2)
            return lfilter([1], [1, -correlation], steps)[:, 50:]

        shape = 6 * np.sin((calendar.hour - 8) * np.pi / 12) - 3 * ((calendar.day - 1) % 7 >= 5)
        levels = random.uniform(50, 65, (sensors, 1)) + shape * random.uniform(0.6, 1.2, (sensors, 1))
        levels += 1.5 * wander(1, days, self.correlation).repeat(24, axis=1) + self.town_wide_db * calendar.after
        own = 0.8 * wander(sensors, days, self.correlation).repeat(24, axis=1) + 1.5 * wander(sensors, days * 24, 0.6)
        own[0, calendar.after] *= self.spread_after
        levels += own + (random.random(own.shape) < self.loud_hours) * random.uniform(5, 15, own.shape)
        levels[0] += self.effect_db * calendar.after
        for row in levels:
            while np.isnan(row).mean() < self.gaps:
                start = random.integers(len(row))
                row[start : start + int(72 ** random.random())] = np.nan
        return levels

    @property
    def truth_db(self) -> float:
        # A wider spread of levels carries more energy.
        spread_db = np.log(10) / 20 * (0.8**2 + 1.5**2) * (self.spread_after**2 - 1)
        return self.effect_db + spread_db + (0 if self.controls else self.town_wide_db)

    def compared(self, random: np.random.Generator) -> Change | Lack:
        calendar, (levels_db, *rest) = self.calendar(), self.levels_db(random)
        others = {str(number): row for number, row in enumerate(rest)}
        if self.candidates:
            others = {name: others[name] for name in controls.rank(calendar, levels_db, others)[: self.controls]}
        return compare(calendar, levels_db, others, by_energy=True)

    def trial(self, runs: int, seed: int) -> tuple[float, float, float]:
        """The share of intervals that hold the truth, the mean error, and the median half-width."""
        random = np.random.default_rng(seed)
        changes = [change for _ in range(runs) if isinstance(change := self.compared(random), Change)]
        errors, margins = np.array([(change.net - self.truth_db, change.margin) for change in changes]).T
        return float(np.mean(abs(errors) <= margins)), float(errors.mean()), float(np.median(margins))


TOWNS = {
    "Four weeks each side, three controls": Town(),
    "Two weeks each side": Town(days=(14, 14)),
    "One week each side": Town(days=(7, 7)),
    "Four days each side": Town(days=(4, 4)),
    "No controls": Town(controls=0),
    "The best three of twelve controls": Town(candidates=12),
    "30 % of each sensor's time lost": Town(gaps=0.3),
    "1 % of hours 5 to 15 dB louder": Town(loud_hours=0.01),
    "Six weeks, then two that vary 1.5 times as much": Town(days=(42, 14), spread_after=1.5),
    "Independent days": Town(correlation=0),
    "Days correlated by 0.8": Town(correlation=0.8),
}

if __name__ == "__main__":
    print("| Town | Intervals that hold the truth | Mean error, dB | Half-width, dB |\n|---|--:|--:|--:|")
    for name, town in TOWNS.items():
        covered, error_db, margin_db = town.trial(runs=1000, seed=2027)
        print(f"| {name} | {covered * 100:.1f} % | {error_db:+.2f} | {margin_db:.1f} |", flush=True)
