"""Analysed seconds into minutes, hours, days and latest states. The caller holds the sensors' locks."""

import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import orjson
from django.db import connection
from psycopg2.extras import execute_values

from apps.ingest.reading import AHEAD_S
from apps.sensors.models import Placement, Sensor
from apps.soundscape import codec, history
from apps.soundscape.history import Period
from apps.soundscape.models import Latest, Rollup
from ml.indicators.clock import QUARTER_S, day_around, hour_around, zone_offsets
from ml.indicators.events import is_heard
from ml.indicators.tally import Tally

LATEST_S = 60
MIN_SILENCE_S, MAX_BATCH_S = 60, 3600


def record(sensors: dict[int, Sensor], periods: Sequence[Period], results: Sequence[np.ndarray]) -> list[Sensor]:
    """Each sensor's periods are in order of time. Returns the sensors whose latest state changed."""
    _write_minutes(periods, results)
    newest, touched = {}, defaultdict(list)
    for (key, start_s, end_s), seconds in zip(periods, results, strict=True):
        if len(seconds):
            newest[key] = seconds
            touched[key].append((start_s, end_s))
    states, changed = Latest.objects.in_bulk(list(touched)), []
    for key, spans in touched.items():
        sensor = sensors[key]
        latest = states.get(key) or Latest(
            sensor_id=key, end_s=0, newest_s=0, stale_at_s=0, rolled_s=0, timezone=sensor.site.timezone
        )
        before = latest.end_s, latest.newest_s, latest.timezone
        _advance(latest, newest[key])
        recent = any(end_s > latest.end_s - LATEST_S for _, end_s in spans)
        if recent or before != (latest.end_s, latest.newest_s, sensor.site.timezone):
            changed.append(latest)
        _roll(sensor, latest, spans)
    _write_latest(sensors, changed)
    return [sensors[latest.sensor_id] for latest in changed]


def _advance(latest: Latest, seconds: np.ndarray) -> None:
    end_s, now_s = int(seconds["time_s"][-1]) + 1, time.time()
    latest.newest_s = max(latest.newest_s, end_s)
    clock_put_right = latest.end_s > now_s + AHEAD_S >= end_s > now_s - MIN_SILENCE_S
    if end_s > latest.end_s or clock_put_right:
        # A sensor is silent once it has missed about two of its own batches.
        batch_s = max(min(int((seconds["time_s"] >= latest.end_s).sum()), MAX_BATCH_S), int(seconds["period_s"][-1]))
        latest.end_s, latest.stale_at_s = end_s, end_s + max(MIN_SILENCE_S, 2 * batch_s + 30)


def _write_minutes(periods: Sequence[Period], results: Sequence[np.ndarray]) -> None:
    """Two periods of one sensor never share a minute; `analysis` merges those that would."""
    edges = [
        edge for key, start, end in periods for edge in ((key, start // 60 * 60, start), (key, end, -(-end // 60) * 60))
    ]
    kept, rows = history.read_seconds(edges), []
    for (key, _, _), before, new, after in zip(periods, kept[::2], results, kept[1::2], strict=True):
        if not len(new):
            continue
        seconds = np.frombuffer(before.tobytes() + new.tobytes() + after.tobytes(), new.dtype)
        minutes, firsts = np.unique(seconds["time_s"] // 60, return_index=True)
        heard = np.logical_or.reduceat(is_heard(seconds), firsts)
        for minute, bits, own in zip(
            minutes, heard @ (1 << np.arange(heard.shape[1])), np.split(seconds, firsts[1:]), strict=True
        ):
            rows.append((key, int(minute) * 60, int(bits), codec.pack_seconds(own)))
    _upsert("soundscape_minute", ("sensor_id", "start_s"), ("heard", "seconds"), rows)


def _roll(sensor: Sensor, latest: Latest, spans: list[tuple[int, int]]) -> None:
    """Tally the finished hours and days that changed. The hour in progress is read from its minutes."""
    zone = sensor.site.zone
    if latest.timezone != sensor.site.timezone:
        sensor.rollups.all().delete()
        spans = [(start_s, start_s + 1) for start_s in sensor.minutes.values_list("start_s", flat=True)]
        latest.timezone, latest.rolled_s = sensor.site.timezone, 0
    rolled_s = hour_around(zone, latest.newest_s - 1)[0]
    if 0 < latest.rolled_s < rolled_s:
        spans = [*spans, (latest.rolled_s, latest.rolled_s + 1)]
    latest.rolled_s = rolled_s
    quarters = {
        q for start_s, end_s in spans for q in range(start_s // QUARTER_S * QUARTER_S, min(end_s, rolled_s), QUARTER_S)
    }
    hours_by_day = defaultdict(list)
    for hour in {hour_around(zone, quarter) for quarter in quarters}:
        hours_by_day[day_around(zone, hour[0])].append((sensor.pk, *hour))
    for day, hours in hours_by_day.items():
        tallies = (Tally.of(seconds, zone_offsets(zone)) for seconds in history.read_seconds(hours))
        _write_rollups(Rollup.HOUR, hours, tallies)
        if day[1] <= rolled_s:
            whole = [(sensor.pk, *day)]
            _write_rollups(Rollup.DAY, whole, map(Tally.total, history.read_tallies(whole, Rollup.HOUR)))


def _write_rollups(unit: str, periods: list[Period], tallies: Iterable[Tally]) -> None:
    rows = [
        (key, unit, start_s, codec.pack_tally(tally)) for (key, start_s, _), tally in zip(periods, tallies, strict=True)
    ]
    _upsert("soundscape_rollup", ("sensor_id", "unit", "start_s"), ("tally",), rows)


def _write_latest(sensors: dict[int, Sensor], states: list[Latest]) -> None:
    placed_s = defaultdict(list)
    for key, since in Placement.objects.filter(sensor__in=list(sensors)).values_list("sensor", "since"):
        placed_s[key].append(int(since.timestamp()))
    for state in states:
        state.start_s = max([state.end_s - LATEST_S, *(s for s in placed_s[state.sensor_id] if s < state.end_s)])
    columns, rows = ("start_s", "end_s", "newest_s", "stale_at_s", "rolled_s", "timezone"), []
    recent = history.read_seconds([(state.sensor_id, state.start_s, state.end_s) for state in states])
    for state, seconds in zip(states, recent, strict=True):
        site = sensors[state.sensor_id].site
        summary = history.summarise_for(site, Tally.of(seconds, zone_offsets(site.zone)), state.end_s - state.start_s)
        rows.append((state.sensor_id, *(getattr(state, name) for name in columns), orjson.dumps(summary).decode()))
    _upsert("soundscape_latest", ("sensor_id",), (*columns, "summary"), rows)


def _upsert(table: str, key: tuple[str, ...], values: tuple[str, ...], rows: Sequence[tuple[Any, ...]]) -> None:
    """As `bulk_create(update_conflicts=True)`, without building a model for each row."""
    changes = ", ".join(f"{name} = excluded.{name}" for name in values)
    statement = f"INSERT INTO {table} ({', '.join(key + values)}) VALUES %s"
    statement += f" ON CONFLICT ({', '.join(key)}) DO UPDATE SET {changes}"
    with connection.cursor() as cursor:
        execute_values(cursor, statement, rows, page_size=500)
