"""Levels against limits. What was not measured could have been loud, so it never counts in a place's favour."""

from typing import Any

import numpy as np

from apps.sensors.models import Site
from ml.acoustics.bands import to_db, to_energy
from ml.indicators.clock import PERIOD_NAMES
from ml.indicators.summary import PENALTIES_DB

LEVELS = ("lden_db", "lday_db", "levening_db", "lnight_db")
WHO_DB = {"lden_db": 53.0, "lnight_db": 45.0}  # the 2018 guideline for road traffic
MIN_COVERAGE = 0.75


def limits_of(site: Site) -> dict[str, float]:
    return site.limits_db or WHO_DB


def judge(site: Site, summary: dict[str, Any], period_s: np.ndarray) -> dict[str, dict[str, Any]]:
    """`period_s` is how long the month's days, evenings and nights last."""
    coverage = np.minimum([summary[f"{name}_covered_s"] for name in PERIOD_NAMES] / period_s, 1)
    # The month's energy if all the time that was missed had been silent.
    least = coverage * [0 if summary[key] is None else to_energy(summary[key]) for key in LEVELS[1:]]
    least_den = least * to_energy(PENALTIES_DB) @ site.day_periods.hours().mean(axis=1)
    judged = {}
    for key, share, least_db in zip(LEVELS, [coverage.min(), *coverage], to_db([least_den, *least]), strict=True):
        level_db, limit_db = None if summary[key] is None else round(summary[key], 1), limits_of(site).get(key)
        if limit_db is None:
            verdict = None
        elif level_db is not None and share >= MIN_COVERAGE:
            verdict = "above" if level_db > limit_db else "within"
        else:
            verdict = "above" if round(least_db, 1) > limit_db else "unknown"
        judged[key] = {"level_db": level_db, "limit_db": limit_db, "coverage": float(share), "verdict": verdict}
    return judged
