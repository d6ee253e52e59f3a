import io
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile
from pytest import approx

from apps.ingest.storing import store
from apps.listening import previews
from apps.soundscape.models import Exclusion
from ml.acoustics.bands import A_GAINS, to_db
from ml.acoustics.frames import US, Frames
from ml.acoustics.spectra import band_energies
from tests.sensors import T0, street


def pressure(response):
    audio, rate_hz = soundfile.read(io.BytesIO(response.raise_for_status().content))
    assert np.abs(audio).max() < 0.9
    return audio.reshape(-1, rate_hz) * 10 ** (float(response.headers["X-Full-Scale-Db"]) / 20)


def laeq_db(response):
    return to_db((band_energies(pressure(response).ravel(), 32_000) @ A_GAINS).mean())


def test_the_latest_ten_seconds_sound_at_their_measured_level(device):
    device.send(T0, street(30))
    response = device.get("scene")
    assert (response.headers["X-Scene-Start"], len(pressure(response))) == ("2025-03-10T10:00:20Z", 10)
    assert laeq_db(response) == approx(device.summary(T0 + 20, T0 + 30)["laeq_db"], abs=0.5)
    assert response.headers["X-Scene-Model"] == device.summary()["model"]


def test_no_start_or_length_reaches_inside_a_second(device):
    device.send(T0, street(30))
    assert device.get("scene", T0 + 5.625, duration_s=2.3).content == device.get("scene", T0 + 5, duration_s=3).content


def test_mute_and_solo_split_the_scene(device):
    device.send(T0, street(30))
    whole, muted, alone = (
        pressure(device.get("scene", **query)) for query in ({}, {"mute": "voices"}, {"solo": "voices"})
    )
    assert alone.std() > whole.std() / 20
    assert (muted + alone - whole).std() < whole.std() / 100


def test_a_gap_is_silent_and_named_until_its_frames_come(device):
    levels_db = street(10)
    device.send(T0, levels_db[:24])
    device.send(T0 + 7, levels_db[56:])
    response = device.get("scene", T0)
    assert response.headers["X-Scene-Gaps"] == "3-7"
    assert not pressure(response)[4:6].any()
    device.send(T0, levels_db)
    assert pressure(device.get("scene", T0))[4:6].any()


def test_too_little_data_is_said(device):
    assert "no data yet" in device.get("scene").json()["detail"]
    device.send_level(T0, 50, count=10)
    assert "too few bands" in device.get("scene").json()["detail"]
    assert "no data for this moment" in device.get("scene", T0 - 100).json()["detail"]


@pytest.mark.parametrize(
    ("width", "bands_hz"), [("octave", (31.5, 63, 125, 250, 500, 1000, 2000, 4000, 8000)), ("broadband", (1000,))]
)
def test_bands_wider_than_thirds_are_refused_even_beside_thirds(device, width, bands_hz):
    device.send(T0, street(10))
    store(device.sensor, Frames.of((T0 + 10) * US, US, bands_hz, "A", np.full((10, len(bands_hz)), 50.0), width=width))
    refusal = device.get("scene", T0 + 10)
    assert refusal.status_code == 422
    assert "third octaves" in refusal.json()["detail"]
    assert device.get("scene", T0 + 5).headers["X-Scene-Gaps"] == "5-10"


@pytest.mark.parametrize("what", ["sensor", "site"])
def test_what_turns_private_is_not_heard_from_any_cache(device, what):
    device.send(T0, street(10))
    device.settle()
    heard = device.get("scene", T0).raise_for_status()
    assert {"private", "no-cache"} <= set(heard.headers["Cache-Control"].split(", "))
    assert device.get("typical").status_code == 200

    hidden = getattr(device, what)
    hidden.public = False
    hidden.save(update_fields=["public"])
    for headers in ({}, {"If-None-Match": heard.headers["ETag"]}, {"Range": "bytes=0-99"}):
        refusal = device.get("scene", T0, headers=headers)
        assert refusal.status_code == 404
        assert not [name for name in refusal.headers if name.startswith(("x-scene", "etag"))]
    assert device.get("typical").json() == refusal.json()
    assert device.get("scene", T0, admin=True).content == heard.content


def test_ranges_are_served(device):
    device.send(T0, street(10))
    whole = device.get("scene").content
    for asked, part in (("0-1", whole[:2]), ("1000-", whole[1000:]), ("-10", whole[-10:])):
        response = device.get("scene", headers={"Range": f"bytes={asked}"})
        assert (response.status_code, response.content) == (206, part)
    assert device.get("scene", headers={"Range": "bytes=99999999-"}).status_code == 416
    assert device.get("scene", headers={"Range": "bytes=5-", "If-Range": '"older"'}).content == whole


def test_new_scenes_are_limited_and_cached_ones_are_not(device):
    device.send(T0, street(2))
    device.get("scene", T0, duration_s=1)
    assert any(device.get("scene", T0 + 100 + n, duration_s=60).status_code == 429 for n in range(200))
    assert device.get("scene", T0, duration_s=1).status_code == 200


def test_the_cache_drops_what_was_heard_longest_ago(product, monkeypatch):
    monkeypatch.setattr(previews, "MAX_BYTES", 250_000)
    for key in ("a", "b", "c"):
        previews.keep(key, previews.Preview(bytes(100_000)))
        previews.fetch("a")
    assert [previews.fetch(key) is not None for key in "abc"] == [True, False, True]


def test_the_typical_minute_is_the_middling_one_of_those_times(make_device):
    device = make_device(timezone="Europe/Paris")
    device.send_level(T0, [40, 80, 55, 54, 56], 60, 5)  # a Monday, at 11:00 there
    device.send_level(T0 + 86_400, 70, 60, 9)
    device.settle()
    assert device.get("typical", weekdays="1", hours="11").json() == {"start": "2025-03-10T10:02:00Z", "duration_s": 60}
    assert device.get("typical", weekdays="7").status_code == 404


def test_the_typical_minute_is_never_an_excluded_one(device):
    device.send_level(T0, [70, 70, 70, 50, 51, 52], 60, 6)
    start, end = (datetime.fromtimestamp(time_s, UTC) for time_s in (T0, T0 + 180))
    Exclusion.objects.create(sensor=device.sensor, start=start, end=end, reason="A drill")
    device.settle()
    assert device.get("typical").json()["start"] == "2025-03-10T10:04:00Z"
