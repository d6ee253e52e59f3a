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
from django.db.models.signals import post_delete, post_save
from django.dispatch import receiver
from kombu.exceptions import OperationalError as BrokerError

from apps.maps.features import latest_features
from apps.sensors.limits import shared_redis
from apps.sensors.models import Placement, Sensor, Site
from apps.soundscape.models import latest_changed

PACE_MS = 1000


def group_name(site_id: int) -> str:
    return f"site.{site_id}"


@receiver(latest_changed)
def announce(sensors: Iterable[Sensor], **_: Any) -> None:
    by_site: dict[int, list[str]] = {}
    for sensor in sensors:
        by_site.setdefault(sensor.site_id, []).append(sensor.slug)
    with suppress(redis.RedisError, BrokerError):  # a viewer that missed a message gets the next one
        for site_id, slugs in by_site.items():
            shared_redis().sadd(f"tierce:changed:{site_id}", *slugs)
            if shared_redis().set(f"tierce:publish-queued:{site_id}", 1, nx=True, ex=5):
                wait_ms = max(shared_redis().pttl(f"tierce:published:{site_id}"), 0)
                publish.apply_async([site_id], countdown=wait_ms / 1000)


@receiver([post_save, post_delete], sender=Sensor)
@receiver(post_save, sender=Placement)
def announce_edit(instance: Sensor | Placement, **_: Any) -> None:
    sensor = instance if isinstance(instance, Sensor) else instance.sensor
    transaction.on_commit(lambda: announce([sensor]))


@shared_task
def publish(site_id: int) -> None:
    steps = shared_redis().pipeline()
    steps.set(f"tierce:published:{site_id}", 1, px=PACE_MS)
    steps.smembers(f"tierce:changed:{site_id}")
    steps.delete(f"tierce:changed:{site_id}", f"tierce:publish-queued:{site_id}")
    slugs = {slug.decode() for slug in steps.execute()[1]}
    if slugs and (site := Site.objects.filter(pk=site_id).first()):
        features = latest_features(site, site.sensors.filter(slug__in=slugs))
        removed = sorted(slugs - {feature["id"] for feature in features})
        text = orjson.dumps({"type": "sensors", "features": features, "removed": removed}).decode()
        async_to_sync(get_channel_layer().group_send)(
            group_name(site_id), {"type": "sensors", "text": text, "public": site.public}
        )
