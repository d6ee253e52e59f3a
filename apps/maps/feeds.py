"""A site's live messages in one web process: one subscription, whose messages all its viewers share."""

import asyncio
from contextlib import suppress
from typing import Any

import redis
from channels.layers import get_channel_layer
from channels_redis.pubsub import RedisPubSubLoopLayer
from django.conf import settings

from apps.maps.live import group_name, listening_key
from apps.sensors.limits import shared_redis

CHECK_S, LISTENING_S = 2, 30
MAX_BEHIND = 30  # messages, of which there is one a second
# A viewer that has missed a message is sent away with one of these codes, and loads the map again as it reconnects.
RESTARTED, TOO_SLOW = 1012, 1013

_feeds: dict[str, "Feed"] = {}


class Viewer:
    def __init__(self) -> None:
        self.events: asyncio.Queue[dict[str, Any]] = asyncio.Queue(MAX_BEHIND)
        self.dismissed: asyncio.Future[int] = asyncio.get_running_loop().create_future()

    def offer(self, event: dict[str, Any]) -> None:
        try:
            self.events.put_nowait(event)
        except asyncio.QueueFull:
            self.dismiss(TOO_SLOW)

    def dismiss(self, code: int) -> None:
        if not self.dismissed.done():
            self.dismissed.set_result(code)


class Feed:
    def __init__(self, site_id: int, form: str) -> None:
        self.group, self.listening = group_name(site_id, form), listening_key(site_id, form)
        self.viewers: set[Viewer] = set()
        self.settled = asyncio.Event()  # it is subscribed, or has failed
        self.task = asyncio.create_task(self._run())

    @classmethod
    def of(cls, site_id: int, form: str) -> "Feed":
        if (group := group_name(site_id, form)) not in _feeds:
            _feeds[group] = cls(site_id, form)
        return _feeds[group]

    async def _run(self) -> None:
        # A connection of its own, which ends with it, so that nothing of a Redis that died is carried over.
        layer = RedisPubSubLoopLayer([settings.REDIS_URL], channel_layer=get_channel_layer())
        passing = None
        try:
            with suppress(redis.RedisError, OSError):  # a timeout is one too
                async with asyncio.timeout(LISTENING_S):
                    channel = await layer.new_channel()
                    await layer.group_add(self.group, channel)
                passing = asyncio.create_task(self._pass_on(layer, channel))
                await asyncio.to_thread(self._renew, channel)
                self.settled.set()
                while self.viewers and not passing.done():
                    await asyncio.sleep(CHECK_S)
                    if not await asyncio.to_thread(self._renew, channel):
                        break
        finally:
            del _feeds[self.group]
            for viewer in self.viewers:
                viewer.dismiss(RESTARTED)
            self.settled.set()
            if passing:
                passing.cancel()
            with suppress(redis.RedisError, OSError):
                await layer.flush()

    async def _pass_on(self, layer: Any, channel: str) -> None:
        while True:
            event = await layer.receive(channel)
            for viewer in self.viewers:
                viewer.offer(event)

    def _renew(self, channel: str) -> bool:
        """Ask for messages. False if Redis has forgotten that we did, by a restart or a flush."""
        steps = shared_redis().pipeline()
        steps.set(self.listening, 1, ex=LISTENING_S)
        steps.set(f"tierce:feed:{channel}", 1, ex=LISTENING_S, get=True)
        return steps.execute()[1] is not None
