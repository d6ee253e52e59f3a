import time
from datetime import UTC, datetime

import numpy as np
import pytest
from django.contrib.gis.geos import Point

from apps.alerts import microphones, troubles, words
from apps.alerts.models import Patrol, Trouble
from apps.ingest.storing import store
from apps.sensors.models import THE_BEGINNING, Placement, Sensor
from apps.soundscape.models import Exclusion
from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import US, Frames
from ml.health import simulation
from ml.health.drift import find_drift
from tests.product import eventually

pytestmark = pytest.mark.usefixtures("by_hand")
LIVELY = np.random.default_rng(0).normal(55, 3, 1200)


def at(time_s):
    return datetime.fromtimestamp(time_s, UTC)


def found(device, now_s=None):
    device.settle()
    troubles.survey(device.site.sensors.all(), now_s or int(time.time()))
    return {each.kind: words.reason(each.kind, each.facts, UTC) for each in device.sensor.troubles.all()}


def test_a_sensor_is_silent_only_if_it_used_to_send_and_is_not_paused(device):
    now_s = int(time.time())
    assert found(device, now_s + 9000) == {}
    device.send_level(now_s - 10, LIVELY[:10], count=10)
    assert found(device, now_s + 60) == {}
    assert list(found(device, now_s + 600)) == ["silent"]
    device.site.sensors.update(state="paused")
    assert found(device, now_s + 600) == {}
    device.site.sensors.update(state="active")
    assert found(device, now_s + 660) == {}
    assert list(found(device, now_s + 900)) == ["silent"]


def test_a_sensor_that_sends_every_quarter_of_an_hour_is_not_silent_between(device):
    device.send_level((now_s := int(time.time())) - 900, 50, 900)
    assert found(device, now_s + 1000) == {}
    assert list(found(device, now_s + 2400)) == ["silent"]


@pytest.mark.parametrize(
    ("offset_s", "status", "text"),
    [(7200, 400, "refused: they are stamped 2 h in the future"), (300, 201, "5 min ahead"), (None, 400, "never set")],
)
def test_a_clock_that_is_ahead_or_unset_shows_even_if_its_frames_are_refused(device, offset_s, status, text):
    start_s = int(time.time()) + offset_s + 5 if offset_s else 60
    assert device.send(start_s, [[50] * 29] * 8).status_code == status
    assert text in found(device)["clock"]


def test_a_refusal_is_forgotten_once_frames_get_through(device):
    device.send(60, [[50] * 29])
    device.send_level(int(time.time()), 50)
    assert found(device) == {}


@pytest.mark.parametrize(("pace", "expected"), [(1, ["clock"]), (3, [])])
def test_a_slow_clock_is_told_from_a_backlog_that_drains(device, pace, expected):
    now_s = int(time.time()) - 900
    for step_s in (0, 300, 600, 900):
        device.send_level(now_s - 3600 + pace * step_s, 50)
        device.site.sensors.update(last_heard=at(now_s + step_s))
        kinds = found(device, now_s + step_s)
    assert [kind for kind in kinds if kind == "clock"] == expected


@pytest.mark.parametrize(
    ("levels_db", "text"),
    [
        (np.full((1200, 1), 48.3), "stays at exactly 48.3 dB(A)"),
        (np.resize(LIVELY[:10], (1200, 1)), "the same 10 s again"),
        (np.zeros((1200, 3)), "only zeros"),
    ],
)
def test_a_stuck_sensor_is_found(device, levels_db, text):
    bands_hz = [1000, 1250, 1600][: levels_db.shape[1]]
    assert device.send(int(time.time()) - 1200, levels_db, 1, bands_hz=bands_hz).status_code == 201
    assert text in found(device)["stuck"]


@pytest.mark.parametrize(
    ("lost", "expected"),
    [((), {}), ((3, 4, 5, 6), {}), ((2, 6, 9, 15), {"gappy": "20 % of its last hour is missing, in 4 gaps."})],
)
def test_many_gaps_make_a_sensor_gappy_and_one_outage_does_not(device, lost, expected):
    start_s = int(time.time()) - 1200
    for minute in sorted(set(range(20)) - set(lost)):
        device.send_level(start_s + 60 * minute, LIVELY[60 * minute :][:60], count=60)
    assert found(device) == expected


def test_an_outage_of_two_thousand_sensors_is_one_mail_and_so_is_its_end(make_site, make_rule, run_round, mailbox):
    site, now_s = make_site(), int(time.time())
    sensors = Sensor.objects.bulk_create(
        Sensor(slug=f"{site.slug}-{n}", site=site, last_heard=at(now_s)) for n in range(2000)
    )
    Placement.objects.bulk_create(Placement(sensor=each, since=THE_BEGINNING, position=Point(0, 0)) for each in sensors)
    make_rule(site, name="Trouble", kind="trouble", minutes=10)
    Patrol(1, now_s + 10**6, now_s).save()
    seen = []
    for minute, back in ((5, False), (11, False), (12, True), (16, False), (17, True), (20, True)):
        site.sensors.update(last_heard=at(now_s + 60 * minute if back else now_s))
        troubles.survey(site.sensors.all(), now_s + 60 * minute)
        run_round(site, now_s + 60 * minute)
        seen.append(len(mailbox.mails))
    assert seen == [0, 1, 1, 1, 1, 2]
    assert mailbox.subjects == ["Trouble, at 2000 sensors", "Ended: Trouble, at 2000 sensors"]
    assert "And 1980 more" in mailbox.mails[0].get_content()
    site.sensors.update(state="retired")


def test_silence_raises_nothing_just_after_tierce_was_down_nor_while_excluded(
    make_device, make_rule, run_round, mailbox
):
    device, now_s = make_device(), int(time.time())
    serviced = make_device(device.site)
    Exclusion.objects.create(sensor=serviced.sensor, start=at(now_s), end=at(now_s + 9000), reason="On the bench")
    device.site.sensors.update(last_heard=at(now_s - 7200))
    make_rule(device.site, kind="trouble", minutes=5)
    Patrol(1, now_s - 7200, 0).save()
    for minute in range(6):
        assert not mailbox.mails
        troubles.survey(device.site.sensors.all(), now_s + 60 * minute)
        Patrol.note(now_s + 60 * minute)
        run_round(device.site, now_s + 60 * minute)
    assert mailbox.subjects == [f"Loud, at {device.slug}"]
    assert "Check its power" in mailbox.mails[0].get_content()


def test_a_dulled_microphone_is_found_in_stored_days_until_staff_accept_it(make_device, make_site, monkeypatch):
    monkeypatch.setattr(microphones, "MIN_COVERAGE", 0.0005)  # a minute stands for each day
    site, rng, today_s = make_site(), np.random.default_rng(1), int(time.time()) // 86_400 * 86_400
    devices = [make_device(site, position=(-3.36 + n / 1000, 47.75)) for n in range(5)]
    for device in devices:
        levels_db = rng.normal(50, 0.3, (14, 29))
        levels_db[7:] += np.linspace(0, 4, 29)  # a wet week, for all of them
        levels_db[7:, -8:] -= 12 * (device is devices[0])
        starts_us = (today_s + 86_400 * np.arange(-14, 0) + 36_000) * US
        store(device.sensor, Frames.of(starts_us, 60 * US, STANDARD_HZ, "Z", levels_db))
    eventually(lambda: not site.sensors.filter(pending__isnull=False).exists(), 120)
    troubles.survey(site.sensors.all(), today_s)
    microphones.compare_if_due(site, today_s + 7200)
    (trouble,) = Trouble.objects.filter(sensor__site=site)
    assert trouble.sensor == devices[0].sensor
    assert "dB less around" in words.reason(trouble.kind, trouble.facts, UTC)
    assert trouble.facts["change_db"][-1] == pytest.approx(-12, abs=0.7)
    microphones.accept(devices[0].sensor, today_s + 7200)
    microphones.compare_if_due(site, today_s + 86_400 + 7200)
    assert not Trouble.objects.filter(sensor__site=site).exists()


@pytest.mark.parametrize("spell", simulation.SPELLS_DB)
def test_what_changes_the_whole_town_is_not_drift(spell):
    assert simulation.false_alarms(range(500, 520), spell) < 0.025


@pytest.mark.parametrize("fault", list(simulation.FAULTS_DB)[1:])
def test_most_faults_are_found_within_a_week(fault):
    assert simulation.detections(range(500, 520), fault) > 0.6


def test_a_fault_that_was_found_does_not_become_normal_by_lasting():
    days, positions = simulation.town(0)
    kept_db = np.full(days[:, 0].shape, np.nan)
    kept_db[0] = find_drift(days, positions).past_db[0]
    days[0] -= 8
    assert find_drift(days, positions).verdicts()[0] < 1 < find_drift(days, positions, kept_db).verdicts()[0]


def test_without_neighbours_or_a_past_there_is_no_verdict():
    days, positions = simulation.town(0)
    assert np.isnan(find_drift(days[:3], positions[:3]).verdicts()).all()
    days[0, :-10] = np.nan
    assert np.isnan(find_drift(days, np.zeros_like(positions)).verdicts()).tolist() == [True] + [False] * 39
