"""The demo town in the database: made, kept small, and removed. Only a site marked `simulated` is ever touched."""

from itertools import count

from django.contrib.gis.geos import GEOSGeometry
from django.db import transaction
from django.db.models import F, Q
from shapely.geometry.base import BaseGeometry

from apps.demo.sounds import ZONE
from apps.demo.town import plan, to_degrees
from apps.ingest.models import Block
from apps.maps.models import Shape
from apps.sensors.models import THE_BEGINNING, Sensor, Site
from apps.soundscape.erasing import forget, hold
from ml.acoustics.frames import US
from ml.indicators.clock import day_around

HISTORY_S = 7 * 86_400
KEPT_S = 60  # of each hour, once it is no longer the last


def demo_sensors() -> list[Sensor]:
    return list(Sensor.objects.filter(site__simulated=True).order_by("pk"))


@transaction.atomic
def ensure_site() -> None:
    if Site.objects.filter(simulated=True).exists():
        return
    slug = next(name for n in count(1) if _is_free(name := "demo" if n == 1 else f"demo{n}"))
    site = Site.objects.create(
        slug=slug, name="Demo town", timezone=ZONE.key, public=True, simulated=True, tiles_url=""
    )
    parts, spots = plan()
    Shape.objects.bulk_create(
        Shape(site=site, kind=p.kind, subkind=p.subkind, name=p.name, geometry=_placed(p.geometry)) for p in parts
    )
    for number, spot in enumerate(spots, 1):
        sensor = Sensor.objects.create(site=site, slug=f"{slug}-{number:02}", name=spot.name)
        sensor.place(THE_BEGINNING, position=_placed(spot.point), height_m=4)


@transaction.atomic
def remove_site() -> bool:
    hold(demo_sensors())
    sensors = Sensor.objects.filter(site__simulated=True)
    Block.objects.filter(sensor__in=sensors).delete()
    sensors.delete()
    return Site.objects.filter(simulated=True).delete()[0] > 0


def thin(sensor: Sensor, now_s: int) -> None:
    """Keep a week, and of all but its last hours only the first minute of each."""
    oldest_s, complete_s = day_around(ZONE, now_s - HISTORY_S)[0], now_s // 3600 * 3600 - 3600
    blocks = Block.objects.filter(sensor=sensor, end_us__lte=complete_s * US).alias(past=F("start_us") % (3600 * US))
    dropped = blocks.filter(Q(end_us__lte=oldest_s * US) | Q(past__gte=KEPT_S * US))
    with transaction.atomic():
        hold([sensor])
        if spans_us := list(dropped.values_list("start_us", "end_us")):
            dropped.delete()
            forget(sensor, [(start_us // US, -(-end_us // US)) for start_us, end_us in spans_us])


def _is_free(slug: str) -> bool:
    return not (Site.objects.filter(slug=slug).exists() or Sensor.objects.filter(slug__startswith=f"{slug}-").exists())


def _placed(geometry: BaseGeometry) -> GEOSGeometry:
    return GEOSGeometry(memoryview(to_degrees(geometry).wkb), srid=4326)
