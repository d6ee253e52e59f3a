"""Sensors as files that can be edited and imported again."""

import csv
import io
from collections.abc import Iterable, Sequence
from typing import Any

import orjson
from django.db.models import F, FloatField, Func, QuerySet
from django.db.models.functions import Now
from django.urls import reverse

from apps.sensors.models import Placement, Sensor
from apps.sensors.spreadsheets import as_text

COLUMNS = ("id", "name", "site", "state", "public", "latitude", "longitude", "height_m", "calibration_db")
Record = dict[str, Any]


def records(sensors: QuerySet[Sensor]) -> list[Record]:
    """Each with `COLUMNS` as it stands now, its `key`, and since when it has stood there."""
    x, y = (Func(F("position"), function=name, output_field=FloatField()) for name in ("ST_X", "ST_Y"))
    placements = Placement.objects.filter(sensor__in=sensors.order_by().values("pk")).order_by("sensor__slug", "since")
    own = ("sensor__slug", "sensor__name", "sensor__site__slug", "sensor__state", "sensor__public")
    rows = placements.values_list(*own, y, x, "height_m", "calibration_db", "sensor", "since", Now())
    found: dict[str, Record] = {}
    for *values, now in rows:
        record = dict(zip((*COLUMNS, "key", "placed"), values, strict=True))
        if record["id"] not in found or record["placed"] <= now:  # the first placement covers all earlier time
            found[record["id"]] = record
    return list(found.values())


def as_csv(sensors: QuerySet[Sensor]) -> bytes:
    return _table(COLUMNS, ([record[name] for name in COLUMNS] for record in records(sensors)))


def as_geojson(sensors: QuerySet[Sensor]) -> bytes:
    features = [
        {
            "type": "Feature",
            "id": record["id"],
            "geometry": {"type": "Point", "coordinates": [record["longitude"], record["latitude"]]},
            "properties": {name: record[name] for name in COLUMNS if name not in ("latitude", "longitude")},
        }
        for record in records(sensors)
    ]
    return orjson.dumps({"type": "FeatureCollection", "features": features}, default=float)


def tokens_csv(tokens: Iterable[tuple[Sensor, str]], origin: str) -> bytes:
    rows = ([sensor.slug, token, origin + reverse("frames", args=[sensor.slug])] for sensor, token in tokens)
    return _table(("id", "token", "url"), rows)


def _table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> bytes:
    """With a byte order mark, without which Excel takes UTF-8 for another encoding."""
    text = io.StringIO()
    writer = csv.writer(text)
    writer.writerow(header)
    writer.writerows([_cell(value) for value in row] for row in rows)
    return text.getvalue().encode("utf-8-sig")


def _cell(value: Any) -> Any:
    return as_text(value) if isinstance(value, str) else str(value).lower() if isinstance(value, bool) else value


FORMATS = {"csv": (as_csv, "text/csv; charset=utf-8"), "geojson": (as_geojson, "application/geo+json")}
