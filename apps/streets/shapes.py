"""A site's stored shapes, for drawing and for computing."""

import gzip
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import orjson
import shapely
from django.contrib.gis.db.models.functions import AsGeoJSON, AsWKB
from django.contrib.gis.geos import Polygon
from django.db.models import Case, F, FloatField, Func, Max, QuerySet, When

from apps.maps.models import OSM_CREDIT, Shape
from apps.sensors.models import Site

MOST_DRAWN = 20_000
STREET_WEIGHT = 5  # how many times its length a street counts for, against the outline of an area
Box = tuple[float, float, float, float]


class Edition(NamedTuple):
    """One state of a site's base map: a key for whatever is computed from it."""

    site: int
    last_shape: int | None
    sources: tuple[tuple[int, str], ...]

    @classmethod
    def of(cls, site: Site) -> "Edition":
        sources = site.map_sources.order_by("pk").values_list("pk", "credit")
        return cls(site.pk, site.shapes.aggregate(last=Max("pk"))["last"], tuple(sources))

    @property
    def shapes(self) -> QuerySet[Shape]:
        return Shape.objects.filter(site=self.site)

    @property
    def credits(self) -> list[dict[str, str]]:
        texts = dict.fromkeys(credit for _, credit in self.sources if credit)
        link = "https://www.openstreetmap.org/copyright"
        return [{"text": text, "url": link if OSM_CREDIT in text else ""} for text in texts]


def geometries(shapes: QuerySet[Shape], *fields: str) -> tuple[np.ndarray, list[np.ndarray]]:
    """In shapely's form, and a column for each of the fields."""
    rows = list(shapes.order_by("pk").values_list(AsWKB("geometry"), *fields))
    columns = [np.array([row[number] for row in rows], object) for number in range(1, len(fields) + 1)]
    return shapely.from_wkb(np.array([bytes(row[0]) for row in rows], object)), columns


def drawn(edition: Edition, box: Box | None) -> bytes:
    """Gzipped GeoJSON of the largest shapes, in the order in which they are drawn."""
    shapes = edition.shapes.filter(geometry__bboverlaps=Polygon.from_bbox(box)) if box else edition.shapes
    length, outline = (
        Func(F("geometry"), function=f, output_field=FloatField()) for f in ("ST_Length", "ST_Perimeter")
    )
    size = Case(When(kind=Shape.Kind.STREET, then=length * STREET_WEIGHT), default=length + outline)
    largest = Shape.objects.filter(pk__in=shapes.order_by(size.desc(), "pk").values("pk")[: MOST_DRAWN + 1])
    rows = list(largest.order_by("pk").values_list("kind", "subkind", "name", AsGeoJSON("geometry", precision=6)))
    order = {kind: place for place, kind in enumerate(Shape.Kind.values)}
    features = [
        {"type": "Feature", "geometry": orjson.Fragment(shape), "properties": {"kind": k, "subkind": s, "name": name}}
        for k, s, name, shape in sorted(rows[:MOST_DRAWN], key=lambda row: order[row[0]])
    ]
    about = {"type": "FeatureCollection", "credits": edition.credits, "complete": len(rows) <= MOST_DRAWN}
    return gzip.compress(orjson.dumps(about | {"features": features}), 5)


@lru_cache(16)
def drawn_whole(edition: Edition) -> bytes:
    return drawn(edition, None)
