"""The summary of a period: the same object from a file and from the API."""

from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from ml.acoustics.bands import to_db, to_energy
from ml.acoustics.frames import US
from ml.indicators import ambiance, pleasantness
from ml.indicators.clock import PERIOD_NAMES, DayPeriods
from ml.indicators.percentiles import exceeded
from ml.indicators.seconds import NO_LEVEL, UNJUDGED_REASONS, Unjudged
from ml.indicators.tally import BINS, LOWEST_BIN_DB, PERIOD_BITS, UNPLACED, Tallies
from ml.presence.model import current_model, version_name
from ml.sources import MAIN_SOURCES, SOURCES

Summary = dict[str, Any]
Columns = dict[str, np.ndarray]  # by flat name: floats with NaN for no value, or objects with None
PENALTIES_DB = (0, 5, 10)
PEAK_MARGIN_DB = 3  # of the intermittency ratio
# What a summary holds for each source, and the flat name of each.
BY_SOURCE = {"presence": "presence_{}", "source_laeq_db": "{}_laeq_db", "event_counts": "events_{}"}
COUNTS = {"frames", "loud_events", *map(BY_SOURCE["event_counts"].format, SOURCES)}
_NESTED = {flat.format(source): (name, source) for name, flat in BY_SOURCE.items() for source in SOURCES}
_BIN_ENERGIES = to_energy(np.arange(BINS) / 10 + LOWEST_BIN_DB)


def summarise(
    tallies: Tallies,
    spans_s: ArrayLike,
    *,
    periods: DayPeriods = DayPeriods(),
    pleasantness_model: str | pleasantness.Model = pleasantness.DEFAULT,
    fine: bool = True,
) -> Columns:
    """`spans_s` are the lengths of the periods. Unless `fine`, nothing tells of less than a whole second."""
    sums, hours = tallies.sums, periods.hours().sum(axis=1)
    covered_s, peaks = sums["covered_s"].sum(axis=1), tallies.peaks[:, 0 if fine else 1]
    laeq_db, there = _level(sums["energy_a"].sum(axis=1), covered_s), np.where(covered_s > 0, 1, np.nan)
    period_levels = _period_levels(sums["energy_a"], sums["covered_s"], hours)
    return {
        "frames": sums["frames"].copy(),
        "covered_s": covered_s.round(3),
        "coverage": _ratio(np.minimum(covered_s, spans_s), np.asarray(spans_s), 4),
        "laeq_db": laeq_db,
        "lamax_db": ((peaks >> PERIOD_BITS) + NO_LEVEL) / 100 * there,
        "lamax_period_s": peaks % 2**PERIOD_BITS / US * there,
        "leq_db": _level(sums["energy_z"], sums["banded_s"]),
        "lceq_db": _level(sums["energy_c"], sums["banded_s"]),
        **_distribution(tallies, laeq_db),
        **dict(zip(("lday_db", "levening_db", "lnight_db", "lden_db"), period_levels, strict=True)),
        **{f"{name}_covered_s": sums["covered_s"][:, index].round(3) for index, name in enumerate(PERIOD_NAMES)},
        "loudness_sone": _ratio(sums["loudness"], sums["loudness_s"], 2),
        "loudness_covered_s": sums["loudness_s"].round(3),
        "loud_events": sums["loud_events"] * there,
        "loud_events_per_hour": _ratio(sums["loud_events"] * 3600, covered_s, 2),
        "weather_s": np.where(sums["unjudged_s"][:, Unjudged.NO] > 0, sums["weather_s"].round(3), np.nan),
        "excluded_s": sums["excluded_s"].round(3),
        **_sources(sums, hours),
        **_impression(sums, pleasantness_model),
        "model": np.array(list(map(_versions, tallies.models)), object),
    }


def pleasantness_inputs(sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The mean of the minutes' unweighted L50, and (rows, 3) the presence of traffic, voices and birds."""
    main = slice(len(MAIN_SOURCES))
    return (
        _mean(sums["minute_l50"], sums["ambiance_s"].sum(axis=1)),
        _mean(sums["heard_s"][:, main], sums["judged_s"][:, main]),
    )


def as_lists(columns: Columns) -> dict[str, list[Any]]:
    """Python's own values, with None for no value."""
    lists = {}
    for name, values in columns.items():
        if values.dtype.kind == "f":
            missing = np.isnan(values)
            values = np.where(missing, 0, values).astype(int) if name in COUNTS else values
            values = np.where(missing, None, values) if missing.any() else values  # type: ignore[call-overload]
        lists[name] = values.tolist()
    return lists


def as_summaries(columns: Columns) -> list[Summary]:
    lists: dict[str, Any] = {}
    for name, values in as_lists(columns).items():
        if name in _NESTED:
            lists.setdefault(_NESTED[name][0], {})[_NESTED[name][1]] = values
        if name not in _NESTED or name == "traffic_laeq_db":
            lists[name] = values
    return as_rows(lists | {name: as_rows(lists[name]) for name in BY_SOURCE})


def as_rows(lists: dict[str, list[Any]]) -> list[dict[str, Any]]:
    return [dict(zip(lists, values, strict=True)) for values in zip(*lists.values(), strict=True)]


def _distribution(tallies: Tallies, laeq_db: np.ndarray) -> Columns:
    """What comes from the histograms."""
    histograms = tallies.histograms.tocsc().tocsr()  # puts each row's bins in order, in linear time
    unweighted = histograms.indices >= BINS
    row = np.arange(len(tallies)).repeat(np.diff(histograms.indptr))

    def percentiles(row: np.ndarray, bins: np.ndarray, seconds: np.ndarray, *percents: int) -> np.ndarray:
        levels, firsts = np.full((len(percents), len(tallies)), np.nan), np.flatnonzero(np.diff(row, prepend=-1))
        if len(row):
            levels[:, row[firsts]] = exceeded(bins / 10 + LOWEST_BIN_DB, seconds, np.array(percents)[:, None], firsts)
        return levels.round(2)

    (l50_db,) = percentiles(row[unweighted], histograms.indices[unweighted] - BINS, histograms.data[unweighted], 50)
    row, bins, seconds = row[~unweighted], histograms.indices[~unweighted], histograms.data[~unweighted]
    energy, peaking = _BIN_ENERGIES[bins] * seconds, bins / 10 + LOWEST_BIN_DB > laeq_db[row] + PEAK_MARGIN_DB + 1e-6
    return {
        **dict(zip(("la10_db", "la50_db", "la90_db"), percentiles(row, bins, seconds, 10, 50, 90), strict=True)),
        "l50_db": l50_db,
        "intermittency_ratio": _ratio(
            np.bincount(row, energy * peaking, len(tallies)), np.bincount(row, energy, len(tallies)), 3
        ),
    }


def _sources(sums: np.ndarray, hours: np.ndarray) -> Columns:
    judged_s = sums["judged_s"]
    listed = np.flatnonzero(current_model().reported | judged_s.any(axis=0))
    tables = {
        "presence": _ratio(sums["heard_s"], judged_s, 3),
        "source_laeq_db": _level(sums["source_energy"], judged_s),
        "event_counts": np.where(judged_s > 0, sums["events"], np.nan),
    }
    whys = (sums["unjudged_s"] > 0) @ (1 << np.arange(len(Unjudged)))
    return {
        **{BY_SOURCE[name].format(SOURCES[i]): table[:, i].copy() for name, table in tables.items() for i in listed},
        "presence_covered_s": sums["unjudged_s"][:, Unjudged.NO].round(3),
        "presence_reason": np.array(list(map(_reasons, whys.tolist())), object),
        "traffic_lden_db": _period_levels(sums["traffic_energy"], sums["traffic_s"], hours)[-1],
    }


def _impression(sums: np.ndarray, model: str | pleasantness.Model) -> Columns:
    rated_s = sums["ambiance_s"].sum(axis=1)
    if isinstance(model, str):
        name, uncertainty = model, pleasantness.MODELS[model].uncertainty
        rated = _mean(sums["pleasantness"][:, list(pleasantness.MODELS).index(model)], rated_s)
    else:  # a site's own is linear, so it applies to the means and needs no new analysis
        name, uncertainty, rated = model.label, model.uncertainty, model.from_measures(*pleasantness_inputs(sums))
    return {
        "pleasantness": rated.round(2),
        "pleasantness_model": np.full(len(sums), name, object),
        "pleasantness_uncertainty": np.where(rated_s > 0, uncertainty, np.nan),
        "ambiance": np.array([*ambiance.NAMES, None])[np.where(rated_s > 0, sums["ambiance_s"].argmax(axis=1), -1)],
    }


def _period_levels(energy: np.ndarray, covered_s: np.ndarray, hours: np.ndarray) -> list[np.ndarray]:
    """Lday, Levening, Lnight and Lden."""
    means = _mean(energy[:, :UNPLACED], covered_s[:, :UNPLACED]).T
    return [to_db(mean).round(2) for mean in (*means, to_energy(PENALTIES_DB) * hours / 24 @ means)]


@lru_cache(maxsize=256)
def _versions(models: frozenset[int]) -> str | None:
    return ", ".join(sorted(map(version_name, models))) or None


@lru_cache
def _reasons(bits: int) -> str | None:
    return " ".join(reason for why, reason in UNJUDGED_REASONS.items() if bits >> why & 1) or None


def _mean(total: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return total / np.where(whole > 0, whole, np.nan)


def _level(energy: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    return to_db(_mean(energy, seconds)).round(2)


def _ratio(part: np.ndarray, whole: np.ndarray, digits: int) -> np.ndarray:
    return _mean(part, whole).round(digits)
