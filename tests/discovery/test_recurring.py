import io
import re
import time
from datetime import UTC, datetime

import numpy as np
import pytest
import soundfile
from playwright.sync_api import expect

from ml.acoustics.bands import A_GAINS, STANDARD_HZ, to_db, to_energy
from ml.acoustics.spectra import band_energies
from ml.discovery.components import factorise
from tests.discovery.street import SOUNDS, planted, seconds
from tests.product import eventually
from tests.sensors import T0, stamp

STAFF = ("add_catalogue", "add_source", "change_source", "delete_source")
LENGTH_S = 1800


def send(device, start_s, energy):
    for first in range(0, len(energy), 600):
        assert device.send(start_s + first, to_db(energy[first : first + 600]).round(1), 1).status_code == 201
    device.settle()


@pytest.fixture(scope="module")
def components():
    return factorise(planted(LENGTH_S, 1)[0], lambda done: None)


@pytest.mark.parametrize("name", SOUNDS)
def test_a_planted_sound_is_found_and_known_again_in_another_street(components, name):
    (energy, gains), (other, other_gains) = planted(LENGTH_S, 1), planted(LENGTH_S, 12)
    levels_db, truth = components.heard_db(energy), gains[name] > 0
    number = (np.isfinite(levels_db) == truth[:, None]).mean(axis=0).argmax()
    elsewhere_db = components.heard_db(other)
    for found_db, own in ((levels_db[:, number], gains[name]), (elsewhere_db[:, number], other_gains[name])):
        heard = np.isfinite(found_db)
        assert heard[own > 0].mean() > 0.9 and (own > 0)[heard].mean() > 0.9
        assert abs(np.nanmedian(found_db[own > 0] - to_db(own[own > 0] * (SOUNDS[name] @ A_GAINS)))) < 2.5
    assert number in components.pursue(energy[truth.argmax()])
    assert components.like(components, number) == number


def test_a_hum_that_never_stops_is_a_sound_and_hides_no_other():
    (energy, gains), hum = planted(LENGTH_S, 1), SOUNDS["hum"]
    energy = energy + (1 - gains["hum"][:, None]) * hum
    components = factorise(energy, lambda done: None)
    levels_db = components.heard_db(energy)
    heard = np.isfinite(levels_db)
    number = heard.sum(axis=0).argmax()
    assert heard[:, number].mean() > 0.95 and np.nanmedian(levels_db[:, number]) == pytest.approx(56, abs=1)
    assert STANDARD_HZ[components.spectra[number].argmax()] == 100
    assert np.isfinite(components.heard_db(seconds(LENGTH_S, 12))[:, number]).mean() < 0.05
    ringing = gains["bell"] > 0
    bell = (heard == ringing[:, None]).mean(axis=0).argmax()
    assert {number, bell} <= set(components.pursue(energy[ringing.argmax()]))


def test_a_sound_is_judged_on_the_bands_that_a_sensor_has(components):
    energy, gains = planted(LENGTH_S, 1)
    heard = np.isfinite(components.heard_db(energy))
    alarm, hum = ((heard == (gains[name] > 0)[:, None]).mean(axis=0).argmax() for name in ("alarm", "hum"))
    energy[:, np.array(STANDARD_HZ) < 250], energy[:10] = np.nan, np.nan
    heard = np.isfinite(components.heard_db(energy))
    assert (heard[:, alarm] == (gains["alarm"] > 0)).mean() > 0.99
    assert not heard[:, hum].any() and not heard[:10].any() and components.pursue(energy[0]) == {}


@pytest.mark.parametrize("spread_db", [0, 1])
def test_steady_noise_has_no_recurring_sound(spread_db):
    energy = to_energy(np.random.default_rng(0).normal(40, spread_db, (LENGTH_S, len(STANDARD_HZ))))
    assert np.isnan(factorise(energy, lambda done: None).heard_db(energy)).all()


@pytest.fixture
def catalogued(device, make_user):
    """A sensor whose run is done, the member of staff who started it, and its hum."""
    from apps.discovery.cataloguing import run
    from apps.jobs.models import Job

    send(device, T0, planted(LENGTH_S, 1)[0])
    user = make_user(*STAFF, sites=[device.site], is_staff=True)
    job = Job.make(user, device.site, run, {"sensor": device.sensor.pk, "end_s": T0 + LENGTH_S}, queue="learning")
    eventually(lambda: Job.objects.get(pk=job.pk).state in Job.ENDED, 120)
    return device, user, next(sound for sound in device.get("recurring").json()["sounds"] if sound["peak_hz"] == 100)


def client_of(user):
    from django.test import Client

    client = Client(headers={"host": "127.0.0.1"})
    client.force_login(user)
    return client


def name_it(device, user, sound, name="Fan", **changes):
    body = {"name": name, "run": device.get("recurring").json()["run"], "component": sound["component"], **changes}
    return client_of(user).post(f"/sensors/{device.slug}/recurring/sources/", body, "application/json")


def overall(device, start_s=T0, end_s=T0 + LENGTH_S):
    return device.get("named", start_s, end_s).json()["sources"][0]["overall"]


def test_a_named_sound_is_charted_and_mapped_until_its_frames_stop_counting(catalogued, make_device, make_user):
    from apps.ingest.models import Block
    from apps.soundscape import erasing
    from apps.soundscape.models import Exclusion

    device, user, hum = catalogued
    assert hum["presence"] == pytest.approx(1 / 3, abs=0.02) and hum["by_hour"][10] == hum["by_weekday"][0]
    audio, rate_hz = soundfile.read(io.BytesIO(device.get(f"recurring/{hum['component']}/preview").content))
    assert STANDARD_HZ[band_energies(audio, rate_hz).mean(axis=0).argmax()] == 100
    private = make_device(device.site)
    type(private.sensor).objects.filter(pk=private.sensor.pk).update(public=False)
    send(private, T0, planted(LENGTH_S, 12)[0])

    assert name_it(device, make_user(*STAFF, is_staff=True), hum).status_code == 403
    assert [name_it(device, user, hum, **bad).status_code for bad in ({"run": -1}, {"name": " "})] == [400, 400]
    job = name_it(device, user, hum).json()
    eventually(lambda: client_of(user).get(job["url"]).json()["state"] == "done", 60)
    assert overall(device) == {"presence": pytest.approx(1 / 3, abs=0.02), "laeq_db": pytest.approx(56, abs=1)}
    assert overall(device, T0 + 1300, T0 + 1310)["presence"] == 1
    assert "Fan" in [part["label"] for part in device.get("parts", T0 + 1500).json()["parts"]]

    key, path = device.site.named_sources.get().key, f"/api/v1/sites/{device.site.slug}/columns"
    period = {"start": stamp(T0), "end": stamp(T0 + LENGTH_S)}
    assert client_of(user).get(path, period).json()[key] == pytest.approx([1 / 3, 1 / 3], abs=0.03)
    assert device.http.get(path).json()[key] == pytest.approx([2 / 3], abs=0.03)
    assert device.http.get(path, params=period | {"period": "night"}).json()[key] == [None]
    assert {private.get(resource, T0).status_code for resource in ("named", "recurring", "parts")} == {404}

    start, end = (datetime.fromtimestamp(T0 + offset_s, UTC) for offset_s in (1500, 1800))
    exclusion = Exclusion.objects.create(sensor=device.sensor, start=start, end=end, reason="Works")
    assert overall(device)["presence"] == pytest.approx(1 / 5, abs=0.02)
    assert device.get("recurring").json() == {"run": None, "outdated": True, "sounds": []}
    exclusion.delete()
    assert device.get("recurring").json()["sounds"]

    Block.objects.filter(sensor=device.sensor).delete()
    erasing.forget(device.sensor, [(T0, T0 + LENGTH_S)])
    assert overall(device)["presence"] is None and device.get("recurring").json()["outdated"]


def test_a_named_sound_is_followed_in_new_frames_and_raises_an_alert(catalogued, make_device, make_user):
    from apps.alerts import words
    from apps.alerts.models import Rule
    from apps.discovery.following import follow_round

    device, user, hum = catalogued
    name_it(device, user, hum)
    source, live, start_s = device.site.named_sources.get(), make_device(device.site), int(time.time()) - 400
    manager = client_of(make_user("add_rule", "view_sensor", sites=[device.site], is_staff=True))
    form = {"name": "Fan", "site": device.site.pk, "enabled": "on", "kind": "source", "source": source.key}
    form |= {"margin_db": 5, "minutes": 1, "calm_minutes": 10, "weekdays": list(range(7)), "language": "en-gb"}
    form |= {"start": "00:00", "end": "00:00", "emails": "officer@example.org"}
    assert manager.post("/admin/alerts/rule/add/", form).status_code == 302
    rule = Rule.objects.get(site=device.site)
    energy = planted(LENGTH_S, 12)[0]
    for first, last in ((1100, 1200), (1200, 1490)):
        send(live, start_s + first - 1100, energy[first:last])
        follow_round()
        assert overall(live, start_s, start_s + 400)["presence"] == pytest.approx(1 - 100 / (last - 1100), abs=0.03)
    episode = eventually(rule.episodes.first, 90)
    assert episode.sensor == live.sensor and words.condition(episode.facts).startswith("Fan heard")
    assert words.condition(vars(rule)).startswith("Fan heard")
    refusal = client_of(user).delete(f"/sensors/{device.slug}/recurring/sources/{source.pk}/")
    assert refusal.status_code == 400 and "alert rule" in refusal.json()["detail"]


def test_a_run_says_when_it_has_too_little(device, make_user):
    send(device, T0, planted(LENGTH_S, 1)[0][:100])
    client = client_of(make_user(*STAFF, sites=[device.site], is_staff=True))
    url = client.post(f"/sensors/{device.slug}/recurring/run/").json()["url"]
    assert "10 minutes" in eventually(lambda: client.get(url).json()["error"], 60)


def test_staff_name_a_sound_which_outlives_a_new_run(catalogued, page, sign_in, accessible):
    device, user, hum = catalogued
    sign_in(user)
    page.goto(device.sensor.page_path)
    page.get_by_role("link", name="Recurring sounds").click()
    page.get_by_label(f"A name for {hum['label']}", exact=True).fill("<b>Fan")
    page.keyboard.press("Enter")
    expect(page.locator("#source-list")).to_contain_text("Heard here 33", timeout=60_000)
    run = device.get("recurring").json()["run"]
    page.get_by_role("button", name="Find recurring sounds").click()
    expect(page.locator(f"audio:not([src$='run={run}'])").first).to_be_attached(timeout=90_000)
    expect(page.get_by_role("heading", name="<b>Fan")).to_be_visible()
    accessible()
    page.get_by_role("region", name="<b>Fan").get_by_role("link").click()
    expect(page.locator("#named")).to_contain_text(re.compile(r"at 5[67] dB\(A\)"), timeout=30_000)
    expect(page.locator("#parts")).to_contain_text("<b>Fan")
    accessible()
    page.goto(f"{device.site.map_path}?show={device.site.named_sources.get().key}")
    expect(page.locator("#other-layers option:checked")).to_have_text("<b>Fan")
