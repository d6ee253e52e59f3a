import io
import re
import time
from uuid import uuid4

import polars as pl
from django.contrib.auth.models import AnonymousUser
from django.template import Context, Template
from django.test import Client, override_settings
from pytest import approx

from apps.ratings import limits
from apps.ratings.models import Rating, Survey
from apps.sensors.limits import shared_redis
from apps.sensors.models import Sensor, Site
from tests.sensors import T0, stamp


def export(device, **query):
    headers = {"Authorization": f"Bearer {device.key}"}
    response = device.http.get(f"/api/v1/sites/{device.site.slug}/ratings.csv", headers=headers, params=query)
    return pl.read_csv(io.BytesIO(response.raise_for_status().content))


def test_nothing_is_asked_or_shown_until_a_site_invites_it(device, visitor, answer):
    paths = [f"/sensors/{device.slug}/rate/", f"/sensors/{device.slug}/rate/scene/", f"{device.site.map_path}ratings/"]
    assert [visitor.get(path).status_code for path in paths] == [404] * 3
    assert answer(device, pleasantness=5).status_code == 404
    Survey.objects.create(site=device.site)
    assert [visitor.get(path).status_code for path in paths] == [200, 404, 200]
    Sensor.objects.filter(pk=device.sensor.pk).update(state="retired")
    assert answer(device, pleasantness=5).status_code == 404
    assert not device.sensor.ratings.exists()


def test_a_rating_keeps_its_answers_and_its_minute_and_nothing_else(site, make_device, visitor, answer):
    device, ticket = make_device(site), str(uuid4())
    visitor.get(f"/sensors/{device.slug}/rate/")
    assert (
        "no prediction for this moment yet" in answer(device, ticket=ticket, pleasantness=0, birds=10, voices="").text
    )
    assert "sent already" not in answer(device, ticket=ticket, pleasantness=0, birds=10).text  # a double tap
    assert "sent already" in answer(device, ticket=ticket, pleasantness=7).text  # back, changed, and sent again
    (kept,) = device.sensor.ratings.values()
    assert {key for key, value in kept.items() if value is not None} == {
        *("id", "sensor_id", "kind", "day", "start_s", "end_s", "pleasantness", "birds")
    }
    assert (kept["pleasantness"], kept["birds"], kept["end_s"] % 60, kept["end_s"] - kept["start_s"]) == (0, 10, 0, 180)
    assert not visitor.cookies
    keys = list(shared_redis().scan_iter("tierce:limit:*"))
    assert len(keys) >= 2 and not any(b"127.0.0.1" in key for key in keys)


def test_bad_forms_are_refused_with_a_reason(site, make_device, answer):
    device = make_device(site)
    for fields, reason in (
        ({}, "at least one scale"),
        *(({"calmness": bad}, "whole number from 0 to 10") for bad in ("11", "-1", "5.5", "\0", "<b>")),
        ({"calmness": 3, "ticket": "x"}, "damaged"),
    ):
        response = answer(device, **fields)
        assert (response.status_code, reason in response.text) == (400, True), fields
    for origin in ("null", "http://[", "https://elsewhere.example"):
        assert answer(device, calmness=3, headers={"Origin": origin}).status_code == 403
    assert not device.sensor.ratings.exists()


@override_settings(CSRF_TRUSTED_ORIGINS=["https://noise.example.org"])
def test_a_form_is_taken_behind_a_proxy_that_does_not_pass_the_host_on(site, make_device):
    device, proxy = make_device(site), Client(headers={"Host": "127.0.0.1", "Origin": "https://noise.example.org"})
    assert proxy.post(f"/sensors/{device.slug}/rate/", {"ticket": uuid4(), "birds": 2}).status_code == 200
    assert device.sensor.ratings.get().birds == 2


def test_a_form_that_was_left_open_is_not_paired_with_a_later_sound_unasked(site, make_device, visitor, answer):
    def opened(page):
        return int(re.search(r'name="opened" value="(\d+)"', page.text)[1])

    device = make_device(site)
    asked = answer(device, opened=opened(visitor.get(f"/sensors/{device.slug}/rate/")) - 3600, calmness=0)
    assert (asked.status_code, "opened a while ago" in asked.text, device.sensor.ratings.count()) == (409, True, 0)
    assert 'name="calmness" value="0" checked' in asked.text
    assert answer(device, opened=opened(asked), calmness=0).status_code == 200
    assert device.sensor.ratings.get().calmness == 0


def test_one_address_and_one_sensor_are_limited(site, make_device, answer, rated):
    device, busy = make_device(site), make_device(site)
    for _ in range(2 * limits.AT_A_SENSOR.count + 1):  # the hour may turn on the way
        if (response := answer(device, interest=4)).status_code != 200:
            break
    assert (response.status_code, int(response.headers["Retry-After"]) > 0) == (429, True)
    assert 'name="interest" value="4" checked' in response.text
    assert device.sensor.ratings.count() >= limits.AT_A_SENSOR.count
    assert answer(busy, interest=4).status_code == 200
    for ahead_s in (0, 86_400):  # and so may the day
        rated(busy, [5] * limits.MAX_A_DAY, start_s=int(time.time()) + ahead_s)
    assert answer(busy, interest=4).status_code == 429


def test_private_sensors_and_sites_stay_private(site, make_device, visitor, answer, rated):
    shown, hidden = make_device(site, "Quay"), make_device(site, "Back garden")
    Sensor.objects.filter(pk=hidden.sensor.pk).update(public=False)
    rated(shown, [7] * 4)
    rated(hidden, [1] * 9)
    assert answer(hidden, pleasantness=5).headers["Location"].startswith("/sign-in/")
    text = visitor.get(f"{site.map_path}ratings/").text
    assert ("Quay" in text, "4 ratings" in text, "Back garden" in text, "7.0" in text) == (True, True, False, False)
    rated(shown, [7])
    assert ">7.0<" in visitor.get(f"{site.map_path}ratings/").text
    assert visitor.get(f"/api/v1/sites/{site.slug}/ratings.csv").status_code == 403
    Site.objects.filter(pk=site.pk).update(public=False)
    assert {visitor.get(path).status_code for path in (f"{site.map_path}ratings/", f"/sensors/{shown.slug}/rate/")} == {
        302
    }
    assert visitor.get(f"/api/v1/sites/{site.slug}/ratings.csv").status_code == 404


def test_the_export_pairs_each_rating_even_with_frames_that_came_later(site, make_device, rated, minute):
    device = make_device(site, "=Quay")
    assert export(device).is_empty()
    rated(device, [6], traffic=2)
    rated(device, [3], start_s=T0 + 3600)
    assert export(device)["predicted_pleasantness"].to_list() == [None, None]
    device.send(T0, minute)
    summary, (row, unpaired) = device.summary(T0, T0 + 180), export(device).rows(named=True)
    assert (row["name"], row["start"], row["pleasantness"], row["voices"]) == (
        "'=Quay",
        "2025-03-10T10:00:00Z",
        6,
        None,
    )
    assert (row["predicted_pleasantness"], row["laeq_db"]) == (summary["pleasantness"], summary["laeq_db"])
    assert row["predicted_traffic"] == approx(10 * summary["presence"]["traffic"], abs=0.011)
    assert row["minute_l50_db"] == approx(summary["l50_db"], abs=0.1)
    assert (unpaired["laeq_db"], unpaired["predicted_birds"]) == (None, None)
    assert export(device, start=stamp(T0 + 60), sensor=device.slug)["pleasantness"].to_list() == [3]


def test_a_sensor_s_card_shows_its_own_ratings_and_only_with_a_survey(site, make_device, device, rated):
    here, elsewhere = make_device(site), make_device(site)

    def card(sensor):
        template = Template("{% load ratings %}{% sensor_ratings sensor %}")
        return template.render(Context({"sensor": sensor, "user": AnonymousUser()})).strip()

    assert card(device.sensor) == ""
    assert "Nobody has rated" in card(here.sensor)
    rated(here, [2, 3, 4, 5, 6])
    rated(elsewhere, [10] * 5)
    assert (">4.0<" in card(here.sensor), "Export" in card(here.sensor)) == (True, False)


def test_a_scene_is_rated_as_it_was_offered_and_predicted_only_afterwards(site, make_device, visitor, answer, minute):
    device = make_device(site)
    path = f"/sensors/{device.slug}/rate/scene/"
    assert "no scene" in visitor.get(path).text
    device.send(T0 + 40, minute[:320])  # a short recording, which fills the start of no minute
    predicted = f"pleasantness of {device.summary(T0 + 40, T0 + 70)['pleasantness']:.1f}"
    form = visitor.get(path)
    assert "predicted" not in form.text.lower()
    assert visitor.post(path, data={"ticket": str(uuid4()), "scene": f"{T0}:x", "birds": 1}).status_code == 400
    assert predicted in answer(device, form, pleasantness=4).text
    assert list(Rating.objects.filter(sensor=device.sensor).values_list("kind", "start_s", "end_s")) == [
        ("scene", T0 + 40, T0 + 70)
    ]
