"""A site's indicator between its sensors."""

import hashlib
import math
import time
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

import numpy as np
import orjson
import shapely
from django.db.models import QuerySet

from apps.maps import features
from apps.maps.listing import listed
from apps.maps.models import Shape
from apps.sensors.models import Sensor, Site
from apps.soundscape.indicators import INDICATORS, Indicator
from apps.streets.shapes import Edition, geometries
from ml.indicators.clock import When
from ml.interpolation.contours import contours
from ml.interpolation.estimate import errors, estimate
from ml.interpolation.layout import StreetLayout, SurfaceLayout, lay_out
from ml.interpolation.plane import Plane
from ml.interpolation.scales import LEVEL, Scale

LEAST_COVERAGE = 0.25  # of the median sensor's: a few hours do not stand for a week
Post = tuple[str, float, float]  # a sensor, and a longitude and latitude at which it stands or stood


class Period(NamedTuple):
    """With no bounds and no filter, the latest."""

    start_s: int | None = None
    end_s: int | None = None
    when: When = When()


class Question(NamedTuple):
    indicator: str
    period: Period = Period()
    minus: Period | None = None


@dataclass(frozen=True)
class Ground:
    """A layout, with what ties it to the site."""

    plane: Plane
    layout: StreetLayout | SurfaceLayout
    names: np.ndarray  # of the lines
    classes: np.ndarray

    @cached_property
    def pieces(self) -> np.ndarray:
        assert isinstance(self.layout, StreetLayout)
        return shapely.transform(self.layout.pieces, self.plane.degrees)

    @cached_property
    def pieces_json(self) -> list[orjson.Fragment]:
        return list(map(orjson.Fragment, shapely.to_geojson(self.pieces)))

    @cached_property
    def mark(self) -> str:
        return hashlib.sha256(self.plane.degrees(self.layout.targets).tobytes()).hexdigest()[:12]


class SiteEstimate:
    """From `sensors` alone, for its shapes as well as its values, so give it only those that the reader may see."""

    def __init__(self, site: Site, sensors: QuerySet[Sensor], question: Question) -> None:
        self.question, self.indicator, edition = question, INDICATORS[question.indicator], Edition.of(site)
        self.made_s = int(time.time())
        posts = list(dict.fromkeys((each.slug, *place.spot[:2]) for each in listed(sensors) for place in each.places))
        self.ground = _ground(edition, tuple((lon, lat) for _, lon, lat in posts))
        measured, scale = _measured(site, sensors, posts, self.indicator, question.period), _scale(self.indicator)
        if question.minus:
            measured -= _measured(site, sensors, posts, self.indicator, question.minus)
            scale = scale.of_differences()
        self.result = estimate(self.ground.layout, measured, scale)
        self.digits = self.indicator.digits + 1 + round(math.log10(self.indicator.factor))
        error = errors(self.ground.layout.sensors, measured, self.result.left_out)
        self.on_streets = isinstance(self.ground.layout, StreetLayout)
        self.about = {
            "indicator": question.indicator,
            "form": "streets" if self.on_streets else "contours",
            "layout": self.ground.mark,
            "sensors": int(np.isfinite(measured).sum()),
            "error": error and {name: round(value, self.digits + 1) for name, value in error.items()},
            "credits": edition.credits if self.on_streets else [],
        }

    def columns(self) -> dict[str, np.ndarray]:
        """Of the street pieces."""
        support = self.result.support
        value, low, high = np.where(support > 0, self.result.values, np.nan).round(self.digits)
        return {"id": np.arange(len(support)), "value": value, "low": low, "high": high, "support": support}

    def labels(self) -> dict[str, np.ndarray]:
        assert isinstance(self.ground.layout, StreetLayout)
        lines = self.ground.layout.lines
        return {"name": self.ground.names[lines], "road_class": self.ground.classes[lines]}

    def contours(self) -> list[tuple[Any, dict[str, float]]]:
        assert isinstance(self.ground.layout, SurfaceLayout)
        shapes = contours(self.ground.layout, self.result, finest=10 ** (1 - self.digits))
        return [(shapely.orient_polygons(shapely.transform(s, self.ground.plane.degrees)), told) for s, told in shapes]


@lru_cache(12)
def _ground(edition: Edition, positions: tuple[tuple[float, float], ...]) -> Ground:
    degrees = np.array(positions).reshape(-1, 2)
    plane = Plane.around(degrees)
    streets, (names, classes) = geometries(edition.shapes.filter(kind=Shape.Kind.STREET), "name", "subkind")
    lines, street = shapely.get_parts(shapely.transform(streets, plane.metres), return_index=True)
    street, lines = (column[shapely.get_dimensions(lines) == 1] for column in (street, lines))
    return Ground(plane, lay_out(plane.metres(degrees), lines, classes[street]), names[street], classes[street])


def _measured(
    site: Site, sensors: QuerySet[Sensor], posts: list[Post], indicator: Indicator, period: Period
) -> np.ndarray:
    """For each post. NaN if the sensor was silent, or not there."""
    names = ("sensor", "lon", "lat", "covered_s", "stale_at_s", indicator.key)
    table = features.site_table(site, sensors, *period, names=names)
    values, covered_s = (np.array(table[name], float) for name in (indicator.key, "covered_s"))
    if period == Period():
        values[~(np.array(table["stale_at_s"], float) >= time.time())] = np.nan
    elif (heard := np.isfinite(values)).any():
        values[covered_s < LEAST_COVERAGE * np.median(covered_s[heard])] = np.nan
    # A sensor that came back to a place counts there once, for its longest stay.
    found = {(table["sensor"][n], table["lon"][n], table["lat"][n]): values[n] for n in np.argsort(covered_s)}
    return np.array([found.get(post, np.nan) for post in posts])


def _scale(indicator: Indicator) -> Scale:
    if indicator.key.endswith("_db"):
        return LEVEL
    bounded = indicator.unit == "%" or indicator.key == "pleasantness"
    return Scale(0, indicator.high / indicator.factor if bounded else math.inf)
