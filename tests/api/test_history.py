"""Any period, filter and chart, from the rollups that real workers keep."""

from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from django.contrib.gis.geos import Point
from django.db import connections, transaction
from pytest import approx

from apps.ingest.storing import hold
from apps.soundscape.erasing import forget
from apps.soundscape.models import Exclusion
from ml.acoustics.bands import STANDARD_HZ
from tests.sensors import T0, stamp, street

PARIS = ZoneInfo("Europe/Paris")
MIDNIGHT = T0 - 10 * 3600  # of a Monday


def mean_db(levels_db):
    return 10 * np.log10(np.mean(10 ** (np.asarray(levels_db) / 10)))


def exclude(device, start_s, end_s):
    start, end = (datetime.fromtimestamp(time_s, UTC) for time_s in (start_s, end_s))
    return Exclusion.objects.create(sensor=device.sensor, start=start, end=end, reason="A road drill")


def test_a_filtered_period_equals_the_sum_of_its_seconds(make_device):
    device, rng = make_device(timezone=PARIS.key, periods="6,18,22"), np.random.default_rng(2)
    start_s = int(datetime(2025, 2, 26, tzinfo=UTC).timestamp())  # all of March, with its change of clock
    times_s = np.sort(start_s + 600 * rng.choice(37 * 144, 150, replace=False))
    levels_db = rng.uniform(30, 80, len(times_s)).round(1)
    for index in rng.permutation(len(times_s)):
        device.send_level(times_s[index], levels_db[index], 600)
    device.settle()
    local = [datetime.fromtimestamp(time_s, PARIS) for time_s in times_s]
    periods = np.array(["day" if 6 <= t.hour < 18 else "evening" if 18 <= t.hour < 22 else "night" for t in local])
    kinds = np.array(["weekends" if t.weekday() >= 5 else "weekdays" for t in local])
    seconds_s = (times_s[:, None] + np.arange(600)).ravel()
    for first_s, last_s in [(start_s, start_s + 40 * 86_400), *np.sort(rng.choice(seconds_s, (4, 2))).tolist()]:
        for period, days in [("", ""), ("night", ""), ("", "weekends"), ("day", "weekdays"), ("evening", "weekends")]:
            counting = ((periods == period) | (not period)) & ((kinds == days) | (not days))
            own = levels_db.repeat(600)[counting.repeat(600) & (first_s <= seconds_s) & (seconds_s < last_s)]
            summary = device.get("summary", first_s, last_s, period=period, days=days).json()
            assert summary["covered_s"] == len(own)
            if len(own):
                assert summary[f"l{period or 'aeq'}_db"] == approx(mean_db(own), abs=0.006)
                assert summary["la10_db"] == approx(np.percentile(own, 90), abs=0.006)
                spectrum = device.get("spectrum", first_s, last_s, period=period, days=days).json()
                assert spectrum["levels_db"] == approx([mean_db(own)], abs=0.06)


def test_coverage_is_of_the_hours_that_were_asked_for(device):
    device.send_level(MIDNIGHT, 50, 3600, 4)
    device.settle()
    assert device.get("summary", MIDNIGHT, MIDNIGHT + 86_400, period="night").json()["coverage"] == 0.5


def test_lceq_loudness_and_tones(device):
    spectrum = np.full(len(STANDARD_HZ), -60)
    spectrum[STANDARD_HZ.index(31.5)] = 70
    device.send(T0, [spectrum] * 10, 1)
    assert device.summary()["lceq_db"] == 67
    hum = np.full(len(STANDARD_HZ), 40)
    hum[[STANDARD_HZ.index(band) for band in (100, 250, 1000, 4000)]] += (14, 8, 4, 5)
    device.send(T0 + 60, [hum] * 10, 1)
    device.send(T0 + 120, [hum + 10] * 10, 1)
    quiet, loud = (device.summary(T0 + offset, T0 + offset + 10)["loudness_sone"] for offset in (60, 120))
    assert loud / quiet == approx(2, abs=0.15)
    assert device.get("spectrum", T0 + 60, T0 + 70).json()["tones_hz"] == [250, 4000]


def test_intermittency_and_loud_events_are_the_same_across_the_turn_of_an_hour(device):
    levels_db = np.full(5400, 50)
    levels_db[[100, 103, 107, 3598, 3601]] = 80  # a pause of 2 s joins, and one of 3 s does not
    device.send_level(T0, levels_db, count=len(levels_db))
    summary = device.summary()
    assert summary["loud_events"] == 3
    assert summary["intermittency_ratio"] == approx(5e8 / (5e8 + 5395e5), abs=0.001)


def test_event_counts_are_those_of_the_list(device):
    device.send(T0 - 60, street(120))
    counts = device.summary()["event_counts"]
    listed = [event["source"] for event in device.get("events", T0 - 60, T0 + 60).json()["events"]]
    assert listed and counts == {source: listed.count(source) for source in counts}


def test_broadband_and_octave_frames_give_what_they_can(make_device):
    broadband, octaves = make_device(), make_device()
    broadband.send(T0, [[55]] * 5, 1, width="broadband")
    octaves.send(T0, [[60, 50]] * 5, 1, width="octave", bands_hz=[500, 1000])
    summary = broadband.summary()
    assert [summary[name] for name in ("laeq_db", "leq_db", "lceq_db", "l50_db", "loudness_sone")] == [55, *[None] * 4]
    assert broadband.get("spectrum").json()["bands_hz"] == []
    assert octaves.summary()["leq_db"] == 60.41
    spectrum = octaves.get("spectrum").json()
    assert (spectrum["width"], spectrum["levels_db"], spectrum["tones_hz"]) == ("octave", [60, 50], [])


def test_an_exclusion_leaves_every_figure_and_lifting_it_brings_all_back(device):
    device.send_level(MIDNIGHT, [50] * 30 + [90] + [50] * 41, 3600, 72)
    before = device.summary()
    exclusion = exclude(device, MIDNIGHT + 30 * 3600, MIDNIGHT + 31 * 3600 + 7)
    summary = device.summary()
    assert (summary["lamax_db"], summary["excluded_s"], summary["covered_s"]) == (50, 3607, 72 * 3600 - 3607)
    assert device.get("spectrum", MIDNIGHT, MIDNIGHT + 72 * 3600).json()["levels_db"] == [50]
    assert [device.get("exclusions", admin=admin).json()["exclusions"][0]["reason"] for admin in (False, True)] == [
        None,
        "A road drill",
    ]
    exclusion.lifted_at = datetime.now(UTC)
    exclusion.save()
    assert device.summary() == before
    assert device.get("exclusions").json() == {"exclusions": []}


def test_no_frames_come_between_an_exclusion_and_its_commit(device):
    @transaction.atomic
    def could_store():
        return hold(device.sensor.pk, wait=False)

    with ThreadPoolExecutor(1) as elsewhere:
        with transaction.atomic():
            exclude(device, T0, T0 + 60)
            assert not elsewhere.submit(could_store).result()
        assert elsewhere.submit(could_store).result()
        elsewhere.submit(connections.close_all)


def test_frames_that_are_deleted_are_forgotten(make_device):
    device, never = make_device(), make_device()
    for each in (device, never):
        each.send_level(MIDNIGHT, 50, 10, 9001)
    device.send_level(MIDNIGHT + 90_010, 80, 10, 9000)
    device.settle()
    device.sensor.blocks.filter(start_us__gte=(MIDNIGHT + 90_010) * 10**6).delete()
    forget(device.sensor, [(MIDNIGHT + 90_010, MIDNIGHT + 180_010)])
    assert device.summary() == never.summary()
    assert device.summary(MIDNIGHT, MIDNIGHT + 9 * 86_400) == never.summary(MIDNIGHT, MIDNIGHT + 9 * 86_400)


def test_history_zooms_from_days_to_seconds(device):
    device.send_level(MIDNIGHT, [40, 60], 30, 2880)
    device.settle()
    for length_s, step in [(600, 1), (86_400, 60), (7 * 86_400, 900), (40 * 86_400, "hour"), (365 * 86_400, "day")]:
        history = device.get("history", MIDNIGHT, MIDNIGHT + length_s).json()
        assert (history["step"], history["first_s"], history["last_s"]) == (step, MIDNIGHT, MIDNIGHT + 86_400)
        assert history["laeq_db"][0] == (40 if step == 1 else 57.03)
        assert history["end_s"][:-1] == history["start_s"][1:]
    assert history["laeq_db"][1] is None


def test_the_week_and_the_usual_hour(make_device):
    device = make_device(timezone="Etc/GMT-2")
    for day, level_db in enumerate([40, 42, 44, 46, 48, 70, 70, 50, 65]):
        device.send_level(MIDNIGHT + day * 86_400, level_db, 600)  # at 02:00 there
    device.settle()
    week = device.get("week").json()
    assert (week["laeq_db"][2][2], week["covered_s"][1][2], week["laeq_db"][2][3]) == (44, 1200, None)
    usual = device.get("usual", MIDNIGHT + 8 * 86_400, MIDNIGHT + 8 * 86_400 + 7200).json()
    assert (usual["days"], usual["median_db"], usual["low_db"]) == ([6, 0], [45, None], [41, None])


def test_a_private_sensor_is_seen_only_by_members_and_guests(product, make_device, make_user):
    from apps.sensors.models import ApiKey

    shown = make_device()
    hidden = make_device(shown.site)
    hidden.sensor.public = False
    hidden.sensor.save()
    guest, stranger = make_user(), make_user()
    shown.site.guests.add(guest)
    for user, sees in ((guest, True), (stranger, False), (None, False)):
        headers = {"Authorization": f"Bearer {ApiKey.issue(user)}"} if user else {}
        for resource in ("summary", "series", "events", "frames", "history", "week", "usual", "spectrum", "exclusions"):
            assert hidden.get(resource, headers=headers).status_code == (200 if sees else 404), resource
        for resource in ("columns", "sensors.geojson", f"columns?start={stamp(T0)[:19]}Z"):
            text = product.http.get(f"/api/v1/sites/{shown.site.slug}/{resource}", headers=headers).text
            assert (f'"{shown.slug}"' in text, f'"{hidden.slug}"' in text) == (True, sees)


@pytest.mark.parametrize(
    ("resource", "query"),
    [
        ("summary", {"period": "dusk"}),
        ("history", {"step": "0"}),
        ("history", {"step": "1"}),
        ("usual", {"start": "2020-01-01T00:00:00Z", "end": "2025-01-01T00:00:00Z"}),
    ],
)
def test_a_bad_chart_query_is_explained(device, resource, query):
    response = device.get(resource, **query)
    assert (response.status_code, bool(response.json()["detail"])) == (400, True)


def test_what_is_left_after_the_newest_frames_are_deleted_reaches_its_week_and_month(device):
    device.send_level(MIDNIGHT, 50, 600)
    device.send_level(MIDNIGHT + 2 * 86_400, 80, 600)
    device.settle()
    device.sensor.blocks.filter(start_us__gte=(MIDNIGHT + 86_400) * 10**6).delete()
    forget(device.sensor, [(MIDNIGHT + 2 * 86_400, MIDNIGHT + 2 * 86_400 + 600)])
    device.settle()
    device.send_level(MIDNIGHT + 40 * 86_400, 50, 600)
    summary = device.summary(MIDNIGHT - 30 * 86_400, MIDNIGHT + 41 * 86_400)
    assert (summary["covered_s"], summary["laeq_db"]) == (1200, 50)


def test_what_is_usual_is_of_the_place_where_the_sensor_stood(device):
    for day, level_db in enumerate([70, 70, 40, 40, 41]):
        device.send_level(MIDNIGHT + day * 86_400, level_db, 600)
    device.sensor.place(datetime.fromtimestamp(MIDNIGHT + 36 * 3600, UTC), position=Point(-3.35, 47.75))
    device.settle()
    usual = device.get("usual", MIDNIGHT + 4 * 86_400, MIDNIGHT + 4 * 86_400 + 3600).json()
    assert (usual["days"], usual["high_db"]) == ([2], [40])
    assert [day[0] for day in device.get("week").json()["laeq_db"][:5]] == [None, None, 40, 40, 41]
    assert device.get("week", MIDNIGHT, MIDNIGHT + 7 * 86_400).json()["laeq_db"][0][0] == 70
