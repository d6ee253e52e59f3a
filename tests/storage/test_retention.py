import time

import numpy as np
import pytest
from django.db import connection, transaction
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from apps.ingest.models import Pending
from apps.ingest.reading import Span, sent_frames
from apps.ingest.storing import _outside, hold, remove, store
from apps.soundscape import erasing
from apps.soundscape.analysis import reanalyse
from apps.storage import compaction, thinning
from apps.storage.models import Retention
from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import US, Frames, join
from ml.indicators.recording import summarise_frames
from tests.product import eventually
from tests.sensors import T0, street

RULE = "/admin/storage/retention/add/"


@pytest.fixture
def old(device):
    """A minute long ago, in an hour that has its rollup, and a second of the present."""
    device.send(T0, street(60))
    device.send_level(int(time.time()) - 5, 50)
    device.settle()
    list(compaction.compact(device.sensor.pk, 0))
    return device


@transaction.atomic
def thin(device, **days):
    hold(device.sensor.pk)  # thinning passes over a sensor that the worker's own round has
    Retention.objects.update_or_create(site=device.site, defaults=days)
    list(thinning.thin())


def old_frames(device):
    return sum(map(len, sent_frames([Span(device.sensor.pk, T0 * US, (T0 + 86_400) * US)])[0]))


def figures(device):
    return device.summary(T0, T0 + 60), device.summary(T0, T0 + 3600)


def test_nothing_goes_without_a_rule_or_before_its_time(old, make_device):
    thin(make_device(), summaries_after_days=1)
    thin(old, seconds_after_days=36_000, summaries_after_days=36_500)
    assert old_frames(old) == 480


def test_frames_thinned_to_seconds_keep_their_spectra_and_figures(old):
    before, levels_db = figures(old), old.get("frames", T0, T0 + 60).json()["levels_db"]
    thin(old, seconds_after_days=1)
    assert (old_frames(old), figures(old)) == (60, before)
    assert np.ravel(old.get("frames", T0, T0 + 60).json()["levels_db"]) == approx(np.ravel(levels_db), abs=0.11)
    assert thinning.preview(old.site.retention, drop=False) is None
    reanalyse(old.sensor)
    assert figures(old)[0]["laeq_db"] == approx(before[0]["laeq_db"], abs=0.05)


@pytest.mark.parametrize("rule", ["seconds_after_days", "summaries_after_days"])
def test_thinned_frames_that_come_again_change_nothing_and_new_ones_are_kept(old, rule):
    before = figures(old)
    thin(old, **{rule: 1})
    kept = old_frames(old)
    again = old.send(T0 + 20.01, street(60)[160:240])
    assert (again.status_code, again.json()["resent"], again.json()["thinned"]) == (200, 80, 80)
    assert (old_frames(old), figures(old)) == (kept, before)
    assert old.send(T0 + 50, street(20)).json()["stored"] == 80
    assert old.summary(T0, T0 + 3600)["covered_s"] == 70


def test_summaries_outlive_their_frames_whatever_is_analysed_next_to_them(old):
    before = old.summary(T0, T0 + 60)
    thin(old, seconds_after_days=1, summaries_after_days=2)
    assert (old_frames(old), old.sensor.blocks.count()) == (0, 1)
    old.send(T0 - 10, street(10))
    old.send(T0 + 60, street(10))
    reanalyse(old.sensor)
    assert old.summary(T0, T0 + 60) == before


def test_what_awaits_analysis_or_its_rollup_is_not_thinned(device):
    device.send(T0, street(10))
    device.settle()
    thin(device, summaries_after_days=1)
    assert old_frames(device) == 80
    with connection.cursor() as cursor:  # work that failed, and waits for its next try
        cursor.execute(
            "INSERT INTO ingest_pending (sensor_id, start_s, end_s, retry_at) VALUES (%s, %s, %s, '2200-01-01')",
            [device.sensor.pk, T0, T0 + 10],
        )
    device.send_level(T0 + 7200, 50)
    eventually(lambda: device.sensor.pending.count() == 1)
    thin(device)
    assert old_frames(device) == 81
    Pending.objects.filter(sensor=device.sensor).delete()
    thin(device)
    assert old_frames(device) == 1


def test_a_thinned_import_can_be_removed_and_imported_anew(old):
    frames = Frames.of((T0 + 600) * US, 125_000, STANDARD_HZ, "Z", street(10))
    store(old.sensor, frames, origin=7)
    old.settle()
    thin(old, summaries_after_days=1)
    assert store(old.sensor, frames, origin=8).thinned == 80
    assert remove(old.sensor, 7) == [(T0 + 600, T0 + 610)]
    assert store(old.sensor, frames, origin=8).stored == 80


def test_removing_an_import_that_lies_around_deleted_frames_leaves_their_figures(old):
    before = old.summary(T0, T0 + 60)["covered_s"], old.summary(T0 + 20, T0 + 40)
    thin(old, summaries_after_days=1)
    Retention.objects.filter(site=old.site).delete()
    card = Frames.of((T0 - 10) * US, 125_000, STANDARD_HZ, "Z", street(80))  # the sensor's own copy, with no gaps
    assert store(old.sensor, card, origin=7).stored == 160
    old.settle()
    with transaction.atomic():
        erasing.hold([old.sensor])
        erasing.forget(old.sensor, remove(old.sensor, 7))
    assert (old.summary(T0 - 60, T0 + 120)["covered_s"], old.summary(T0 + 20, T0 + 40)) == before


@given(*[st.lists(st.integers(0, 40), unique=True).map(sorted)] * 2)
def test_what_is_forgotten_is_every_second_of_the_import_that_others_have_not_thinned(own, others):
    def seconds(spans):
        return [second for span in spans for second in range(*span)]

    spans, holes = (list(zip(bounds[::2], bounds[1::2], strict=False)) for bounds in (own, others))
    assert seconds(_outside(spans, holes)) == sorted(set(seconds(spans)) - set(seconds(holes)))


@pytest.mark.parametrize(("offset_us", "period_us"), [(0, 125_000), (430_000, 125_000), (7, 100_000), (0, 20_000)])
def test_seconds_keep_the_energy_and_the_time_of_their_frames_however_they_are_cut(offset_us, period_us):
    frames = Frames.of(T0 * US + offset_us, period_us, STANDARD_HZ, "Z", street(30))[np.r_[:101, 150:240]]
    (seconds,) = join([thinning.to_seconds(frames[:43]), thinning.to_seconds(frames[43:])])
    before, after = summarise_frames(frames, None), summarise_frames(seconds, None)
    for name in ("covered_s", "laeq_db", "leq_db", "la50_db"):
        assert after[name] == approx(before[name], abs=0.11)


def test_a_rule_is_saved_only_after_its_preview(old, page, sign_in, make_user, accessible):
    sign_in(make_user("add_retention", "view_retention", is_staff=True, sites=[old.site]))
    page.goto(RULE)
    assert page.locator("#id_site option").count() == 2
    page.locator("#id_site").select_option(label=old.site.name)
    page.get_by_label("Thin to 1 s after").fill("30")
    page.get_by_label("Keep only summaries after").fill("10")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("before they are deleted").wait_for()
    page.get_by_label("Keep only summaries after").fill("36000")
    page.get_by_role("button", name="Save", exact=True).click()
    page.get_by_text("10 Mar 2025, 10:01 UTC").wait_for()
    page.get_by_text("No frames are that old yet.").wait_for()
    assert not Retention.objects.filter(site=old.site).exists()
    accessible()
    page.get_by_role("button", name="Save the rule and thin").click()
    page.wait_for_url("**/retention/")
    assert Retention.objects.get(site=old.site).seconds_after_days == 30


def test_staff_cannot_reach_the_rule_of_another_site(make_site, page, sign_in, make_user):
    rule = Retention.objects.create(site=make_site(), seconds_after_days=9000)
    sign_in(make_user("change_retention", is_staff=True, sites=[make_site()]))
    page.goto(f"/admin/storage/retention/{rule.pk}/change/")
    assert page.url.endswith("/admin/")
