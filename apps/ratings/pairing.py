"""Ratings beside what was measured and predicted at their moments.

Nothing of that is stored with a rating, so late frames, calibration, exclusions and a new model all reach it.
"""

from collections.abc import Iterator
from itertools import islice

import numpy as np
import polars as pl
from django.db.models import QuerySet

from apps.ratings.models import Rating
from apps.ratings.scales import KEYS, TOP
from apps.sensors.models import Sensor, Site, placement_at
from apps.soundscape import history
from ml.indicators.clock import When
from ml.indicators.summary import pleasantness_inputs
from ml.sources import MAIN_SOURCES

BATCH = 1000  # their seconds stay under `history.MAX_SCANNED_S`
MIN_JUDGED_S = 20  # less says too little of what the visitor heard
MEASURED = ("covered_s", "weather_s", "excluded_s", "laeq_db", "lamax_db", "la10_db", "la50_db", "la90_db", "l50_db")
_STORED = {
    "sensor_id": pl.Int64,
    "kind": pl.String,
    "day": pl.Date,
    "start_s": pl.Int64,
    "end_s": pl.Int64,
    **dict.fromkeys(KEYS, pl.Int64),
}


def paired(site: Site, ratings: QuerySet[Rating]) -> pl.DataFrame:
    return pl.concat(batches(site, ratings))


def batches(site: Site, ratings: QuerySet[Rating]) -> Iterator[pl.DataFrame]:
    """At least one, so that there are always columns."""
    rows = iter(list(ratings.values_list(*_STORED)))
    yield _pair(site, list(islice(rows, BATCH)))
    while batch := list(islice(rows, BATCH)):
        yield _pair(site, batch)


def _pair(site: Site, rows: list[tuple[object, ...]]) -> pl.DataFrame:
    stored = pl.DataFrame(rows, _STORED, orient="row")
    periods = stored.select("sensor_id", "start_s", "end_s").rows()
    sensors = Sensor.objects.prefetch_related("placements").in_bulk(set(stored["sensor_id"]))
    placements = {key: list(sensor.placements.all()) for key, sensor in sensors.items()}
    places = [
        (sensors[key].slug, str(sensors[key]), *placement_at(placements[key], end_s - 1).spot[:2])
        for key, _, end_s in periods
    ]
    tallies = history.tally(periods, When())
    summary = history.summarise_for(site, tallies, (stored["end_s"] - stored["start_s"]).to_numpy())
    l50_db, presence = pleasantness_inputs(tallies.sums)
    judged = np.where(summary["presence_covered_s"] >= MIN_JUDGED_S, 1, np.nan)
    numbers = {
        "predicted_pleasantness": summary["pleasantness"] * judged,
        **{f"predicted_{name}": (presence[:, i] * TOP * judged).round(2) for i, name in enumerate(MAIN_SOURCES)},
        "pleasantness_uncertainty": summary["pleasantness_uncertainty"] * judged,
        **{name: summary[name] for name in MEASURED},
        "minute_l50_db": (l50_db * judged).round(2),
    }
    names = {name: pl.Series(summary[name].tolist(), dtype=pl.String) for name in ("pleasantness_model", "model")}
    where = {"sensor": pl.String, "name": pl.String, "lon": pl.Float64, "lat": pl.Float64}
    return (
        pl.DataFrame(places, where, orient="row")
        .hstack(stored.select("kind", "day", start=_time("start_s"), end=_time("end_s")))
        .hstack(stored.select(KEYS))
        .hstack(pl.DataFrame(numbers, nan_to_null=True))
        .with_columns(**names)
    )


def _time(column: str) -> pl.Expr:
    return pl.from_epoch(column, "s")
