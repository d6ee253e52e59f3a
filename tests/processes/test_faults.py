"""Faults under load, with real processes. Afterwards no acknowledged frame is missing, and none is there twice."""

import asyncio
import os
import shutil
import subprocess
import sys
import time

import pytest
import redis
from a2wsgi import WSGIMiddleware
from django.db import connection

from tests.processes.full_disk import SIZE_MB
from tests.processes.town import Town
from tests.product import Product, eventually, is_alive, on_a_thread
from tests.sensors import T0, street
from tierce import responses
from tierce.home import cache


def test_no_frame_is_lost_whatever_is_killed_under_load(home):
    with Product(home) as product:
        with Town(product) as town:
            victims = {name: lambda name=name: product.child(name) for name in ("web", "analysis", "redis", "postgres")}
            victims["the web server's other half"] = lambda: product.child("web").children()[0]
            for find in victims.values():
                (victim := find()).kill()
                eventually(lambda victim=victim: not is_alive(victim))
                town.await_progress()
            with redis.Redis(unix_socket_path=str(home / "run" / "redis.sock")) as own_redis:
                own_redis.flushall()
            town.await_progress()
        assert town.answers[503]
        town.assert_nothing_is_lost()
        children = product.children()
    assert not any(map(is_alive, children))


def test_a_full_disk_refuses_frames_and_loses_none(home):
    home.mkdir(mode=0o755 if os.geteuid() == 0 else 0o700)
    unshare = ["unshare", "--mount", *([] if os.geteuid() == 0 else ["--user", "--map-root-user"])]
    mount = f'mount -t tmpfs -o size={SIZE_MB}m,mode={home.stat().st_mode & 0o777:o} tmpfs "$0" && exec "$@"'
    mounted = [*unshare, "sh", "-c", mount, home]
    can_mount = shutil.which("unshare") and not subprocess.run([*mounted, "true"], capture_output=True).returncode
    scenario = [sys.executable, "-m", "tests.processes.full_disk", home, "mounted" if can_mount else "limited"]
    environment = os.environ | {"TIERCE_CACHE": str(cache())}
    done = subprocess.run([*(mounted if can_mount else []), *scenario], capture_output=True, text=True, env=environment)
    assert done.returncode == 0, done.stderr


def test_the_present_is_analysed_ahead_of_a_backlog(product, make_device):
    devices, worker = [make_device() for _ in range(8)], product.child("analysis")
    worker.suspend()
    try:
        for device in devices:
            device.send_level(T0, 50, count=7200)
        for device in devices:
            device.send(int(time.time()) - 10, street(10))
    finally:
        worker.resume()
    for device in devices:
        device.settle()
    with connection.cursor() as cursor:  # a row's xmin numbers the transaction that wrote it
        cursor.execute(
            "SELECT start_s < %s FROM soundscape_minute WHERE sensor_id = ANY(%s) ORDER BY xmin::text::int8, 1",
            [T0 + 7200, [device.sensor.pk for device in devices]],
        )
        is_backlog = [old for (old,) in cursor.fetchall()]
    assert sum(is_backlog) == 8 * 120
    assert all(is_backlog[len(is_backlog) // 4 :])


@pytest.mark.parametrize("reader", ["leaves", "stalls"])
def test_an_endless_answer_ends_when_its_reader_does(reader, monkeypatch):
    closed, sent = [], []

    def endless(environ, start_response):
        start_response("200 OK", [])
        try:
            while True:
                yield b"."
        finally:
            closed.append(True)

    async def receive():
        while reader == "stalls" or len(sent) < 5:
            await asyncio.sleep(0.01)

    async def send(message):
        sent.append(message)
        await asyncio.sleep(3600 if reader == "stalls" and len(sent) == 5 else 0)

    monkeypatch.setattr(responses, "STALL_S", 0.2 if reader == "stalls" else 60)
    scope = {"type": "http", "method": "GET", "path": "/", "query_string": b"", "http_version": "1.1", "headers": []}
    application = WSGIMiddleware(responses.while_read(endless))
    on_a_thread(asyncio.run, asyncio.wait_for(responses.watched(application, scope, None, receive, send), 60))
    assert closed and sent[-1]["more_body"]  # so it does not pass for whole
