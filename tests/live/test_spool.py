import time
from email.utils import formatdate

import httpx
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent import uplink as uplinks
from agent.spool import Spool
from agent.uplink import Uplink
from apps.ingest.wire import read_binary
from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import US, Frames
from ml.errors import InputError
from tests.sensors import T0

STORED = httpx.Response(201, json={"stored": 1})


def batch(index):
    return Frames.of((T0 + 5 * index) * US, 125_000, STANDARD_HZ, "Z", np.full((40, 29), index % 1000 / 10))


def filled(path, count, max_bytes=10**9, **options):
    spool = Spool(path, max_bytes, **options)
    spool._db.execute("PRAGMA synchronous = OFF")  # only to make the test quick
    for index in range(count):
        spool.add(batch(index))
    return spool


def uplink_to(answer, spool, check_clock=False):
    client = httpx.Client(base_url="http://tierce.test", transport=httpx.MockTransport(answer))
    return Uplink(spool, client, "quay", "secret", check_clock=check_clock)


def indices(request):
    start_us, end_us = read_binary(request.content).span_us
    return range((start_us // US - T0) // 5, (end_us // US - T0) // 5)


def test_a_day_survives_a_restart_and_drains_newest_first_with_live_frames_ahead(tmp_path):
    filled(tmp_path / "spool", 17_280).close()
    assert (tmp_path / "spool").stat().st_size < 45 * 10**6
    spool, sent = Spool(tmp_path / "spool", 10**9), []
    uplink = uplink_to(lambda request: sent.append(indices(request)) or STORED, spool)
    uplink.step()
    spool.add(batch(20_000))
    while uplink.step() is not None:
        pass
    assert sent[:3] == [range(17_220, 17_280), range(20_000, 20_001), range(17_160, 17_220)]
    assert sorted(index for part in sent for index in part) == [*range(17_280), 20_000]
    assert (len(sent), len(spool)) == (289, 0)


def test_a_full_spool_drops_its_oldest_and_says_so(tmp_path, caplog):
    spool = filled(tmp_path / "spool", 1000, 10**6)
    _, frames = spool.newest(1000)
    spool.close()
    assert frames.span_us[1] == batch(999).span_us[1] and 350 < len(frames) / 40 < 430
    assert (tmp_path / "spool").stat().st_size <= 10**6 and caplog.text.count("oldest frames") == 1


@pytest.mark.parametrize("place", [0, 1024, 3000])
def test_a_damaged_spool_is_set_aside_and_measuring_goes_on(tmp_path, place):
    filled(tmp_path / "a.spool", 20).close()
    with (tmp_path / "a.spool").open("r+b") as file:
        file.seek(place)
        file.write(b"\xff" * 2000)
    assert len(filled(tmp_path / "a.spool", 1)) == 1 and len(list(tmp_path.glob("a.damaged-*"))) == 1


def test_two_agents_cannot_share_a_spool(tmp_path):
    filled(tmp_path / "spool", 1).close()
    first = Spool(tmp_path / "spool", 10**6)
    with pytest.raises(InputError, match="Another agent"):
        Spool(tmp_path / "spool", 10**6)
    assert len(first) == 1


@pytest.mark.parametrize(
    "answer",
    [
        *(httpx.Response(status, json={"detail": "no"}) for status in (400, 401, 403, 404, 408, 413, 429, 500, 503)),
        *(httpx.Response(status, text="<h1>Sign in to this hotspot") for status in (200, 302, 400, 409, 502)),
        httpx.Response(200, json=["stored"]),
    ],
)
def test_no_answer_but_a_receipt_makes_it_drop_a_frame(tmp_path, answer, monkeypatch, caplog):
    monkeypatch.setattr(uplinks, "POSTPONE_S", 0)
    spool, answers = filled(tmp_path / "spool", 4), [answer] * 12
    uplink = uplink_to(lambda request: answers.pop() if answers else STORED, spool)
    pauses_s = [uplink.step() for _ in range(12)]
    assert len(spool) == 4 and 0.5 <= pauses_s[-1] <= 60
    while uplink.step() is not None:
        pass
    assert uplink.sent == 160 and "secret" not in caplog.text


def test_it_waits_as_long_as_it_is_told_up_to_an_hour(tmp_path):
    spool = filled(tmp_path / "spool", 1)
    for text, pause_s in [("300", 300), (formatdate(time.time() + 600), 600), ("9" * 400, 3600), ("soon", 1)]:
        uplink = uplink_to(lambda _, text=text: httpx.Response(429, headers={"Retry-After": text}), spool)
        assert uplink.step() == pytest.approx(pause_s, abs=20)


@given(st.sets(st.integers(0, 99), max_size=4), st.integers(1, 60))
def test_refused_batches_and_a_small_proxy_hold_up_no_others(tmp_path_factory, refused, most):
    def answer(request):
        if len(indices(request)) > most:
            return httpx.Response(413, text="Too large")
        if refused & set(indices(request)):
            return httpx.Response(400, json={"detail": "no"})
        stored.extend(indices(request))
        return STORED

    spool, stored = filled(tmp_path_factory.mktemp("agent") / "spool", 100), []
    uplink = uplink_to(answer, spool)
    while uplink.step() is not None:
        pass
    assert (sorted(stored), len(spool)) == (sorted(set(range(100)) - refused), len(refused))


def test_frames_stamped_by_a_wrong_clock_wait_until_it_is_set_and_move_with_it(tmp_path):
    def answer(request):
        if request.method == "GET":
            return httpx.Response(200, headers={"Date": formatdate(time.time() + 3600 - offset_s)})
        sent.append(indices(request))
        return STORED

    offset_s, sent = 0, []
    filled(tmp_path / "spool", 1).close()  # an earlier run, of whose clock nothing is known
    spool = Spool(tmp_path / "spool", 10**6, lambda: offset_s)
    uplink = uplink_to(answer, spool, check_clock=True)
    spool.add(batch(10))
    assert uplink.step() and not sent and "60 min behind" in uplink.problem
    offset_s = 3600
    spool.add(batch(11), 0)  # stamped just before
    spool.add(batch(732), 3600)
    while uplink.step() is not None:
        pass
    assert sent == [range(730, 733), range(1)]
