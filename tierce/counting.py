"""Counts for /metrics. Each process adds its own to Redis, so that any web process can give the sum of all."""

import bisect
import os
import threading
import time
import uuid
from collections import defaultdict
from contextlib import suppress
from typing import Any

import orjson
import redis

from apps.sensors.limits import shared_redis

COUNTS, SOCKETS = "tierce:metrics:counts", "tierce:metrics:sockets"
BUCKETS_S = (0.005, 0.025, 0.1, 0.3, 1, 3, 10, 60)
REPORT_S = 2
ROUTE = "tierce.route"  # in a request's scope: a list, to which whoever answers it adds the pattern of its address


class Counts:
    def __init__(self) -> None:
        self.start_afresh()
        os.register_at_fork(after_in_child=self.start_afresh)

    def start_afresh(self) -> None:
        self.name, self.lock = uuid.uuid4().hex, threading.Lock()
        self.unreported: defaultdict[tuple[str, str, str], float] = defaultdict(float)
        self.sockets, self.reported_sockets, self.reporting = 0, 0, False

    def add(self, kind: str, name: str, outcome: str, duration_s: float | None = None) -> None:
        with self.lock:
            self.unreported[kind, name, outcome] += 1
            if duration_s is not None:
                self.unreported[f"{kind}:time", name, str(bisect.bisect_left(BUCKETS_S, duration_s))] += 1
                self.unreported[f"{kind}:time", name, "sum"] += duration_s
            if not self.reporting:
                self.reporting = True
                threading.Thread(target=self._keep_reporting, daemon=True).start()

    def report(self) -> None:
        with self.lock:
            counts, self.unreported = self.unreported, defaultdict(float)
        steps = shared_redis().pipeline()
        for key, count in counts.items():
            steps.hincrbyfloat(COUNTS, orjson.dumps(key).decode(), count)
        if self.sockets or self.reported_sockets:
            self.reported_sockets = self.sockets
            steps.hset(SOCKETS, self.name, f"{self.sockets} {time.time()}")
        with suppress(redis.RedisError):  # its counts start again from 0 anyway, which Prometheus expects
            steps.execute()

    def _keep_reporting(self) -> None:
        while True:
            time.sleep(REPORT_S)
            self.report()


counts = Counts()


class Counted:
    """Counts an ASGI application's answers, by the pattern of their address, which names no site or sensor."""

    def __init__(self, application: Any) -> None:
        self.application = application

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        routes = scope[ROUTE] = [_first_guess(scope)]
        began, is_open = time.monotonic(), False

        async def counting(message: dict[str, Any]) -> None:
            nonlocal is_open
            if message["type"] == "http.response.start":
                counts.add("request", routes[-1], str(message["status"]), time.monotonic() - began)
            elif message["type"] == "websocket.http.response.start":
                counts.add("request", routes[-1], str(message["status"]))
            elif message["type"] == "websocket.accept":
                counts.add("request", routes[-1], "101")
                counts.sockets, is_open = counts.sockets + 1, True
            await send(message)

        try:
            await self.application(scope, receive, counting)
        finally:
            counts.sockets -= is_open


def _first_guess(scope: dict[str, Any]) -> str:
    """For what is answered before Django's router sees it."""
    if scope["type"] == "websocket":
        return "websocket"
    if scope["method"] == "POST" and scope["path"].endswith("/frames"):
        return "frames"
    return "static" if scope["path"].startswith("/static/") else "other"
