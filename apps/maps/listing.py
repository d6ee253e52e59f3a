"""Many sensors and their placements, in two queries and without building a model for each."""

from typing import NamedTuple

from django.db import connection
from django.db.models import QuerySet

from apps.sensors.models import Sensor
from apps.soundscape import stored


class Place(NamedTuple):
    since_s: int
    spot: tuple[float, float, float | None]
    calibration_db: float


class Listed(NamedTuple):
    key: int
    slug: str
    name: str
    state: str
    places: list[Place]


def listed(sensors: QuerySet[Sensor]) -> list[Listed]:
    rows = sensors.values_list("pk", "slug", "name", "state")
    found = {key: Listed(key, slug, name or slug, state, []) for key, slug, name, state in rows}
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT sensor_id, date_part('epoch', since)::int8, ST_X(position), ST_Y(position), height_m,
                      calibration_db::float8 FROM sensors_placement WHERE sensor_id = ANY(%s::int[]) ORDER BY since""",
            [stored.array(found)],
        )
        for key, since_s, lon, lat, height_m, calibration_db in cursor.fetchall():
            found[key].places.append(Place(since_s, (lon, lat, height_m), calibration_db))
    return [sensor for sensor in found.values() if sensor.places]
