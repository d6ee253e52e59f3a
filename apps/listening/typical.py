"""The real minute that is most like the others of a period."""

from collections.abc import Collection

import numpy as np
from django.db import connection

from apps.sensors.models import Sensor
from apps.soundscape import history
from ml.acoustics.bands import to_db, to_energy
from ml.indicators.seconds import probabilities
from ml.sources import MAIN_SOURCES

SAMPLE = 600  # minutes, drawn evenly from those that match
LEVEL_SCALE_DB = 10  # counts as much as a source that is always heard against one that never is


def typical_minute(
    sensor: Sensor, start_s: int, end_s: int, weekdays: Collection[int], hours: Collection[int]
) -> tuple[int, int] | None:
    """The bounds of its data. Weekdays run from 1 for Monday; they and the hours are the site's."""
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT start_s FROM soundscape_minute, timezone(%s, to_timestamp(start_s)) AS local
               WHERE sensor_id = %s AND start_s >= %s AND start_s < %s
                 AND date_part('isodow', local) = ANY(%s) AND date_part('hour', local) = ANY(%s)
               ORDER BY hashint8(start_s) LIMIT %s""",
            [sensor.site.timezone, sensor.pk, start_s, end_s, list(weekdays), list(hours), SAMPLE],
        )
        periods = [(sensor.pk, minute_s, minute_s + 60) for (minute_s,) in cursor.fetchall()]
    minutes = [minute for minute in history.read_seconds(periods) if len(minute) and not minute["excluded"].any()]
    if not minutes:
        return None
    enough_s = np.median([len(minute) for minute in minutes])
    minutes = [minute for minute in minutes if len(minute) >= enough_s]
    traits = np.array([_traits(minute) for minute in minutes])
    chosen = minutes[np.abs(traits - np.median(traits, axis=0)).sum(axis=1).argmin()]
    return int(chosen["time_s"][0]), int(chosen["time_s"][-1]) + 1


def _traits(seconds: np.ndarray) -> list[float]:
    levels_db = seconds["la"] / 100
    presence = np.nan_to_num(probabilities(seconds)[:, : len(MAIN_SOURCES)]).mean(axis=0)
    return [
        float(to_db(to_energy(levels_db).mean())) / LEVEL_SCALE_DB,
        float(np.median(levels_db)) / LEVEL_SCALE_DB,
        *presence,
    ]
