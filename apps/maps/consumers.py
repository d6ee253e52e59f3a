import asyncio
import time
from typing import Any
from urllib.parse import urlsplit

from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib.auth.models import AnonymousUser
from django.contrib.sessions.backends.db import SessionStore
from django.http.request import split_domain_port, validate_host

from apps.maps.live import group_name
from apps.sensors.models import Site

PULSE_S = 10
FORBIDDEN = 4403


class SiteConsumer(AsyncWebsocketConsumer):
    """Sends a site's changes, and a pulse by which the page knows the server's time and a dead connection."""

    pulse: asyncio.Task[None] | None = None

    async def connect(self) -> None:
        if (site_id := await self._visible_site()) is None:
            await self.close(FORBIDDEN)
            return
        self.groups = [group_name(site_id)]
        await self.channel_layer.group_add(self.groups[0], self.channel_name)
        await self.accept()
        self.pulse = asyncio.create_task(self._beat())

    async def disconnect(self, code: int) -> None:
        if self.pulse:
            self.pulse.cancel()

    async def sensors(self, event: dict[str, Any]) -> None:
        # Access can end while a socket is open: the site turns private, or its viewer signs out.
        if event["public"] or await self._visible_site():
            await self.send(event["text"])
        else:
            await self.close(FORBIDDEN)

    async def _beat(self) -> None:
        while True:
            await self.send(f'{{"type":"pulse","time_s":{time.time():.3f}}}')
            await asyncio.sleep(PULSE_S)

    async def _visible_site(self) -> int | None:
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        host = headers.get(b"host", "")
        if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
            return None
        # A browser sends its cookies even when another site's page opens the socket.
        origin = headers.get(b"origin")
        own_page = origin is None or urlsplit(origin).netloc == host or origin in settings.CSRF_TRUSTED_ORIGINS
        session = SessionStore(self.scope["cookies"].get(settings.SESSION_COOKIE_NAME))  # read afresh each time
        user = await get_user({"session": session}) if own_page else AnonymousUser()
        sites = Site.objects.visible_to(user).filter(slug=self.scope["url_route"]["kwargs"]["slug"])
        return await database_sync_to_async(sites.values_list("pk", flat=True).first)()
