import asyncio
import time
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs, urlsplit

import redis
from asgiref.sync import sync_to_async
from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.sessions.backends.db import SessionStore
from django.http.request import split_domain_port, validate_host

from apps.maps.live import FORMS, group_name, listening_key
from apps.sensors.limits import shared_redis
from apps.sensors.models import Site

PULSE_S = 10
FORBIDDEN = 4403


class SiteConsumer(AsyncWebsocketConsumer):
    """Sends a site's changes, and a pulse by which the page knows the server's time and a dead connection."""

    pulse: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        self.query = {
            name: values[-1] for name, values in parse_qs(self.scope["query_string"].decode("latin-1")).items()
        }
        self.form = self.query.get("form", FORMS[0])
        self.site_id, self.insider = await self._access()
        if self.site_id is None or self.form not in FORMS:
            await self.close(FORBIDDEN)
            return
        self.groups = [group_name(self.site_id, self.form)]
        await self.channel_layer.group_add(self.groups[0], self.channel_name)
        await self._listen()
        await self.accept()
        self.pulse = asyncio.create_task(self._beat())

    async def disconnect(self, code: int) -> None:
        if self.pulse:
            self.pulse.cancel()

    async def sensors(self, event: dict[str, Any]) -> None:
        # Access can end while a socket is open: the site turns private, or its viewer signs out.
        if "insiders" in event and self.insider:
            _, self.insider = await self._access()
        text = event.get("insiders" if self.insider and "insiders" in event else "outsiders")
        if text is None:
            await self.close(FORBIDDEN)
        elif text:
            await self.send(text)

    async def _beat(self) -> None:
        while True:
            await self.send(f'{{"type":"pulse","time_s":{time.time():.3f}}}')
            await asyncio.sleep(PULSE_S)
            await self._listen()

    async def _listen(self) -> None:
        assert self.site_id is not None
        with suppress(redis.RedisError):
            await sync_to_async(shared_redis().set)(listening_key(self.site_id, self.form), 1, ex=3 * PULSE_S)

    async def _access(self) -> tuple[int | None, bool]:
        """The site if the viewer may see it, and whether they may see what is private in it."""
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        host = headers.get(b"host", "")
        if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
            return None, False
        # A browser sends its cookies even when another site's page opens the socket.
        origin = headers.get(b"origin")
        own_page = origin is None or urlsplit(origin).netloc == host or origin in settings.CSRF_TRUSTED_ORIGINS
        key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME)
        known = key and own_page and self.query.get("anonymous") != "true"
        user = await get_user({"session": SessionStore(key)}) if known else AnonymousUser()  # read afresh each time
        return await database_sync_to_async(_access)(user, self.scope["url_route"]["kwargs"]["slug"])


def _access(user: User | AnonymousUser, slug: str) -> tuple[int | None, bool]:
    if (key := Site.objects.of_insider(user).filter(slug=slug).values_list("pk", flat=True).first()) is not None:
        return key, True
    return Site.objects.filter(slug=slug, public=True).values_list("pk", flat=True).first(), False
