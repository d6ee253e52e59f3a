"""The summary of a period: the same object from a file and from the API."""

from typing import Any

import numpy as np

from ml.acoustics.bands import to_db, to_energy
from ml.indicators import ambiance, pleasantness
from ml.indicators.clock import DayPeriods
from ml.indicators.percentiles import exceeded
from ml.indicators.seconds import UNJUDGED_REASONS, Unjudged
from ml.indicators.tally import LOWEST_BIN_DB, NO_HOUR, Tally
from ml.presence.model import current_model, version_name
from ml.sources import SOURCES

Summary = dict[str, Any]
PENALTIES_DB = (0, 5, 10)
PERIOD_NAMES = ("day", "evening", "night")


def summarise(
    tally: Tally,
    span_s: float,
    *,
    periods: DayPeriods = DayPeriods(),
    pleasantness_model: str = pleasantness.DEFAULT,
    fine: bool = True,
) -> Summary:
    """`span_s` is the length of the period. Unless `fine`, nothing tells of less than a whole second."""
    sums = tally.sums
    covered_s = sums["covered_s"].sum()
    lamax, lamax_period_s = tally.loudest_frame if fine else tally.loudest_second
    period_hours = periods.hours()
    period_levels = _period_levels(sums["energy_a"], sums["covered_s"], period_hours)
    period_covered_s = period_hours @ sums["covered_s"][:NO_HOUR]
    return {
        "frames": int(sums["frames"]),
        "covered_s": round(float(covered_s), 3),
        "coverage": _ratio(min(covered_s, span_s), span_s, 4),
        "laeq_db": _level(sums["energy_a"].sum(), covered_s),
        "lamax_db": lamax / 100 if covered_s else None,
        "lamax_period_s": lamax_period_s if covered_s else None,
        "leq_db": _level(sums["energy_z"], covered_s),
        **{f"la{percent}_db": _percentile(sums["histogram_a"], percent) for percent in (10, 50, 90)},
        "l50_db": _percentile(sums["histogram_z"], 50),
        **dict(zip(("lday_db", "levening_db", "lnight_db", "lden_db"), period_levels, strict=True)),
        **{f"{name}_covered_s": round(float(s), 3) for name, s in zip(PERIOD_NAMES, period_covered_s, strict=True)},
        **_sources(sums, period_hours),
        **_impression(sums, pleasantness_model),
        "model": ", ".join(sorted(map(version_name, tally.models))) or None,
    }


def _sources(sums: np.void, period_hours: np.ndarray) -> Summary:
    judged_s, energy = sums["judged_s"].sum(axis=0), sums["source_energy"].sum(axis=0)
    listed = [(index, SOURCES[index]) for index in np.flatnonzero(current_model().reported | (judged_s > 0))]
    unjudged_s = sums["unjudged_s"]
    reasons = [reason for why, reason in UNJUDGED_REASONS.items() if unjudged_s[why]]
    return {
        "presence": {name: _ratio(sums["heard_s"][index], judged_s[index], 3) for index, name in listed},
        "presence_covered_s": round(float(unjudged_s[Unjudged.NO]), 3),
        "presence_reason": " ".join(reasons) or None,
        "source_laeq_db": {name: _level(energy[index], judged_s[index]) for index, name in listed},
        "traffic_laeq_db": _level(energy[0], judged_s[0]),
        "traffic_lden_db": _period_levels(sums["source_energy"][:, 0], sums["judged_s"][:, 0], period_hours)[-1],
    }


def _impression(sums: np.void, model: str) -> Summary:
    rated_s = sums["ambiance_s"].sum()
    return {
        "pleasantness": _ratio(sums["pleasantness"][list(pleasantness.MODELS).index(model)], rated_s, 2),
        "pleasantness_model": model,
        "pleasantness_uncertainty": pleasantness.MODELS[model].uncertainty if rated_s else None,
        "ambiance": ambiance.NAMES[sums["ambiance_s"].argmax()] if rated_s else None,
    }


def _period_levels(energy: np.ndarray, covered_s: np.ndarray, period_hours: np.ndarray) -> list[float | None]:
    """Lday, Levening, Lnight and Lden, from sums by hour of the day."""
    energies, seconds = period_hours @ energy[:NO_HOUR], period_hours @ covered_s[:NO_HOUR]
    levels = list(map(_level, energies, seconds))
    if not seconds.all():
        return [*levels, None]
    return [*levels, _level(energies / seconds * to_energy(PENALTIES_DB) @ period_hours.sum(axis=1), 24)]


def _level(energy: float, seconds: float) -> float | None:
    return round(float(to_db(energy / seconds)), 2) if seconds else None


def _ratio(part: float, whole: float, digits: int) -> float | None:
    return round(float(part / whole), digits) if whole else None


def _percentile(histogram: np.ndarray, percent: int) -> float | None:
    bins = np.flatnonzero(histogram)
    return round(float(exceeded(bins / 10 + LOWEST_BIN_DB, histogram[bins], percent)[0]), 2) if len(bins) else None
