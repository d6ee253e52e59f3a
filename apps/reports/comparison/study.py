"""A comparison from the stored hours: which hours count, which sensors serve as controls, and what changed."""

import time
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta
from typing import Any

import numpy as np

from apps.reports.calendar import date_at, day_and_hour, hours_between
from apps.reports.comparison.question import ComparisonQuestion
from apps.reports.placements import placements_in
from apps.sensors.models import Placement, Sensor, Site
from apps.soundscape import history, patterns
from ml.comparison import controls
from ml.comparison.change import Change, Lack, compare
from ml.comparison.interval import CONFIDENCE
from ml.comparison.matching import Calendar
from ml.indicators.clock import PERIOD_NAMES, local_s
from ml.sources import MAIN_SOURCES

# With the decimals that are shown of each: an interval that reads as touching zero is not a clear change.
COMPARED = {"laeq_db": 1, **{f"presence_{source}": 3 for source in MAIN_SOURCES}, "pleasantness": 2}
MIN_COVERED_S = 20  # of an hour, for sensors that sample. Their days vary more, which widens the interval
MAX_WEATHER_SHARE = 0.25
NEAR_M = 300  # nearer than this, a change may well reach a control, or send traffic past it
NEARBY, SHORTLISTED, SUGGESTED = 100, 12, 4
EARTH_RADIUS_M = 6_371_000
Hours = dict[str, np.ndarray]


class Study:
    def __init__(self, site: Site, question: ComparisonQuestion) -> None:
        self.site, self.question, self.asked = site, question, question.checked()
        self.sensor: Sensor = self.asked["sensor"]
        changed, resumed = self.asked["date"], self.asked["date"] + timedelta(self.asked["skip_days"])
        # Whole days, from the first that the sensor has to the last.
        first_s, last_s = history.extents([self.sensor.pk]).get(self.sensor.pk, (0, 1))
        first, end = date_at(site, first_s), date_at(site, min(last_s - 1, time.time())) + timedelta(1)
        self.data_days = {"first_day": first, "last_day": end - timedelta(1)} if first_s else None
        self.sides: list[tuple[date, date]] = [
            (max(first, changed - timedelta(weeks=self.asked["weeks_before"])), min(end, changed)),
            (max(first, resumed), min(end, resumed + timedelta(weeks=self.asked["weeks_after"]))),
        ]
        self.spans_s = [(local_s(site.zone, start), local_s(site.zone, stop)) for start, stop in self.sides]
        self.read: dict[Sensor, Hours] = {}

    def answer(self) -> dict[str, Any]:
        head: dict[str, Any] = {
            "sensor": self.sensor.slug,
            "name": str(self.sensor),
            **{
                name: {"first_day": first, "last_day": end - timedelta(1)} if first < end else None
                for name, (first, end) in zip(("before", "after"), self.sides, strict=True)
            },
            "data": self.data_days,
            "period": self.question.when.period,
            "days": self.question.when.days,
            "confidence": CONFIDENCE,
            "controls": [],
            "changes": None,
        }
        if not (head["before"] and head["after"]):
            return head | {"reason": "no_data_after" if head["before"] else "no_data_before"}
        if self._has_moved(self.sensor):
            return head | {"reason": "moved"}
        self._lay_out_hours()
        others = self._suggested() if self.asked["controls"] == "suggested" else list(self.asked["control"])
        still = [other for other in others if not self._has_moved(other)]
        level = self._compare("laeq_db", still) if still or not others else Lack.CONTROLS
        head["controls"] = [self._describe_control(other, level) for other in others]
        if isinstance(level, Lack):
            return head | {"reason": level.value}
        used = [other for other in still if other.slug in level.controls]
        in_period = self.site.day_periods.hours()[:, self.calendar.hour]
        return head | {
            "reason": None,
            "same_weekdays": self.calendar.same_weekdays,
            "weather_hours": int(self._hours(self.sensor)["spoiled"].sum()),
            "changes": {
                key: _describe(key, level if key == "laeq_db" else self._compare(key, used)) for key in COMPARED
            },
            "by_period": {
                name: _describe("laeq_db", self._compare("laeq_db", used, hours))
                for name, hours in zip(PERIOD_NAMES, in_period, strict=True)
                if not self.question.when.period
            },
            "daily": {
                "date": list(map(date.fromordinal, np.unique(self.calendar.day).tolist())),
                "sensor_db": level.daily[0].round(2),
                "controls_db": level.daily[1].round(2),
            },
            "warnings": self._warnings(level, used),
        }

    def _lay_out_hours(self) -> None:
        starts_s = np.concatenate([hours_between(self.site, *side)[:, 0] for side in self.sides])
        day, hour = day_and_hour(self.site, starts_s)
        wanted = self.question.when.mask(self.site.day_periods)[(day - 1) % 7, hour]
        self.starts_s = starts_s[wanted]
        self.calendar = Calendar(day[wanted], hour[wanted], self.starts_s >= self.spans_s[1][0])
        if min(end - first for first, end in self.sides).days < 7 and self._compare("laeq_db", []) is Lack.DAYS:
            self.calendar = replace(self.calendar, same_weekdays=False)

    def _hours(self, sensor: Sensor) -> Hours:
        if sensor not in self.read:
            sides = [patterns.hourly(sensor, *span) for span in self.spans_s]
            found = {name: np.concatenate([side[name] for side in sides]) for name in sides[0]}
            _, place, row = np.intersect1d(self.starts_s, found["start_s"], return_indices=True)
            spoiled = found["weather_s"] > MAX_WEATHER_SHARE * found["covered_s"]
            usable = (found["covered_s"] >= MIN_COVERED_S) & ~spoiled
            self.read[sensor] = hours = {key: np.full(len(self.starts_s), np.nan) for key in COMPARED}
            for key in COMPARED:
                hours[key][place] = np.where(usable, found[key], np.nan)[row]
            hours["spoiled"] = spoiled[row]
        return self.read[sensor]

    def _compare(self, key: str, others: Sequence[Sensor], only: np.ndarray | slice = slice(None)) -> Change | Lack:
        whole = self.calendar
        return compare(
            replace(whole, day=whole.day[only], hour=whole.hour[only], after=whole.after[only]),
            self._hours(self.sensor)[key][only],
            {other.slug: self._hours(other)[key][only] for other in others},
            by_energy=key.endswith("_db"),
        )

    def _suggested(self) -> list[Sensor]:
        """Far enough to be untouched, then alike in level and traffic, then alike from hour to hour."""
        apart = [
            other
            for other in self.question.sensors
            if self._distance_m(other) >= NEAR_M and not self._has_moved(other) and not self._is_recalibrated(other)
        ]
        nearby = [self.sensor, *sorted(apart, key=self._distance_m)[:NEARBY]]
        before, after = (
            history.columns(self.site, [(each.pk, *span) for each in nearby], self.question.when)
            for span in self.spans_s
        )
        level_db, traffic = before["laeq_db"], before["presence_traffic"]
        unlike = abs(level_db - level_db[0]) / 10 + np.nan_to_num(abs(traffic - traffic[0]), nan=1)
        for side in (before, after):
            unlike += 2 * np.fmax(1 - side["covered_s"] / max(side["covered_s"][0], 1), 0)
        shortlist = {nearby[i].slug: nearby[i] for i in 1 + np.argsort(unlike[1:], kind="stable")[:SHORTLISTED]}
        levels_db = {slug: self._hours(other)["laeq_db"] for slug, other in shortlist.items()}
        ranked = controls.rank(self.calendar, self._hours(self.sensor)["laeq_db"], levels_db)
        return [shortlist[slug] for slug in ranked[:SUGGESTED]]

    def _describe_control(self, other: Sensor, level: Change | Lack) -> dict[str, Any]:
        change_db = level.controls.get(other.slug) if isinstance(level, Change) else None
        return {
            "sensor": other.slug,
            "name": str(other),
            "distance_m": round(self._distance_m(other)),
            "change_db": None if change_db is None else round(change_db, 2),
            "left_out": "moved" if self._has_moved(other) else "too_little_data" if change_db is None else None,
        }

    def _warnings(self, level: Change, used: list[Sensor]) -> list[str]:
        periods = [(each.pk, *span) for each in (self.sensor, *used) for span in self.spans_s]
        found = {
            "no_controls": not used,
            "near_control": any(self._distance_m(other) < NEAR_M for other in used),
            "recalibrated": any(map(self._is_recalibrated, (self.sensor, *used))),
            "model_changed": len(set(history.columns(self.site, periods)["model"]) - {None}) > 1,
            "few_days": min(level.days) < 7,
        }
        return [name for name, holds in found.items() if holds]

    def _placements(self, sensor: Sensor) -> list[Placement]:
        return [placement for placement, _ in placements_in(sensor, self.spans_s[0][0], self.spans_s[1][1])]

    def _has_moved(self, sensor: Sensor) -> bool:
        return len(sensor.stays(self.spans_s[0][0], self.spans_s[1][1])) > 1

    def _is_recalibrated(self, sensor: Sensor) -> bool:
        return len({each.calibration_db for each in self._placements(sensor)}) > 1

    def _distance_m(self, other: Sensor) -> float:
        here, there = (np.radians(self._placements(each)[0].position.coords) for each in (self.sensor, other))
        east, north = there - here
        return float(EARTH_RADIUS_M * np.hypot(np.sin(east / 2) * 2 * np.cos(here[1]), north))


def _describe(key: str, change: Change | Lack) -> dict[str, Any] | None:
    if isinstance(change, Lack):
        return None
    low, high = change.net - change.margin, change.net + change.margin
    figures = {
        "before": change.before,
        "after": change.after,
        "at_sensor": change.own,
        "at_controls": change.elsewhere,
        "change": change.net,
        "low": low,
        "high": high,
    }
    return {name: None if value is None else round(value, 4) for name, value in figures.items()} | {
        "direction": "up" if round(low, COMPARED[key]) > 0 else "down" if round(high, COMPARED[key]) < 0 else None,
        "hours": change.hours,
        "days": change.days,
    }
