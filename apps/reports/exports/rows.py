"""An export's rows, by sensor and then by time, in batches whose size does not depend on the export's."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from apps.reports import placements
from apps.reports.exports.fields import TYPES, band_name
from apps.reports.exports.plan import DAY_S, Export
from apps.sensors.models import Placement, Sensor
from apps.soundscape import history, spectra
from ml.acoustics.bands import NOMINAL_HZ
from ml.indicators.clock import steps, weekday_and_hour, zone_offsets
from ml.indicators.summary import Columns
from ml.indicators.tally import Tallies

BATCH_ROWS = 10_000
READ_STEPS, READ_SECONDS = 2000, 10_800  # at once


class Stretch(NamedTuple):
    """Consecutive steps under one placement. For single seconds, one pair of bounds around them all."""

    sensor: Sensor
    placement: Placement
    bounds_s: list[tuple[int, int]]
    done: float  # the share of the export that ends with it


def batches(export: Export, progress: Callable[[float], object] = float) -> Iterator[pl.DataFrame]:
    """The last may be empty, so there is always one."""
    schema = pl.Schema({field.name: TYPES[field.type] for field in export.fields})
    held = schema.to_frame()
    for stretches in _readings(export):
        with history.snapshot():
            held = pl.concat([held, _read(export, stretches, schema)])
        progress(stretches[-1].done)
        if len(held) >= BATCH_ROWS:
            yield held.rechunk()
            held = schema.to_frame()
    yield held.rechunk()


def _readings(export: Export) -> Iterator[list[Stretch]]:
    """With a step or two for each of many sensors, reading them together saves queries."""
    held: list[Stretch] = []
    count = 0
    for stretch in _stretches(export):
        held.append(stretch)
        count += len(stretch.bounds_s)
        if export.scans or count >= READ_STEPS:
            yield held
            held, count = [], 0
    if held:
        yield held


def _stretches(export: Export) -> Iterator[Stretch]:
    step, zone = export.step, export.site.zone
    for number, (sensor, first_s, last_s) in enumerate(export.spans):
        start_s, end_s = export.step_around(first_s)[0], export.step_around(last_s - 1)[1]
        for placement, (at_s, until_s) in placements.placements_in(sensor, start_s, end_s):
            while at_s < until_s:
                next_s = min(export.step_around(min(at_s + _reach_s(export), until_s) - 1)[1], until_s)
                # The first step may be the rest of one that a placement split.
                whole_s = next_s if step == 1 else min(export.step_around(at_s)[1], next_s)
                bounds_s = [(at_s, whole_s), *steps(zone, whole_s, next_s, step)]
                done = (number + (next_s - start_s) / (end_s - start_s)) / len(export.spans)
                yield Stretch(sensor, placement, bounds_s, done)
                at_s = next_s


def _reach_s(export: Export) -> int:
    if export.step == 1:
        return READ_STEPS if export.bands else READ_SECONDS
    return min(READ_STEPS * export.step_s, DAY_S) if export.scans else READ_STEPS * export.step_s


def _read(export: Export, stretches: list[Stretch], schema: pl.Schema) -> pl.DataFrame:
    site = export.site
    owner = np.arange(len(stretches)).repeat([len(stretch.bounds_s) for stretch in stretches])
    periods = [(stretch.sensor.pk, *bounds) for stretch in stretches for bounds in stretch.bounds_s]
    if export.step == 1:
        times_s, found = _seconds(export, periods[0])
        bounds_s, owner = np.column_stack([times_s, times_s + 1]), np.zeros(len(times_s), int)
    else:
        bounds_s, found = np.array(periods)[:, 1:], history.columns(site, periods, export.when, export.fine, l50=True)
    kept = (found["covered_s"] > 0) | (found["excluded_s"] > 0)
    if not kept.any():
        return schema.to_frame()
    owner, bounds_s = owner[kept], bounds_s[kept]
    found = {name: values[kept] for name, values in found.items() if name in schema}
    if export.bands:
        keys = np.array([stretch.sensor.pk for stretch in stretches])[owner]
        levels_db, widths = spectra.spectra_and_widths(
            list(zip(keys.tolist(), *bounds_s.T.tolist(), strict=True)), export.when
        )
        found |= dict(zip(map(band_name, NOMINAL_HZ), levels_db.round(2).T, strict=True))
        found["band_width"] = np.where(np.isfinite(levels_db).any(axis=1), np.array(widths, object), np.array(None))
    where = pl.DataFrame(
        [{"sensor": s.sensor.slug, "name": str(s.sensor), **placements.describe(s.placement)} for s in stretches],
        infer_schema_length=None,
    )
    local_s = bounds_s[:, 0] + zone_offsets(site.zone)(bounds_s[:, 0])
    return (
        where[owner]
        .with_columns(
            *(_series(name, values) for name, values in found.items() if name in schema),
            start=pl.Series(bounds_s[:, 0] * 1000),
            end=pl.Series(bounds_s[:, 1] * 1000),
            local_start=pl.Series(local_s * 1000).cast(pl.Datetime("ms")).dt.strftime("%Y-%m-%d %H:%M:%S"),
        )
        .select(pl.col(name).cast(kind) for name, kind in schema.items())
    )


def _seconds(export: Export, period: tuple[int, int, int]) -> tuple[np.ndarray, Columns]:
    """As `history.columns` would give for each second, without planning how to read each."""
    (records,) = history.read_seconds([period])
    hours = weekday_and_hour(records["time_s"], zone_offsets(export.site.zone))
    records = records[export.when.mask(export.site.day_periods)[hours]]
    each = np.arange(len(records))
    tallies = Tallies.of(records, each, each + 1)
    return records["time_s"], history.summarise_for(export.site, tallies, 1, fine=export.fine)


def _series(name: str, values: np.ndarray) -> pl.Series:
    if values.dtype == object:
        return pl.Series(name, values.tolist(), pl.String)
    return pl.Series(name, np.ascontiguousarray(values), nan_to_null=True)
