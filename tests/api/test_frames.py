import gzip
import json
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import ExitStack, closing, contextmanager

import httpx
import numpy as np
import pytest
from django.db import connection, transaction
from django.test import Client

from apps.ingest import wire
from apps.ingest.storing import hold
from apps.sensors.models import Sensor
from ml.acoustics.bands import STANDARD_HZ
from tests.product import eventually
from tests.sensors import T0, Device, stamp, street

JSON = {"Content-Type": "application/json"}
BATCH = {"start": stamp(T0), "period_s": 0.125, "levels_db": [[50.0] * 29] * 8}


def read_back(device, end_s, period_s=0.125):
    return device.get("frames", T0, end_s, period_s=period_s, admin=True).json()


def test_frames_are_there_when_the_answer_comes(device):
    assert device.send(T0, street(10)).json() == {"stored": 80, "resent": 0, "conflicting": 0, "conflicts": []}
    answer = read_back(device, T0 + 10)
    assert answer["levels_db"] == street(10).tolist()
    assert answer["bands_hz"] == list(STANDARD_HZ)


def test_gzip_chunks_and_the_documented_binary_form_are_the_same_batch(device):
    body = json.dumps(BATCH).encode()
    binary = (
        struct.pack("<4sqdIcB", b"TRC1", T0 * 10**6, 0.125, 8, b"Z", 29)
        + bytes(range(13, 42))
        + struct.pack("<h", 500) * 232
    )
    assert device.post(JSON | {"Content-Encoding": "gzip"}, content=gzip.compress(body)).json()["stored"] == 8
    assert device.post(JSON, content=iter([body[:100], body[100:]])).json()["resent"] == 8
    assert device.post({"Content-Type": wire.BINARY_TYPE}, content=binary).json()["resent"] == 8


def test_any_bands_in_any_order_and_their_weighting_are_kept(device):
    device.send(T0, [[10, 20, -59.9]], 1, bands_hz=[20000, 6.3, 1259], weighting="A")
    answer = read_back(device, T0 + 2, 1)
    assert (answer["bands_hz"], answer["weighting"]) == ([6.3, 1250, 20000], "A")
    assert answer["levels_db"] == [[20, -59.9, 10], [None] * 3]


def test_a_resend_changes_nothing_however_it_is_cut(device):
    device.send(T0, street(20)[:80])
    device.send(T0 + 10, street(20)[80:])
    before = device.summary()
    response = device.send(T0 + 5.03, street(20)[40:130])
    assert (response.status_code, response.json()["resent"]) == (200, 90)
    assert device.summary() == before


def test_copies_of_a_batch_sent_at_once_are_stored_once(device):
    with ThreadPoolExecutor(8) as pool:
        statuses = sorted(pool.map(lambda _: device.post(json=BATCH).status_code, range(8)))
    assert statuses == [200] * 7 + [201]


def test_a_conflict_keeps_the_stored_frames_and_stores_the_rest(device):
    device.send_level(T0, 40, count=10)
    response = device.send(T0 + 8, [[60]] * 5, 1, bands_hz=[1000])
    assert response.status_code == 409
    assert "2025-03-10T10:00:08Z to 2025-03-10T10:00:10Z" in response.json()["detail"]
    assert read_back(device, T0 + 13, 1)["levels_db"] == [[40]] * 10 + [[60]] * 3


def test_frames_of_another_period_conflict_too(device):
    device.send_level(T0, 40, 60)
    assert device.send(T0 + 30, [[40]] * 8, bands_hz=[1000]).json()["conflicting"] == 8


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"levels_db": [[50] * 29, [50] * 28]}, "Row 1"),
        ({"levels_db": [[float("nan")] * 29]}, "NaN"),
        ({"levels_db": [[None] * 29]}, "not a number"),
        ({"levels_db": [["50"] * 29]}, "not a number"),
        ({"levels_db": [[True] * 29]}, "not a number"),
        ({"levels_db": [[532.48] * 29]}, "532.48 dB"),
        ({"levels_db": [[1e300] * 29]}, "-60 to 160"),
        ({"levels_db": []}, "empty"),
        ({"levels_db": [50] * 29}, "list of frames"),
        ({"start": "2025-03-10T10:00:00"}, "no time zone"),
        ({"start": "yesterday"}, "ISO 8601"),
        ({"start": 5}, "ISO 8601"),
        ({"start": stamp(time.time() + 86400)}, "future"),
        ({"start": "1970-01-01T00:00:05Z"}, "clock"),
        ({"period_s": 0}, "period"),
        ({"period_s": "fast"}, "period_s"),
        ({"bands_hz": [1100] * 29}, "1100 Hz"),
        ({"bands_hz": [1000] * 29}, "twice"),
        ({"weighting": "C"}, "A or Z"),
        ({"weigthing": "A"}, "weigthing"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(device, change, cause):
    response = device.post(JSON, content=json.dumps(BATCH | change))
    assert response.status_code == 400
    assert cause in response.json()["detail"]
    assert not device.sensor.blocks.exists()


@pytest.mark.parametrize(
    ("headers", "body", "status"),
    [
        (JSON, lambda: b" " * (wire.MAX_BODY_BYTES + 1), 413),
        (JSON | {"Content-Encoding": "gzip"}, lambda: gzip.compress(b" " * (wire.MAX_BODY_BYTES + 1)), 413),
        (JSON, lambda: b"[" * 1_000_000, 413),
        (JSON, lambda: json.dumps(BATCH | {"period_s": 86400, "levels_db": [[50] * 29] * 40}), 413),
        (JSON | {"Content-Encoding": "gzip"}, lambda: b"plain", 400),
        ({"Content-Type": wire.BINARY_TYPE}, lambda: b"TRC1", 400),
        ({"Content-Type": "audio/wav"}, lambda: b"RIFF", 415),
    ],
)
def test_a_body_past_a_limit_or_of_another_kind_is_refused(device, headers, body, status):
    assert device.post(headers, content=body()).status_code == status
    assert not device.sensor.blocks.exists()


def test_stalled_uploads_hold_up_nobody(product, device):
    head = f"POST {device.path}/frames HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {device.token}\r\n"
    with ExitStack() as stack:
        for _ in range(20):
            link = stack.enter_context(socket.create_connection(("127.0.0.1", product.http.base_url.port)))
            link.sendall(f"{head}Content-Type: application/json\r\nContent-Length: 2000\r\n\r\n{{".encode())
        assert device.post(json=BATCH, timeout=10).status_code == 201


def test_a_token_writes_to_its_own_sensor_only(make_device):
    one, other = make_device(), make_device()
    assert one.token not in one.sensor.token_digest
    for token in (other.token, one.key, "x"):
        assert one.post({"Authorization": f"Bearer {token}"}, json=BATCH).status_code == 401
    assert one.http.post(f"{one.path}/frames", json=BATCH).status_code == 401


def test_a_paused_sensor_is_told_so(device):
    device.sensor.state = "paused"
    device.sensor.save()
    response = device.post(json=BATCH)
    assert response.status_code == 403
    assert "paused" in response.json()["detail"]


def test_a_flood_is_told_when_to_come_back(device):
    responses = (device.post(json=BATCH) for _ in range(2000))
    count, refusal = next((n, response) for n, response in enumerate(responses) if response.status_code == 429)
    assert count >= 200
    assert 1 <= int(refusal.headers["Retry-After"]) <= 10


def test_longer_periods_are_energy_means(device):
    device.send_level(T0, [40, 60], count=4)
    assert np.ravel(read_back(device, T0 + 4, 2)["levels_db"]).tolist() == [57, 57]


def test_a_batch_names_its_width_and_widths_are_never_mixed(device):
    device.send(T0, [[50, 60]], 1, bands_hz=[500, 1000], width="octave")
    assert device.send(T0, [[50, 60]], 1, bands_hz=[500, 1000]).status_code == 409
    binary = struct.pack("<4sqdIcBBBh", b"TRC2", (T0 + 1) * 10**6, 1, 1, b"A", 1, 2, 30, 700)
    assert device.post({"Content-Type": wire.BINARY_TYPE}, content=binary).status_code == 201
    assert device.send(T0 + 1, [[70]], 1, width="broadband").json()["resent"] == 1
    newest, octaves = read_back(device, T0 + 2, 1), device.get("frames", T0, T0 + 2, width="octave").json()
    assert (newest["width"], newest["other_widths"], newest["levels_db"]) == ("broadband", ["octave"], [[None], [70]])
    assert (octaves["width"], octaves["levels_db"]) == ("octave", [[50, 60], [None, None]])
    assert "octave" in device.send(T0, [[50]], 1, bands_hz=[630], width="octave").json()["detail"]


def test_a_change_of_token_or_state_holds_from_the_next_batch(device):
    def statuses():
        return device.post(json=BATCH).status_code, device.post(json={}).status_code

    assert statuses() == (201, 400)
    token = device.sensor.rotate_token()
    assert device.post(json={}).status_code == 401
    device.token = token
    assert statuses() == (200, 400)
    token = device.sensor.rotate_token()
    assert statuses() == (401, 401)
    device.token = token
    for state, expected in (("active", (200, 400)), ("paused", (403, 403)), ("active", (200, 400))):
        Sensor.objects.filter(pk=device.sensor.pk).update(state=state)
        assert statuses() == expected


def test_a_dry_run_stores_nothing(device):
    assert "Nothing was stored" in device.post(json=BATCH, params={"dry_run": "true"}).json()["detail"]
    assert device.post(json=BATCH, params={"dry_run": "perhaps"}).status_code == 400
    assert not device.sensor.blocks.exists()


def test_djangos_own_view_answers_as_the_lean_route_does(make_device):
    lean, plain, other = make_device(), make_device(), BATCH | {"levels_db": [[60.0] * 29] * 9}
    client = Client(headers={"Host": "localhost", "Authorization": f"Bearer {plain.token}"})
    for body, media_type in [*((body, "application/json") for body in (BATCH, BATCH, other, {})), ({}, "text/csv")]:
        first = lean.post({"Content-Type": media_type}, content=json.dumps(body))
        second = client.post(f"{plain.path}/frames", json.dumps(body), media_type)
        assert (first.status_code, first.json()) == (second.status_code, second.json())
    assert client.post(f"{lean.path}/frames", BATCH, "application/json").headers["WWW-Authenticate"] == "Bearer"
    described = lean.http.get("/api/schema/", params={"format": "json"}).text
    assert "sensorToken" in described and wire.BINARY_TYPE in described


def test_large_batches_are_stored_whether_sent_plain_or_compressed(device):
    body = json.dumps(BATCH | {"levels_db": [[50.0] * 29] * 5000}).encode()
    assert device.post(JSON | {"Content-Encoding": "gzip"}, content=gzip.compress(body)).json()["stored"] == 5000
    assert device.post(JSON, content=body).json()["resent"] == 5000


def test_batches_that_share_a_commit_each_get_their_own_answer(make_device):
    devices = [make_device() for _ in range(8)]
    devices[1].post(json=BATCH)
    devices[2].post(json=BATCH | {"levels_db": [[60.0] * 29] * 8})
    batches = [BATCH | {"start": "1999-01-01T00:00:00Z"} if number == 3 else BATCH for number in range(8)]
    with ThreadPoolExecutor(8) as pool:
        with locked("ingest_thinned"):  # which only old frames ask about
            answers = pool.map(lambda device, batch: device.post(json=batch).status_code, devices, batches)
            eventually(count_blocked)
        assert list(answers) == [201, 200, 409, 400, 201, 201, 201, 201]


def test_a_sensor_that_an_import_holds_is_told_to_come_back_and_holds_up_no_other(make_device):
    held, free = make_device(), make_device()
    with ThreadPoolExecutor() as pool, transaction.atomic():
        hold(held.sensor.pk)
        refusal = pool.submit(held.post, json=BATCH)
        assert free.post(json=BATCH).status_code == 201
        assert (refusal.result().status_code, refusal.result().headers["Retry-After"]) == (503, "5")
    assert held.post(json=BATCH).status_code == 201


def test_a_stuck_backlog_is_refused_and_holds_up_neither_the_present_nor_pages(product, make_device):
    device, present = make_device(), make_device()
    body = json.dumps(BATCH).encode() + b" " * 2**17
    with ThreadPoolExecutor(110) as pool, own_client(product) as client:
        sender = Device(client, device.sensor, device.token, "")
        with locked("ingest_thinned"):
            answers = [pool.submit(sender.post, JSON, content=body) for _ in range(110)]
            refusal = next(as_completed(answers)).result()
            assert refusal.status_code == 503 and int(refusal.headers["Retry-After"]) >= 5
            Device(client, present.sensor, present.token, "").send_level(int(time.time()) - 1, 50)
            assert client.get("/sign-in/").status_code == 200
        assert {answer.result().status_code for answer in answers} == {200, 201, 503}


def test_frames_are_taken_while_every_thread_for_pages_is_stuck(product, device):
    with ThreadPoolExecutor(20) as pool, own_client(product) as client:
        with locked("sensors_site"):
            pages = [pool.submit(client.get, f"{device.path}/summary") for _ in range(20)]
            eventually(lambda: count_blocked() >= 16)
            device.send_level(T0, 50)
        assert {page.result().status_code for page in pages} == {200}


def test_frames_are_taken_while_the_process_for_pages_stands_still(product, device):
    pages = product.child("web")
    pages.suspend()
    try:
        with own_client(product) as client:
            Device(client, device.sensor, device.token, "").send_level(T0, 50)
    finally:
        pages.resume()


def own_client(product):
    return httpx.Client(base_url=product.url, trust_env=False, timeout=60, limits=httpx.Limits(max_connections=None))


@contextmanager
def locked(table):
    with closing(connection.copy()) as other, other.cursor() as cursor:
        cursor.execute(f"BEGIN; LOCK TABLE {table}")
        yield


def count_blocked():
    with connection.cursor() as cursor:
        cursor.execute("SELECT count(*) FROM pg_locks WHERE NOT granted")
        return cursor.fetchone()[0]
