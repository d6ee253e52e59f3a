"""The summaries that real workers keep."""

import json
from datetime import UTC, datetime

import numpy as np
import pytest
from django.contrib.gis.geos import Point
from pytest import approx

from apps.ingest.models import Block, Pending
from apps.soundscape.models import Minute
from tests.product import eventually, run
from tests.sensors import T0, street, write_frames

MIDNIGHT = T0 - 10 * 3600


def test_levels_average_by_energy_at_any_zoom(device):
    device.send_level(T0, [40, 60], count=7300)
    assert device.summary()["laeq_db"] == 57.03
    for step_s in (60, 3600):
        assert {step["laeq_db"] for step in device.get("series", T0, T0 + 7200, step_s=step_s).json()["steps"]} == {
            57.03
        }


def test_frames_weigh_by_their_duration(device):
    device.send_level(T0, 80, 12)
    device.send_level(T0 + 12, 50, 300)
    summary = device.summary()
    assert (summary["laeq_db"], summary["frames"], summary["covered_s"], summary["lamax_period_s"]) == (
        65.96,
        2,
        312,
        12,
    )


def test_lden_takes_each_period_in_local_time(make_device):
    device = make_device(timezone="Asia/Kolkata")
    device.send_level(MIDNIGHT - 19_800, [50] * 7 + [60] * 12 + [55] * 4 + [50], 3600, 24)
    summary = device.summary()
    assert [summary[f"l{name}_db"] for name in ("day", "evening", "night", "den")] == [60, 55, 50, 60]


@pytest.mark.parametrize(("periods", "lden_db"), [("7,19,23", 66.40), ("6,20,22", 66.21)])
def test_lden_follows_the_sites_periods(make_device, periods, lden_db):
    device = make_device(periods=periods)
    device.send_level(MIDNIGHT, 60, 3600, 24)
    assert device.summary()["lden_db"] == lden_db


def test_with_no_night_there_is_no_lden(device):
    device.send_level(MIDNIGHT + 7 * 3600, 60, 3600, 16)
    summary = device.summary(MIDNIGHT, MIDNIGHT + 86_400)
    assert (summary["lday_db"], summary["lnight_db"], summary["lden_db"], summary["coverage"]) == (
        60,
        None,
        None,
        0.6667,
    )


@pytest.mark.parametrize("period_s", [0.1, 0.125, 0.3, 1, 1.5, 60])
def test_bands_are_weighted_once(make_device, period_s):
    unweighted, weighted = make_device(), make_device()
    unweighted.send(T0, [[70]] * 20, period_s, bands_hz=[100])
    weighted.send(T0, [[50]] * 20, period_s, bands_hz=[100], weighting="A")
    assert (unweighted.summary()["laeq_db"], unweighted.summary()["covered_s"]) == (50.9, approx(20 * period_s))
    assert (weighted.summary()["laeq_db"], weighted.summary()["leq_db"]) == (50, 69.1)


def test_la10_is_the_level_exceeded_a_tenth_of_the_time(device):
    device.send_level(T0, range(41, 51), count=10)
    assert [device.summary()[f"la{percent}_db"] for percent in (10, 50, 90)] == [49.1, 45.5, 41.9]


def test_a_row_of_zeros_is_a_gap_and_a_lone_zero_is_a_level(device):
    device.send(T0, [[0, 0, 0], [0, -60, -60]], 1, bands_hz=[1000, 1250, 1600])
    assert (device.summary()["frames"], device.summary()["laeq_db"]) == (1, 0)


def test_both_hours_of_the_autumn_change_are_kept(make_device):
    device = make_device(timezone="Europe/Paris")
    for offset, level_db in (("+02:00", 40), ("+01:00", 60)):
        assert device.post(
            json={
                "start": f"2025-10-26T02:30:00{offset}",
                "period_s": 60,
                "bands_hz": [1000],
                "levels_db": [[level_db]],
            }
        ).is_success
    assert device.summary()["lnight_db"] == 57.03


def test_what_the_data_cannot_support_is_null_with_the_reason(make_device):
    silent, slow, narrow = make_device(), make_device(), make_device()
    slow.send(T0, [[50] * 29], 60)
    narrow.send_level(T0, 50)
    assert (silent.summary()["laeq_db"], silent.summary()["frames"]) == (None, 0)
    for device, reason in ((slow, "longer than 1 s"), (narrow, "bands")):
        summary = device.summary()
        assert (summary["presence"]["birds"], summary["pleasantness"], summary["traffic_laeq_db"]) == (None, None, None)
        assert reason in summary["presence_reason"]


def test_order_cuts_jitter_and_files_all_give_the_same_summary(make_device, tmp_path):
    rng, levels_db, start_s = np.random.default_rng(0), street(90), T0 - 40  # across the turn of an hour
    whole, pieces = make_device(), make_device()
    whole.send(start_s, levels_db)
    bounds = [0, *sorted(rng.choice(np.arange(1, 720), 24, replace=False)), 720]
    for number, index in enumerate(rng.permutation(25)):
        first, last = bounds[index : index + 2]
        assert pieces.send(start_s + first / 8 + rng.uniform(-0.03, 0.03), levels_db[first:last]).status_code == 201
        if number % 2:
            pieces.settle()
    from_file = json.loads(
        run("analyze", write_frames(tmp_path / "a.csv", levels_db, start_s=start_s), "--json").stdout
    )
    del from_file["file"], from_file["read_as"]
    assert 0 < from_file["presence"]["voices"] <= 1
    for device in (whole, pieces):
        summary = device.summary()
        for name, value in from_file.items():
            assert summary[name] == (
                value if isinstance(value, str | None) else approx(value, abs=0.011 if "db" in name else 0.002)
            ), name


def test_jitter_makes_no_gaps_even_halfway_between_seconds(device):
    for second, jitter_s in enumerate(np.random.default_rng(0).uniform(-0.02, 0.02, 30)):
        device.send_level(T0 + second + 0.5 + jitter_s, 40 + second % 2 * 20)
    summary = device.summary()
    assert (summary["coverage"], summary["covered_s"], summary["la50_db"]) == (1, 30, 50)


def test_a_drifting_clock_loses_no_frame(device):
    for batch in range(20):
        device.send_level(T0 + batch * 0.98, 40 + batch, 0.125, 8)
    assert device.summary()["frames"] == 160


def test_a_band_of_zeros_is_no_value(device):
    device.send(T0, [[0, 30, 30, 30]] * 10, 1, bands_hz=[20, 800, 1000, 1250], weighting="A")
    assert device.summary()["leq_db"] == approx(34.9, abs=0.05)


def test_any_period_equals_the_sum_of_its_seconds(make_device):
    device, rng = make_device(timezone="Australia/Lord_Howe"), np.random.default_rng(1)
    start_s = int(datetime(2025, 4, 3, 20, tzinfo=UTC).timestamp())  # its clock goes back half an hour on the 6th
    levels_db = rng.uniform(30, 80, 4 * 1440).round(1)
    for day in (2, 0, 3, 1):
        device.send_level(start_s + day * 86_400, levels_db[day * 1440 :], 60, 1440)
        device.settle()
    seconds_db = levels_db.repeat(60)
    for first, last in [(0, len(seconds_db)), *np.sort(rng.integers(len(seconds_db), size=(12, 2))).tolist()]:
        summary, own = device.summary(start_s + first, start_s + last), seconds_db[first:last]
        assert summary["covered_s"] == last - first
        assert summary["laeq_db"] == approx(10 * np.log10(np.mean(10 ** (own / 10))), abs=0.006)
        assert (summary["la90_db"], summary["lamax_db"]) == approx((np.percentile(own, 10), own.max()), abs=0.006)


def test_a_new_time_zone_moves_the_periods(device):
    device.send_level(MIDNIGHT, [70] * 7 + [50] * 17, 3600, 72)
    assert device.summary()["lday_db"] == 50
    device.site.timezone = "Asia/Tokyo"
    device.site.save()
    assert (device.summary()["lnight_db"], device.summary()["covered_s"]) == (50, 3 * 86_400)


def test_a_calibration_applies_from_its_date(device):
    device.send_level(T0, 50, count=20)
    device.settle()
    device.sensor.place(datetime.fromtimestamp(T0 + 10, UTC), position=Point(1, 1), calibration_db=2.5)
    assert (device.summary(T0, T0 + 10)["laeq_db"], device.summary(T0 + 10, T0 + 20)["laeq_db"]) == (50, 52.5)


def test_a_site_chooses_its_pleasantness_model(make_device):
    default, isd = make_device(), make_device(pleasantness_model="isd")
    for device in (default, isd):
        device.send(T0, street(20))
    assert isd.summary()["pleasantness_model"] == "isd"
    assert isd.summary()["pleasantness"] != default.summary()["pleasantness"]


def test_a_damaged_block_holds_up_no_other(device):
    Block.objects.create(
        sensor=device.sensor, start_us=T0 * 10**6, shift_us=0, end_us=(T0 + 1) * 10**6, data=b"\x01 damaged"
    )
    device.send_level(T0 + 1, 50)
    assert device.summary()["covered_s"] == 1


def test_work_that_fails_is_put_off_and_the_rest_goes_on(make_device):
    broken, sound = make_device(), make_device()
    Minute.objects.create(sensor=broken.sensor, start_s=T0, heard=0, seconds=b"damaged")
    for device in (broken, sound):
        device.send_level(T0 + 30, 50)
    assert sound.summary()["laeq_db"] == 50
    eventually(Pending.objects.filter(sensor=broken.sensor, failures__gt=0).exists)
    broken.sensor.minutes.all().delete()
    assert broken.summary()["laeq_db"] == 50


def test_reanalysis_rebuilds_summaries_from_the_blocks(product, device):
    device.send(T0, street(20))
    before = device.summary()
    device.sensor.minutes.all().delete()
    product.run("reanalyze", "--sensor", device.slug)
    assert device.summary() == before
    assert before["model"].startswith("presence-")


def test_events_have_their_source_time_and_level(device):
    device.send(T0, street(120))
    total_db = device.summary()["lamax_db"]
    events = device.get("events", T0, T0 + 120, source="voices").json()["events"]
    assert events
    for event in events:
        assert (event["source"], event["model"]) == ("voices", device.summary()["model"])
        assert "2025-03-10T10:00:00Z" <= event["start"] < event["end"] <= "2025-03-10T10:02:00Z"
        assert 30 < event["laeq_db"] <= event["lamax_db"] <= total_db


@pytest.mark.parametrize(
    ("resource", "query"),
    [
        ("summary", {"start": "2025-03-10T10:00:00"}),
        ("summary", {"start": "2025-03-10T10:00:00Z", "end": "2025-03-10T09:00:00Z"}),
        ("series", {"start": "2020-01-01T00:00:00Z", "end": "2025-01-01T00:00:00Z"}),
        ("frames", {"start": "2020-01-01T00:00:00Z", "end": "2025-01-01T00:00:00Z"}),
        ("frames", {"period_s": "nan"}),
        ("events", {"source": "ghosts"}),
        ("scene", {"duration_s": 61}),
        ("scene", {"solo": "ghosts"}),
        ("typical", {"hours": "25"}),
    ],
)
def test_a_bad_query_is_explained(device, resource, query):
    response = device.get(resource, **query)
    assert response.status_code == 400
    assert response.json()["detail"]
