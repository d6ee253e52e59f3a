import asyncio
import time
from collections import Counter
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qs

import orjson
from channels.auth import get_user
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.conf import settings
from django.contrib.auth.models import AnonymousUser, User
from django.contrib.sessions.backends.db import SessionStore
from django.db import DatabaseError, InterfaceError
from django.http.request import split_domain_port, validate_host

from apps.maps.feeds import RESTARTED, Feed, Viewer
from apps.maps.live import FORMS
from apps.sensors.limits import READS, address_of, scaled
from apps.sensors.models import Site

PULSE_S = 10
FORBIDDEN = 4403
MAX_SOCKETS, MAX_SOCKETS_OF_ADDRESS = scaled(2000), scaled(300)  # in one web process

_open: Counter[str] = Counter()


class SiteConsumer(AsyncWebsocketConsumer):
    """Sends a site's changes, and a pulse by which the page knows the server's time and a dead connection."""

    channel_layer_alias = ""  # a channel of its own would queue without limit for a viewer that does not read
    feed: Feed | None = None

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        self.address = address_of((scope.get("client") or [""])[0])
        if _open[self.address] >= MAX_SOCKETS_OF_ADDRESS:
            return await _refuse(send, 429, f"The limit is {MAX_SOCKETS_OF_ADDRESS} WebSockets for an address.")
        if _open.total() >= MAX_SOCKETS:
            return await _refuse(send, 503, f"The server has its {MAX_SOCKETS} WebSockets. Try again.")
        _open[self.address] += 1
        self.viewer = Viewer()
        self.tasks = [asyncio.create_task(super().__call__(scope, receive, send))]
        try:
            await asyncio.wait([self.tasks[0], self.viewer.dismissed], return_when=asyncio.FIRST_COMPLETED)
            if self.tasks[0].done():
                return self.tasks[0].result()
            with suppress(OSError, RuntimeError):  # it has stopped reading, or has gone already
                await asyncio.wait_for(self.close(self.viewer.dismissed.result()), 1)
        finally:
            for task in self.tasks:
                task.cancel()
            if self.feed:
                self.feed.viewers.discard(self.viewer)
            _open[self.address] -= 1
            if not _open[self.address]:
                del _open[self.address]

    async def connect(self) -> None:
        if wait_s := await asyncio.to_thread(READS.wait_s, self.address):
            return await _refuse(self.base_send, 429, READS.description, wait_s)
        self.query = {
            name: values[-1] for name, values in parse_qs(self.scope["query_string"].decode("latin-1")).items()
        }
        form = self.query.get("form", FORMS[0])
        try:
            site_id, self.insider = await self._access()
        except (DatabaseError, InterfaceError):
            return await _refuse(self.base_send, 503, "The database is unavailable. Try again.")
        if site_id is None or form not in FORMS:
            return await self.close(FORBIDDEN)
        self.feed = Feed.of(site_id, form)
        self.feed.viewers.add(self.viewer)
        await self.feed.settled.wait()
        await self.accept()
        self.tasks += [asyncio.create_task(self._beat()), asyncio.create_task(self._pass_on())]

    async def _pass_on(self) -> None:
        try:
            with suppress(DatabaseError, InterfaceError, OSError, RuntimeError):
                while (text := await self._text(await self.viewer.events.get())) is not None:
                    if text:
                        await self.send(text)
                self.viewer.dismiss(FORBIDDEN)
        finally:
            self.viewer.dismiss(RESTARTED)

    async def _text(self, event: dict[str, Any]) -> str | None:
        # Access can end while a socket is open: the site turns private, or its viewer signs out.
        if "insiders" in event and self.insider:
            _, self.insider = await self._access()
        return event.get("insiders" if self.insider and "insiders" in event else "outsiders")

    async def _beat(self) -> None:
        with suppress(OSError, RuntimeError):  # it has closed
            while True:
                await self.send(f'{{"type":"pulse","time_s":{time.time():.3f}}}')
                await asyncio.sleep(PULSE_S)

    async def _access(self) -> tuple[int | None, bool]:
        """The site if the viewer may see it, and whether they may see what is private in it."""
        headers = {name: value.decode("latin-1") for name, value in self.scope["headers"]}
        host = headers.get(b"host", "")
        if not validate_host(split_domain_port(host)[0], settings.ALLOWED_HOSTS):
            return None, False
        # A browser sends its cookies even when another site's page opens the socket.
        origin = headers.get(b"origin")
        own_page = origin is None or origin.partition("://")[2] == host or origin in settings.CSRF_TRUSTED_ORIGINS
        key = self.scope["cookies"].get(settings.SESSION_COOKIE_NAME)
        known = key and own_page and self.query.get("anonymous") != "true"
        user = await get_user({"session": SessionStore(key)}) if known else AnonymousUser()  # read afresh each time
        return await database_sync_to_async(_access)(user, self.scope["url_route"]["kwargs"]["slug"])


async def _refuse(send: Any, status: int, detail: str, wait_s: int = 5) -> None:
    headers = [(b"content-type", b"application/json"), (b"retry-after", b"%d" % wait_s)]
    await send({"type": "websocket.http.response.start", "status": status, "headers": headers})
    await send({"type": "websocket.http.response.body", "body": orjson.dumps({"detail": detail})})


def _access(user: User | AnonymousUser, slug: str) -> tuple[int | None, bool]:
    if (key := Site.objects.of_insider(user).filter(slug=slug).values_list("pk", flat=True).first()) is not None:
        return key, True
    return Site.objects.filter(slug=slug, public=True).values_list("pk", flat=True).first(), False
