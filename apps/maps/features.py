"""Sensors as GeoJSON features (RFC 7946), with flat properties that any GIS reads as columns."""

import time
from collections.abc import Iterator
from typing import Any

from django.db.models import QuerySet

from apps.sensors.models import Placement, Sensor, Site, placement_at
from apps.sensors.stamps import iso
from apps.soundscape import history
from ml.indicators.summary import Summary
from ml.indicators.tally import Tally

Feature = dict[str, Any]
FLAT_NAMES = {"presence": "presence_{}", "source_laeq_db": "{}_laeq_db"}


def latest_features(site: Site, sensors: QuerySet[Sensor]) -> list[Feature]:
    """Each sensor's last minute of data, where it stands now."""
    now_s, features = time.time(), []
    nothing = history.summarise_for(site, Tally(), 0)
    for sensor in _loaded(sensors.exclude(state=Sensor.State.RETIRED)):
        latest, placement = getattr(sensor, "latest", None), sensor.placement
        if latest and placement_at(sensor.placements.all(), latest.end_s - 1).position == placement.position:
            # PostgreSQL gives the keys back in its own order.
            summary = {name: latest.summary.get(name) for name in nothing} | {
                "presence": nothing["presence"] | latest.summary["presence"]
            }
            feature = _feature(sensor, placement, (latest.start_s, latest.end_s), summary)
            feature["properties"] |= {"stale_at": iso(latest.stale_at_s), "stale": latest.stale_at_s < now_s}
        else:
            feature = _feature(sensor, placement, None, nothing)
            feature["properties"] |= {"stale_at": None, "stale": True}
        moves = [stay[1][0] for stay in _stays(sensor, 0, int(now_s) + 1)][1:]
        feature["properties"]["moved_at"] = iso(moves[-1]) if moves else None
        features.append(feature | {"id": sensor.slug})
    return features


def period_features(
    site: Site, sensors: QuerySet[Sensor], start_s: int | None, end_s: int | None, *, fine: bool
) -> list[Feature]:
    """A feature for each place where a sensor stood in the period."""
    features = []
    with history.snapshot():
        for sensor in _loaded(sensors):
            latest = getattr(sensor, "latest", None)
            stays = list(_stays(sensor, *history.bounds(sensor, latest, start_s, end_s)))
            tallies = history.tally_periods(latest, [period for _, period in stays])
            for number, ((placement, period), tally) in enumerate(zip(stays, tallies, strict=True), 1):
                summary = history.summarise_for(site, tally, period[1] - period[0], fine=fine)
                if summary["covered_s"] or sensor.state != Sensor.State.RETIRED:
                    key = sensor.slug if number == 1 else f"{sensor.slug}:{number}"
                    features.append(_feature(sensor, placement, period, summary) | {"id": key})
    return features


def drop_empty_columns(features: list[Feature]) -> None:
    """GDAL takes a property that is null in every feature for text."""
    filled = {name for feature in features for name, value in feature["properties"].items() if value is not None}
    for feature in features:
        feature["properties"] = {name: value for name, value in feature["properties"].items() if name in filled}


def _loaded(sensors: QuerySet[Sensor]) -> QuerySet[Sensor]:
    return sensors.select_related("site", "latest").prefetch_related("placements")


def _stays(sensor: Sensor, start_s: int, end_s: int) -> Iterator[tuple[Placement, tuple[int, int]]]:
    placements = sensor.placements.all()
    here = placement_at(placements, start_s)
    for placement in placements:
        moved = (placement.position, placement.height_m) != (here.position, here.height_m)
        if moved and max(start_s, here.since_s) < placement.since_s < end_s:
            yield here, (start_s, placement.since_s)
            here, start_s = placement, placement.since_s
    yield here, (start_s, end_s)


def _feature(sensor: Sensor, placement: Placement, period: tuple[int, int] | None, summary: Summary) -> Feature:
    properties = {
        "sensor": sensor.slug,
        "name": str(sensor),
        "state": sensor.state,
        "simulated": sensor.site.simulated,
        "height_m": placement.height_m,
        "calibration_db": float(placement.calibration_db),
        "start": iso(period[0]) if period else None,
        "end": iso(period[1]) if period else None,
    }
    for name, value in summary.items():
        if name in FLAT_NAMES:
            properties |= {FLAT_NAMES[name].format(source): part for source, part in value.items()}
        else:
            properties[name] = value
    return {
        "type": "Feature",
        "geometry": {"type": "Point", "coordinates": placement.position.coords},
        "properties": properties,
    }
