"""What the pages say of many ratings."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from django.contrib.auth.models import AnonymousUser, User

from apps.ratings.models import Rating
from apps.ratings.pairing import paired
from apps.ratings.scales import PREDICTED, SCALES, TOP, Scale
from apps.sensors.models import Sensor, Site

MAX_SHOWN = 2000  # each is paired as the page is made
MIN_PUBLIC = 5  # the mean of fewer comes close to showing one person's answer


@dataclass(frozen=True)
class Line:
    """One scale. `predicted` and `difference` rest on those of its answers for which the sensor has data."""

    scale: Scale
    answers: int
    rated: float | None = None
    quartiles: tuple[float, float] | None = None
    predicted: float | None = None
    difference: float | None = None

    @property
    def marks(self) -> dict[str, str]:
        """Where to draw them."""
        low, high = self.quartiles or (None, None)
        values = {"rated": self.rated, "predicted": self.predicted, "low": low, "high": high}
        return {name: f"{100 * value / TOP:.1f}%" for name, value in values.items() if value is not None}


def line(rows: pl.DataFrame, scale: Scale, fewest: int) -> Line:
    rows, rated = rows.drop_nulls(scale.key), pl.col(scale.key)
    if len(rows) < fewest:
        return Line(scale, len(rows))
    mean, low, high = rows.select(rated.mean(), low=rated.quantile(0.25), high=rated.quantile(0.75)).row(0)
    quartiles, predicted = (low, high) if len(rows) >= MIN_PUBLIC else None, f"predicted_{scale.key}"
    if scale.key not in PREDICTED or rows[predicted].count() < fewest:
        return Line(scale, len(rows), mean, quartiles)
    return Line(
        scale, len(rows), mean, quartiles, *rows.select(pl.mean(predicted), (rated - pl.col(predicted)).mean()).row(0)
    )


def lines(rows: pl.DataFrame, fewest: int) -> list[Line]:
    """Of the scales that have an answer."""
    return [line(rows, scale, fewest) for scale in SCALES if rows[scale.key].count()]


def results(site: Site, user: User | AnonymousUser, sensor: Sensor | None = None) -> dict[str, Any]:
    """For a template: each kind of rating apart, since a phone's loudspeaker is not the street."""
    sensors = [sensor] if sensor else Sensor.objects.visible_to(user).filter(site=site)
    insider = Site.objects.of_insider(user).filter(pk=site.pk).exists()
    fewest, kinds = 1 if insider else MIN_PUBLIC, []
    for kind in Rating.Kind:
        ratings = Rating.objects.filter(sensor__in=sensors, kind=kind)
        if not (count := ratings.count()):
            continue
        rows = paired(site, ratings[:MAX_SHOWN])
        groups = {} if sensor else rows.partition_by("sensor", "name", as_dict=True)
        places = [
            {"sensor": slug, "name": name, "line": line(own, SCALES[0], fewest)} for (slug, name), own in groups.items()
        ]
        kinds.append(
            {
                "kind": kind,
                "count": count,
                "shown": len(rows),
                "lines": lines(rows, fewest) if len(rows) >= fewest else [],
                "places": sorted(places, key=_most_pleasant_first),
            }
        )
    return {"site": site, "sensor": sensor, "kinds": kinds, "insider": insider, "fewest": fewest}


def _most_pleasant_first(place: dict[str, Any]) -> tuple[float, str]:
    return 1 if place["line"].rated is None else -place["line"].rated, place["name"]
