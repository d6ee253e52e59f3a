"""The rows of docs/limits.md. Callers are told apart by X-Forwarded-For, which loopback may set."""

import asyncio
import gzip
import http.client
import itertools
import socket
import time
from contextlib import ExitStack, closing

import httpx
import pytest
import uvicorn
from websockets.exceptions import ConnectionClosed, InvalidStatus
from websockets.sync.client import connect

from apps.ingest.answers import Answer
from apps.maps import consumers, feeds
from apps.maps.live import group_name
from apps.sensors.limits import READS, address_of, shared_redis
from tests.api.test_live import listen, until
from tests.conftest import PASSWORD
from tests.operating.servers import try_signing_in
from tests.product import eventually, on_a_thread
from tests.sensors import T0, just_now
from tierce import bodies, guards
from tierce.embedded import heads

ADDRESSES = (f"192.0.2.{number}" for number in itertools.count(1))


@pytest.fixture
def caller(product):
    with ExitStack() as stack:
        options = {"base_url": product.url, "trust_env": False, "timeout": 60}
        yield lambda: stack.enter_context(httpx.Client(headers={"X-Forwarded-For": next(ADDRESSES)}, **options))


def use_up(limit, who):
    """In this period and the next, whichever the test falls in."""
    for ahead in (0, 1):
        limit._report(who, int(time.time() // limit.period_s) + ahead, limit.count)


def test_what_is_too_large_deep_or_long_is_refused_in_little_memory(product, device):
    def held_mb():
        halves = [web := product.child("web"), *web.children()]
        return sum(half.memory_info().rss for half in halves) / 1e6

    device.send_level(T0, 50)
    before, bomb = held_mb(), gzip.compress(bytes(2**24)) * 64  # 1 GiB
    sender = {"Authorization": f"Bearer {device.token}", "Content-Type": "application/json"}
    for path in (f"{device.path}/frames", f"{device.path}/rail4earth", "/write", "/dnms", "/sign-in/"):
        with closing(http.client.HTTPConnection(product.url.removeprefix("http://"), timeout=60)) as link:
            link.request("POST", path, headers=sender | {"Content-Length": str(2**24 + 1)})
            assert link.getresponse().status == 413  # with none of it sent
        if path != "/sign-in/":
            packed = product.http.post(path, content=bomb, headers=sender | {"Content-Encoding": "gzip"})
            assert packed.status_code == 413
            assert product.http.post(path, content=b"[" * 50_000 + b"]" * 50_000, headers=sender).status_code in (
                400,
                413,
            )
    for resource in ("frames", "events", "series", "usual", "typical"):
        assert device.get(resource, T0 - 20 * 365 * 86_400, T0).status_code == 400, resource
    assert device.get("scene", T0, duration_s=61).status_code == 400
    assert held_mb() - before < 200


def test_headers_are_refused_past_their_limit_however_they_come(product, device):
    assert device.get("summary", headers={"X-Filler": "a" * (heads.MAX_HEAD_BYTES - 1000)}).status_code == 200
    refusal = device.get("summary", headers={"X-Filler": "a" * heads.MAX_HEAD_BYTES})
    assert (refusal.status_code, "32 KiB" in refusal.text) == (400, True)
    after_a_body = (
        "POST /write HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\n1\r\na\r\n0\r\nX-Filler: "
    )
    for start in ("GET /", f"POST {device.path}/frames HTTP/1.1\r\nX-Filler: ", after_a_body):
        with socket.create_connection(("127.0.0.1", product.http.base_url.port)) as link:
            link.sendall(start.encode())
            with pytest.raises(ConnectionError):
                link.sendall(b"a" * 2**26)


@pytest.mark.parametrize("said", [b"GET / HTTP/1.1\r\nHo", b"POST / HTTP/1.1\r\nHost: a\r\nContent-Length: 9\r\n\r\n"])
def test_a_sender_that_falls_silent_before_its_request_or_after_its_refusal_is_let_go(said):
    async def refuse(scope, receive, send):
        await bodies.respond(send, Answer(413, {}))

    async def call():
        config = uvicorn.Config(refuse, log_config=None, timeout_keep_alive=0.5)
        ours, theirs = socket.socketpair()
        protocol = heads.BoundedHeads(config, uvicorn.server.ServerState(), {})
        await asyncio.get_running_loop().connect_accepted_socket(lambda: protocol, theirs)
        protocol.data_received(said)
        await asyncio.gather(*protocol.tasks)
        protocol.data_received(b"s")
        reader, writer = await asyncio.open_connection(sock=ours)
        with closing(writer):
            return await asyncio.wait_for(reader.read(), 60)

    assert on_a_thread(asyncio.run, call()).startswith(b"HTTP/1.1 413") == said.startswith(b"POST")


def test_short_bodies_wait_on_disk_once_many_are_arriving(monkeypatch):
    monkeypatch.setattr(bodies, "MAX_ARRIVING", 3)
    spool, senders = bodies.Spool(), [asyncio.Queue() for _ in range(5)]

    async def read(sender):
        async with spool.whole(sender.get) as (body, _):
            return body.name is not None, body.read()

    async def arrive():
        reading = []
        for sender in senders:
            sender.put_nowait({"type": "http.request", "body": b"a", "more_body": True})
            reading.append(asyncio.create_task(read(sender)))
            await asyncio.sleep(0)
        for sender in senders:
            sender.put_nowait({"type": "http.request", "body": b"b"})
        return await asyncio.gather(*reading)

    assert on_a_thread(asyncio.run, arrive()) == [(False, b"ab")] * 3 + [(True, b"ab")] * 2
    assert spool.size == spool.arriving == 0


def test_reads_and_pages_are_limited_for_each_address_but_sensors_and_files_are_not(device, caller):
    client, page = caller(), f"/sites/{device.site.slug}/"
    use_up(guards.PAGES, address := client.headers["X-Forwarded-For"])
    refused = client.get(page, headers={"Accept": "text/html"})
    assert (refused.status_code, "Please wait" in refused.text) == (429, True)
    assert client.get(f"{device.path}/summary").status_code == 200
    use_up(READS, address)
    refused = client.get(f"{device.path}/summary")
    assert refused.status_code == 429
    assert 0 < int(refused.headers["Retry-After"]) <= 60
    assert client.get("/static/api.js").status_code == caller().get(page).status_code == 200
    assert client.post("/write", content=b"x", auth=("", device.token)).status_code == 400
    device.http = client
    device.send_level(T0, 50)


def test_an_ipv6_subscriber_is_one_address():
    assert address_of("2001:db8::1") == address_of("2001:db8::2:3") != address_of("2001:db8:0:1::1")
    assert address_of("::ffff:192.0.2.1") == address_of("192.0.2.1") == "192.0.2.1"


@pytest.mark.usefixtures("make_site")  # which clears the counts
def test_guesses_are_limited_from_all_addresses_together_but_lock_no_known_browser_out(make_user, caller):
    user, own = make_user(), caller()
    assert try_signing_in(own, user.username, PASSWORD).status_code == 302
    eventually(lambda: time.time() % 600 < 585)  # so that the test falls in one period
    assert sum(map(int, shared_redis().mget(shared_redis().keys("tierce:limit:failed*")))) <= 0  # success is free
    statuses = [caller().post("/admin/login/", data={"username": f" {user.username}"}).status_code for _ in range(11)]
    assert statuses == [403] * 10 + [429]
    assert try_signing_in(caller(), user.username, PASSWORD).status_code == 429
    assert try_signing_in(own, user.username, PASSWORD).status_code == 302
    guesser = caller()
    assert 429 in {guesser.post("/sign-in/", data={"username": f"name-{n}"}).status_code for n in range(41)}


def test_a_hundred_viewers_behind_one_address_fit_and_the_socket_past_the_limit_is_refused(product, device):
    address = f"{product.url.replace('http', 'ws')}/ws/sites/{device.site.slug}?form=columns"
    options = {"additional_headers": {"X-Forwarded-For": next(ADDRESSES)}, "proxy": None, "open_timeout": 60}
    with ExitStack() as stack:
        sockets = [stack.enter_context(connect(address, **options)) for _ in range(consumers.MAX_SOCKETS_OF_ADDRESS)]
        with pytest.raises(InvalidStatus, match="429"), connect(address, **options):
            pass
        sockets.append(stack.enter_context(listen(product, device.site, "form=columns")))
        device.send_level(just_now(5), 61.5, count=5)
        for viewer in sockets:
            until(viewer, "61.5")
    with connect(address, **options) as viewer:
        until(viewer, "pulse")


def test_what_a_busy_viewer_asks_for_leaves_room_for_a_hundred(page, device):
    device.send_level(just_now(600), 55, count=600)
    device.settle()
    asked = []
    page.on("request", lambda request: asked.append(httpx.URL(request.url).path))
    page.goto(f"/sites/{device.site.slug}/?sensor={device.slug}", wait_until="networkidle")
    page.goto(device.sensor.page_path, wait_until="networkidle")
    reads = [path for path in asked if guards._READING.fullmatch(path)]
    pages = [path for path in asked if path not in reads and not path.startswith("/static/")]
    day = 25 * 2  # an hour of an animated day is its columns and its estimate
    assert 0 < 100 * (len(reads) + day) < READS.count
    assert 0 < 100 * len(pages) < guards.PAGES.count


async def watch(site, send):
    (incoming := asyncio.Queue()).put_nowait({"type": "websocket.connect"})
    scope = {"type": "websocket", "query_string": b"", "headers": [(b"host", b"localhost")], "cookies": {}}
    await consumers.SiteConsumer()(scope | {"url_route": {"kwargs": {"slug": site.slug}}}, incoming.get, send)


def test_a_viewer_that_does_not_read_is_dropped_and_leaves_nothing_behind(make_site, monkeypatch):
    from channels.layers import get_channel_layer

    site, sent = make_site(), []

    async def send(message):
        sent.append(message)
        if message["type"] == "websocket.send":
            await asyncio.Event().wait()

    async def flood():
        viewer, group = asyncio.create_task(watch(site, send)), group_name(site.pk, "features")
        while not sent:
            await asyncio.sleep(0.01)
        feed = feeds._feeds[group]
        for _ in range(feeds.MAX_BEHIND + 2):
            await get_channel_layer().group_send(group, {"type": "sensors", "outsiders": "x"})
        await asyncio.wait_for(asyncio.gather(viewer, feed.task), 60)

    on_a_thread(asyncio.run, flood())
    assert sent[-1]["code"] == feeds.TOO_SLOW
    assert not feeds._feeds
    assert not consumers._open
    monkeypatch.setattr(consumers, "MAX_SOCKETS", 0)
    on_a_thread(asyncio.run, watch(site, send))
    assert sent[-2]["status"] == 503


def test_a_map_is_live_again_after_redis_restarts(product, device, page):
    page.goto(f"/sites/{device.site.slug}/")
    page.locator("#connection[data-state=live]").wait_for(state="attached")
    with listen(product, device.site) as viewer, page.expect_websocket(timeout=60_000):
        product.child("redis").kill()
        with pytest.raises(ConnectionClosed, match="1012"):
            until(viewer, "never")
    eventually(product.healthy, 120)
    page.locator("#connection[data-state=live]").wait_for(state="attached")
    with listen(product, device.site) as viewer:
        device.send_level(just_now(5), 61.5, count=5)
        until(viewer, "61.5")
    shown = "async () => [...(await import('/static/map/live.js')).latest.values()][0].laeq_db"
    eventually(lambda: page.evaluate(shown) == 61.5)
