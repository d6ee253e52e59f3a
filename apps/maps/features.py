"""A site's sensors as a table with flat names: as GeoJSON features (RFC 7946) for any GIS, or as the map's columns."""

import time
from collections.abc import Collection
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import QuerySet

from apps.maps.listing import Listed, Place, listed
from apps.sensors.models import Sensor, Site, placement_at, stays
from apps.sensors.stamps import iso
from apps.soundscape import codec, history, named, stored
from apps.soundscape.indicators import INDICATORS
from apps.soundscape.models import Latest
from ml.indicators.clock import QUARTER_S, When
from ml.indicators.summary import Columns, as_lists, as_rows

Feature = dict[str, Any]
Table = dict[str, list[Any]]  # a row for each place where a sensor stood
MAPPED = (
    "sensor",
    "name",
    "state",
    "lon",
    "lat",
    "end_s",
    "stale_at_s",
    "moved_at_s",
    "coverage",
    "ambiance",
    "presence_reason",
    *INDICATORS,
)


def site_table(
    site: Site,
    sensors: QuerySet[Sensor],
    start_s: int | None = None,
    end_s: int | None = None,
    when: When = When(),
    *,
    fine: bool = False,
    names: Collection[str] | None = None,
) -> Table:
    """With no bounds and no filter, each sensor's last minute of data, where it stands now."""
    l50 = names is None or "l50_db" in names
    with history.snapshot():
        if start_s is None and end_s is None and when == When():
            table, columns = _latest(site, listed(sensors.exclude(state=Sensor.State.RETIRED)), l50)
        else:
            table, columns = _period(site, listed(sensors), start_s, end_s, when, fine, l50)
    if names is None:
        return table | as_lists(columns) | _named(site, table, when)
    table |= as_lists({name: columns[name] for name in names if name in columns})
    chosen = {name: table[name] for name in names if name in table}
    return chosen | _named(site, table, when) if names is MAPPED else chosen


def site_columns(
    site: Site, sensors: QuerySet[Sensor], start_s: int | None = None, end_s: int | None = None, when: When = When()
) -> Table:
    """One row a sensor: if it moved in the period, of the last place where it has data."""
    table = site_table(site, sensors, start_s, end_s, when, names=MAPPED)
    chosen: dict[str, int] = {}
    for row, slug in enumerate(table["sensor"]):
        if slug not in chosen or table["coverage"][row] or not table["coverage"][chosen[slug]]:
            chosen[slug] = row
    return table if len(chosen) == len(table["sensor"]) else rows_of(table, list(chosen.values()))


def rows_of(table: Table, rows: list[int]) -> Table:
    return {name: [values[row] for row in rows] for name, values in table.items()}


def as_features(table: Table) -> list[Feature]:
    properties: Table = {}
    for name, values in table.items():
        if name in ("start_s", "end_s", "stale_at_s", "moved_at_s"):
            stamps = {time_s: None if time_s is None else iso(time_s) for time_s in set(values)}
            properties[name.removesuffix("_s")] = list(map(stamps.get, values))
        elif name not in ("id", "lon", "lat"):
            properties[name] = values
    return [
        {"type": "Feature", "geometry": {"type": "Point", "coordinates": (lon, lat)}, "properties": row, "id": key}
        for key, lon, lat, row in zip(table["id"], table["lon"], table["lat"], as_rows(properties), strict=True)
    ]


def drop_empty_columns(features: list[Feature]) -> None:
    """GDAL takes a property that is null in every feature for text."""
    filled = {name for feature in features for name, value in feature["properties"].items() if value is not None}
    for feature in features:
        feature["properties"] = {name: value for name, value in feature["properties"].items() if name in filled}


def _named(site: Site, table: Table, when: When) -> Table:
    """The site's named sources. They are followed a little behind, so the latest state spans 15 minutes."""
    if not (sources := named.of_sites([site.pk])):
        return {}
    keys = dict(site.sensors.filter(slug__in=table["sensor"]).values_list("slug", "pk"))
    starts_s, ends_s = table["start_s"], [end_s or 0 for end_s in table["end_s"]]
    if "moved_at_s" in table:
        starts_s = [max(end - QUARTER_S, moved or 0) for end, moved in zip(ends_s, table["moved_at_s"], strict=True)]
    periods = list(zip([keys.get(slug, 0) for slug in table["sensor"]], starts_s, ends_s, strict=True))
    return as_lists({key: source.presence(periods, when) for key, source in sources.items()})


def _latest(site: Site, sensors: list[Listed], l50: bool) -> tuple[Table, Columns]:
    fields = stored.TALLY if l50 else stored.A_TALLY
    with connection.cursor() as cursor:
        cursor.execute(
            f"SELECT sensor_id, start_s, end_s, stale_at_s, {', '.join(fields)} FROM {Latest._meta.db_table} "
            "WHERE sensor_id = ANY(%s::int[])",
            [stored.array(sensor.key for sensor in sensors)],
        )
        states = {state[0]: state[1:] for state in cursor.fetchall()}
    now_s, rows, times, moves = time.time(), [], [], []
    for sensor in sensors:
        place, state, moved_s = sensor.places[0], states.get(sensor.key), None
        if len(sensor.places) > 1:
            place, visits = placement_at(sensor.places, now_s), stays(sensor.places, 0, int(now_s) + 1)
            moved_s = visits[-1][1][0] or None
            if state and placement_at(sensor.places, state[1] - 1).spot[:2] != place.spot[:2]:
                state = None  # its last minute was elsewhere
        rows.append((sensor, place, sensor.slug))
        times.append(state or (None, None, None))
        moves.append(moved_s)
    known = np.array([row for row, state in enumerate(times) if state[0] is not None], int)
    tallies = codec.unpack_tallies(
        *([times[row][column] for row in known.tolist()] for column in range(-len(fields), 0))
    )
    starts_s, ends_s, stale_at_s = ([state[column] for state in times] for column in range(3))
    day_periods = (
        history.calendar_of(site.timezone, site.periods).slices(np.array(ends_s)[known].astype(np.int64) - 1) % 3
    )
    tallies = tallies.placed(day_periods).added(np.arange(len(known)), known, len(rows))
    spans_s = [end - start if end else 0 for start, end in zip(starts_s, ends_s, strict=True)]
    table = _table(site, rows) | {"start_s": starts_s, "end_s": ends_s, "stale_at_s": stale_at_s, "moved_at_s": moves}
    table["stale"] = [time_s is None or time_s < now_s for time_s in stale_at_s]
    return table, history.summarise_for(site, tallies, spans_s)


def _period(
    site: Site, sensors: list[Listed], start_s: int | None, end_s: int | None, when: When, fine: bool, l50: bool
) -> tuple[Table, Columns]:
    rows, periods = [], []
    for sensor, (key, *bounds) in zip(sensors, history.bounded([s.key for s in sensors], start_s, end_s), strict=True):
        for number, (place, period) in enumerate(stays(sensor.places, *bounds), 1):
            rows.append((sensor, place, sensor.slug if number == 1 else f"{sensor.slug}:{number}"))
            periods.append((key, *period))
    columns = history.columns(site, periods, when, fine, l50=l50)
    table = _table(site, rows) | {
        "start_s": [period[1] for period in periods],
        "end_s": [period[2] for period in periods],
    }
    shown = np.flatnonzero((columns["covered_s"] > 0) | np.array([row[0].state != "retired" for row in rows], bool))
    return rows_of(table, shown.tolist()), {name: values[shown] for name, values in columns.items()}


def _table(site: Site, rows: list[tuple[Listed, Place, str]]) -> Table:
    return {
        "id": [key for _, _, key in rows],
        "sensor": [sensor.slug for sensor, _, _ in rows],
        "name": [sensor.name for sensor, _, _ in rows],
        "state": [sensor.state for sensor, _, _ in rows],
        "simulated": [site.simulated] * len(rows),
        **{name: [place.spot[axis] for _, place, _ in rows] for axis, name in enumerate(("lon", "lat", "height_m"))},
        "calibration_db": [place.calibration_db for _, place, _ in rows],
    }
