"""Where sensors stand and stood, without building a model for each."""

import math
from dataclasses import dataclass

from django.db.models import F, FloatField, Func, QuerySet

from apps.sensors.models import Placement, Sensor


@dataclass
class Place:
    sensor: str
    name: str
    lon: float
    lat: float
    since_s: float
    until_s: float = math.inf


def places(sensors: QuerySet[Sensor]) -> list[Place]:
    """A place for each stay. A new calibration or height is no move."""
    lon, lat = (Func(F("position"), function=name, output_field=FloatField()) for name in ("ST_X", "ST_Y"))
    rows = Placement.objects.filter(sensor__in=sensors).order_by("sensor", "since")
    found: list[Place] = []
    for slug, name, x, y, since in rows.values_list("sensor__slug", "sensor__name", lon, lat, "since"):
        if not found or found[-1].sensor != slug:
            found.append(Place(slug, name or slug, x, y, -math.inf))
        elif (found[-1].lon, found[-1].lat) != (x, y):
            found[-1].until_s = since.timestamp()
            found.append(Place(slug, name or slug, x, y, since.timestamp()))
    return found
