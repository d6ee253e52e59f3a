"""Live messages. Changes gather in Redis, and go out as one message for each site in a second."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

import orjson
import redis
from asgiref.sync import async_to_sync
from celery import shared_task
from channels.layers import get_channel_layer
from django.db import transaction
from django.db.models.signals import post_delete, post_save, pre_delete, pre_save
from django.dispatch import receiver
from kombu.exceptions import OperationalError as BrokerError

from apps.maps.features import MAPPED, Table, as_features, rows_of, site_table
from apps.sensors.limits import shared_redis
from apps.sensors.models import Placement, Sensor, Site
from apps.soundscape import history, named
from apps.soundscape.models import latest_changed

PACE_MS = 1000
FORMS = ("features", "columns")


def group_name(site_id: int, form: str) -> str:
    return f"site.{site_id}.{form}"


def listening_key(site_id: int, form: str) -> str:
    """Open sockets keep this alive, so that no message is made for nobody."""
    return f"tierce:listening:{site_id}:{form}"


@receiver(latest_changed)
def announce(sensors: Iterable[Sensor], was_public: bool = False, **_: Any) -> None:
    by_site: dict[int, list[str]] = {}
    for sensor in sensors:
        by_site.setdefault(sensor.site_id, []).append(sensor.slug)
    with suppress(redis.RedisError, BrokerError):  # a viewer that missed a message gets the next one
        for site_id, slugs in by_site.items():
            steps = shared_redis().pipeline()
            for name in ("changed", "was-public") if was_public else ("changed",):
                steps.sadd(f"tierce:{name}:{site_id}", *slugs)
            steps.execute()
            if shared_redis().set(f"tierce:publish-queued:{site_id}", 1, nx=True, ex=5):
                wait_ms = max(shared_redis().pttl(f"tierce:published:{site_id}"), 0)
                publish.apply_async([site_id], countdown=wait_ms / 1000)


@receiver([pre_save, pre_delete], sender=Sensor)
def note_public(instance: Sensor, **_: Any) -> None:
    vars(instance)["was_public"] = Sensor.objects.filter(pk=instance.pk, public=True).exists()


@receiver([post_save, post_delete], sender=Sensor)
@receiver(post_save, sender=Placement)
def announce_edit(instance: Sensor | Placement, **_: Any) -> None:
    sensor = instance if isinstance(instance, Sensor) else instance.sensor
    transaction.on_commit(lambda: announce([sensor], vars(sensor).get("was_public", False)))


@shared_task
def publish(site_id: int) -> None:
    steps = shared_redis().pipeline()
    steps.set(f"tierce:published:{site_id}", 1, px=PACE_MS)
    steps.smembers(f"tierce:changed:{site_id}")
    steps.smembers(f"tierce:was-public:{site_id}")
    steps.delete(*(f"tierce:{name}:{site_id}" for name in ("changed", "was-public", "publish-queued")))
    slugs, was_public = ({slug.decode() for slug in found} for found in steps.execute()[1:3])
    if slugs and (site := Site.objects.filter(pk=site_id).first()):
        _send(site, slugs, was_public)


def _send(site: Site, slugs: set[str], was_public: set[str]) -> None:
    """In each form that has a listener. Outsiders are told of a private sensor only as it leaves their map."""
    forms = [form for form in FORMS if shared_redis().exists(listening_key(site.pk, form))]
    if not forms:
        return
    sensors = site.sensors.filter(slug__in=slugs)
    with history.snapshot():
        table = site_table(site, sensors, names=None if "features" in forms else MAPPED)
        private = set(sensors.filter(public=False).values_list("slug", flat=True))
    gone = slugs - set(table["sensor"])
    public = (
        rows_of(table, [row for row, slug in enumerate(table["sensor"]) if slug not in private]) if private else table
    )
    for form in forms:
        texts = {
            "insiders": _text(form, table, gone),
            "outsiders": _text(form, public, was_public - set(public["sensor"])),
        }
        if not site.public:
            del texts["outsiders"]
        elif texts["insiders"] == texts["outsiders"]:
            del texts["insiders"]
        async_to_sync(get_channel_layer().group_send)(group_name(site.pk, form), {"type": "sensors", **texts})


def _text(form: str, table: Table, removed: set[str]) -> str:
    if not table["sensor"] and not removed:
        return ""
    if form == "columns":
        names = [*MAPPED, *(name for name in table if name.startswith(named.PREFIX))]
        message: dict[str, Any] = {"type": "columns", "columns": {name: table[name] for name in names}}
    else:
        message = {"type": "sensors", "features": as_features(table)}
    return orjson.dumps(message | {"removed": sorted(removed)}).decode()
