"""Frames go in over HTTP, real workers analyse them, and the messages reach real receivers."""

import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from apps.alerts import checking, outbox
from apps.alerts.models import Episode, Patrol
from apps.ingest.models import Pending
from apps.ingest.storing import store
from apps.sensors.models import Site
from apps.sensors.stamps import iso
from apps.soundscape.models import Exclusion
from ml.acoustics.frames import US, Frames
from tests.sensors import T0, street

LOUD, QUIET = 75, 45


def play(device, start_s, *minutes_db):
    """Returns the end."""
    device.send_level(start_s, np.repeat(minutes_db, 60), count=60 * len(minutes_db))
    device.settle()
    return start_s + 60 * len(minutes_db)


def spans(rule, start_s):
    return [((each.start_s - start_s) // 60, (each.last_s - start_s) // 60) for each in rule.episodes.order_by("pk")]


def test_one_message_as_an_episode_begins_and_one_as_it_ends(make_device, make_rule, run_round, mailbox, hook, start_s):
    device = make_device(name="Quai <b>des</b> Indes", timezone="Asia/Tokyo")
    make_rule(device.site, webhook_url=hook.url)
    now_s, seen = start_s, []
    for minutes_db in ([QUIET, LOUD, LOUD], [LOUD], [QUIET, QUIET, LOUD], [QUIET, QUIET], [QUIET], [QUIET] * 5):
        now_s = play(device, now_s, *minutes_db)
        run_round(device.site, now_s)
        run_round(device.site, now_s + 5)
        seen.append(len(mailbox.mails))
    assert seen == [0, 1, 1, 1, 2, 2]
    assert mailbox.subjects == ["Loud, at Quai <b>des</b> Indes", "Ended: Loud, at Quai <b>des</b> Indes"]
    text = mailbox.mails[0].get_content()
    assert "Over 65 dB(A) for 3 min." in text
    assert f"{datetime.fromtimestamp(start_s + 60, device.site.zone):%H:%M} JST" in text
    began, ended = hook.bodies
    assert (began["type"], ended["type"]) == ("episode.began", "episode.ended")
    (first,), (last,) = began["episodes"], ended["episodes"]
    assert (first["start"], first["end"], first["laeq_db"]) == (iso(start_s + 60), None, LOUD)
    assert (last["id"], last["end"], last["ending"]) == (first["id"], iso(start_s + 420), "calm")
    assert first["url"].endswith(f"/sensors/{device.slug}/?start={iso(start_s - 240)}&end={iso(start_s + 540)}")
    assert first["url"] in text
    assert "<b>" not in began["text"]


def test_a_bang_lifts_the_laeq_but_is_not_a_level_that_stays(device, make_rule, run_round, mailbox, start_s):
    stays, average = make_rule(device.site, minutes=2), make_rule(device.site, kind="average", minutes=2)
    at_limit = [make_rule(device.site, kind=kind, limit_db=QUIET, minutes=2) for kind in ("level", "average")]
    run_round(device.site, play(device, start_s, QUIET, QUIET, QUIET))
    assert not Episode.objects.filter(rule__in=at_limit).exists()
    device.send_level(start_s + 180, np.where(abs(np.arange(120) - 60) < 5, 95, QUIET), count=120)
    device.settle()
    run_round(device.site, start_s + 300)
    assert (spans(stays, start_s), spans(average, start_s)) == ([], [(3, 5)])


def test_a_rule_holds_only_within_its_schedule_and_for_its_sensors(make_device, make_rule, run_round, mailbox, start_s):
    chosen = make_device(timezone="America/St_Johns")
    other = make_device(chosen.site)
    opens, closes = (datetime.fromtimestamp(start_s + 60 * minute, chosen.site.zone) for minute in (4, 9))
    rule = make_rule(chosen.site, weekdays=[opens.weekday()], start=opens.time(), end=closes.time(), all_sensors=False)
    rule.sensors.add(chosen.sensor)
    another_day = make_rule(chosen.site, weekdays=[(opens.weekday() + 3) % 7])
    play(other, start_s, *[LOUD] * 15)
    run_round(chosen.site, play(chosen, start_s, *[LOUD] * 15))
    assert (spans(rule, start_s), spans(another_day, start_s)) == ([(4, 9)], [])
    assert len(mailbox.mails) == 2


def test_a_named_source_is_told_from_others(device, make_rule, run_round, mailbox, start_s):
    assert device.send(start_s, street(180)).status_code == 201
    presence = device.summary(start_s, start_s + 180)["presence"]
    commonest = max(("traffic", "voices", "birds"), key=presence.get)
    assert presence[commonest] > 0.5 and presence["construction"] < 0.1
    heard, absent, faint = (
        make_rule(device.site, kind="source", source=source, minutes=1, limit_db=limit_db)
        for source, limit_db in ((commonest, None), ("construction", None), (commonest, 100))
    )
    run_round(device.site, start_s + 180)
    assert [rule.episodes.count() for rule in (heard, absent, faint)] == [1, 0, 0]
    assert f"{commonest.capitalize()} heard for 1 min." in mailbox.mails[0].get_content()


def test_unusual_is_judged_by_each_places_own_past(make_device, make_rule, run_round, mailbox, start_s):
    park = make_device(name="Park")
    road, new = make_device(park.site), make_device(park.site)
    for device, level_db in ((park, 45), (road, 70)):
        for weeks in (1, 2, 3):
            for hour_s in {start_s // 3600 * 3600, (start_s + 300) // 3600 * 3600}:
                device.send_level(hour_s - weeks * 7 * 86_400, level_db, 60, 31)
    make_rule(park.site, kind="unusual")
    for device in (park, road, new):
        play(device, start_s, *[70] * 5)
    run_round(park.site, start_s + 300)
    assert mailbox.subjects == ["Loud, at Park"]


def test_old_frames_imports_and_excluded_periods_raise_nothing(make_device, make_rule, run_round, mailbox, start_s):
    old = make_device()
    imported, filled, excluded, control = (make_device(old.site) for _ in range(4))
    rule = make_rule(old.site, since=datetime.fromtimestamp(T0, UTC))
    play(old, T0, *[LOUD] * 5)
    frames = Frames.of(start_s * US, US, [1000], "Z", np.full((300, 1), float(LOUD)))
    store(imported.sensor, frames)
    store(filled.sensor, frames, origin=10**12)  # from the card of a live sensor that was offline
    start, end = (datetime.fromtimestamp(start_s + offset_s, UTC) for offset_s in (0, 300))
    Exclusion.objects.create(sensor=excluded.sensor, start=start, end=end, reason="Calibrating")
    for device in (excluded, control):
        play(device, start_s, *[LOUD] * 5)
    imported.settle()
    now_s = play(filled, start_s + 300, QUIET)
    for _ in range(3):  # each takes in an hour
        run_round(old.site, now_s)
    assert [episode.sensor for episode in rule.episodes.all()] == [control.sensor]


def test_minutes_that_await_analysis_are_not_passed_over(device, make_rule, run_round, mailbox, start_s):
    rule = make_rule(device.site)
    later = datetime.fromtimestamp(start_s + 86_400, UTC)
    now_s = play(device, start_s + 240, QUIET)
    waiting = Pending.objects.create(sensor=device.sensor, start_s=start_s, end_s=start_s + 240, retry_at=later)
    run_round(device.site, now_s)
    waiting.delete()
    play(device, start_s, *[LOUD] * 4)
    run_round(device.site, now_s)
    assert spans(rule, start_s) == [(0, 4)]


@pytest.mark.parametrize("ending", ["no_data", "unwatched"])
def test_an_episode_ends_when_its_sensor_stops_or_its_rule_does(device, make_rule, run_round, mailbox, start_s, ending):
    rule = make_rule(device.site)
    now_s = play(device, start_s, *[LOUD] * 3)
    run_round(device.site, now_s)
    Patrol(1, now_s + 3000, start_s).save()
    rule.enabled = ending != "unwatched"
    rule.save()
    run_round(device.site, now_s + 900)
    assert rule.episodes.get().ending == ending
    assert len(mailbox.mails) == 2


def test_a_crash_in_a_round_and_rounds_that_race_lose_and_repeat_nothing(
    device, make_rule, run_round, mailbox, start_s, monkeypatch
):
    make_rule(device.site, emails="a@town.test, b@town.test")
    now_s = play(device, start_s, *[LOUD] * 4, *[QUIET] * 4)

    def die(rule, now_s):
        outbox.tell(rule, now_s)
        raise SystemExit

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(checking, "tell", die)
        run_round(device.site, now_s)

    def worker(_):
        try:
            for _ in range(3):
                run_round(device.site, now_s)
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(worker, range(4)))
    for address in ("a@town.test", "b@town.test"):
        own = [mail["Subject"] for mail in mailbox.mails if mail["To"] == address]
        assert ["Ended" in subject for subject in own] == [False, True]


def test_a_round_asks_no_more_of_the_database_for_more_sensors(make_device, make_site, make_rule, start_s):
    counts = []
    for size in (1, 8):
        site = make_site()
        make_rule(site)
        devices = [make_device(site) for _ in range(size)]
        for device in devices:
            device.send_level(start_s, LOUD, count=240)
        for device in devices:
            device.settle()
        with CaptureQueriesContext(connection) as queries:
            checking.check(Site.objects.filter(pk=site.pk), start_s + 240)
        counts.append(len(queries))
        assert len(re.findall("/sensors/", site.rules.get().messages.get().body)) == size
    assert counts[0] == counts[1]
