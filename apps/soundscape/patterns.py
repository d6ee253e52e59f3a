"""How a place sounds by the hour: through a period, through the week, and usually."""

import numpy as np

from apps.sensors.models import Sensor
from apps.soundscape import codec, history, stored
from apps.soundscape.models import Latest
from ml.errors import InputError
from ml.indicators.calendar import HOUR
from ml.indicators.clock import When, hour_around, steps, weekday_and_hour, zone_offsets
from ml.indicators.summary import Columns
from ml.indicators.tally import Tallies
from ml.sources import SOURCES

MAX_HOURLY_DAYS = 5 * 366
USUAL_DAYS, MIN_USUAL_DAYS, MAX_USUAL_SPAN_DAYS = 28, 2, 8
PRESENCES = {f"presence_{source}" for source in SOURCES}
PATTERN = ("covered_s", "weather_s", "excluded_s", "laeq_db", "pleasantness")


def hourly(sensor: Sensor, start_s: int, end_s: int) -> Columns:
    """Each local hour that has data, cut at the period's bounds. It has no percentiles, and is the quicker for it."""
    starts_s, tallies = _hours(sensor, start_s, end_s)
    weekday, hour = weekday_and_hour(starts_s, zone_offsets(sensor.site.zone))
    return {"start_s": starts_s, "weekday": weekday, "hour": hour, **_pattern(sensor, tallies)}


def week(sensor: Sensor, start_s: int, end_s: int) -> Columns:
    """(7, 24) each, from Monday."""
    starts_s, tallies = _hours(sensor, start_s, end_s)
    weekday, hour = weekday_and_hour(starts_s, zone_offsets(sensor.site.zone))
    totals = tallies.added(np.arange(len(tallies)), weekday * 24 + hour, 7 * 24)
    return {name: values.reshape(7, 24) for name, values in _pattern(sensor, totals).items()}


def usual(sensor: Sensor, start_s: int, end_s: int) -> Columns:
    """For each local hour of the period, the same hour on the weekdays or the weekends of the four weeks before it."""
    if end_s - start_s > MAX_USUAL_SPAN_DAYS * 86_400:
        raise InputError(f"Ask for what is usual in at most {MAX_USUAL_SPAN_DAYS} days at a time.")
    zone = sensor.site.zone
    start_s, end_s = hour_around(zone, start_s)[0], hour_around(zone, end_s - 1)[1]
    starts_s, ends_s = np.array(steps(zone, start_s, end_s, "hour"), np.int64).reshape(-1, 2).T.copy()
    weekday, hour = (values[:, None] for values in weekday_and_hour(starts_s, zone_offsets(zone)))
    since_s = start_s - USUAL_DAYS * 86_400 - 3600
    past, moves_s = hourly(sensor, since_s, end_s), np.array([span[0] for _, span in sensor.stays(since_s, end_s)])
    days_before = np.rint((starts_s[:, None] - past["start_s"]) / 86_400)
    alike = (past["hour"] == hour) & ((past["weekday"] >= 5) == (weekday >= 5))
    alike &= (days_before >= 1) & (days_before <= USUAL_DAYS)
    alike &= moves_s.searchsorted(past["start_s"], "right") == moves_s.searchsorted(ends_s)[:, None]  # the same stay
    days = alike.sum(axis=1)
    alike &= (days >= MIN_USUAL_DAYS)[:, None]

    def percentile(name: str, percent: int) -> np.ndarray:
        """Sorting puts NaN last, so each row's values are its first."""
        values = np.sort(np.column_stack([np.where(alike, past[name], np.nan), np.full(len(alike), np.nan)]))
        rank = np.maximum(np.isfinite(values).sum(axis=1) - 1, 0) * percent / 100
        below, above = (values[np.arange(len(values)), way(rank).astype(int)] for way in (np.floor, np.ceil))
        return (below + (above - below) * (rank % 1)).round(3)

    return {
        "start_s": starts_s,
        "end_s": ends_s,
        "days": days,
        **{
            f"{name}_db": percentile("laeq_db", percent)
            for name, percent in (("low", 10), ("median", 50), ("high", 90))
        },
        **{name: percentile(name, 50) for name in past if name.startswith("presence_")},
    }


def _hours(sensor: Sensor, start_s: int, end_s: int) -> tuple[np.ndarray, Tallies]:
    zone = sensor.site.zone
    with history.snapshot():
        state = Latest.objects.filter(sensor=sensor).values_list("rolled_s", "newest_s").first() or (0, 0)
        end_s = min(end_s, state[1])
        if end_s - start_s > MAX_HOURLY_DAYS * 86_400:
            start_s = max(start_s, history.extents([sensor.pk])[sensor.pk][0])
        if end_s - start_s > MAX_HOURLY_DAYS * 86_400:
            raise InputError(f"Ask for the hours of at most {MAX_HOURLY_DAYS} days at a time.")
        first_s = min(hour_around(zone, start_s - 1)[1], end_s)
        last_s = max(hour_around(zone, min(end_s, state[0]))[0], first_s)
        _, starts_s, (sums,) = stored.read_rollups([(sensor.pk, first_s, last_s, HOUR)], ["sums"])
        edges = steps(zone, start_s, first_s, "hour") + steps(zone, max(last_s, start_s), end_s, "hour")
        parts = [codec.unpack_tallies(sums), history.tally([(sensor.pk, *edge) for edge in edges], When())]
    starts_s, tallies = np.append(starts_s, [edge[0] for edge in edges]).astype(np.int64), Tallies.stack(parts)
    rows = starts_s.argsort()
    rows = rows[tallies.sums["covered_s"][rows].any(axis=1)]
    return starts_s[rows], tallies.added(rows, np.arange(len(rows)), len(rows))


def _pattern(sensor: Sensor, tallies: Tallies) -> Columns:
    return only(history.summarise_for(sensor.site, tallies, 3600), *PATTERN)


def only(columns: Columns, *names: str) -> Columns:
    """Those, and the presence of each source."""
    return {name: values for name, values in columns.items() if name in names or name in PRESENCES}
