"""Who may see a sensor's page, and who may exclude its periods."""

from datetime import UTC, datetime

import pytest
from django.test import Client

from apps.soundscape.models import Exclusion
from tests.sensors import T0, stamp

WANTED = {"start": stamp(T0), "end": stamp(T0 + 60), "reason": "Roadworks"}
RIGHTS = ("add_exclusion", "change_exclusion")
LIST = "/admin/soundscape/exclusion/"


def client_of(user=None, **options):
    client = Client(headers={"host": "localhost"}, **options)
    if user:
        client.force_login(user)
    return client


def post(client, device, path="", body=WANTED, **options):
    return client.post(f"{device.sensor.page_path}exclusions/{path}", body, "application/json", **options)


def exclusion_of(device, reason="Roadworks"):
    start, end = (datetime.fromtimestamp(time_s, UTC) for time_s in (T0, T0 + 60))
    return Exclusion.objects.create(sensor=device.sensor, start=start, end=end, reason=reason)


@pytest.fixture
def officer(device, make_user):
    return make_user(*RIGHTS, sites=[device.site], is_staff=True)


def test_a_private_sensor_has_no_page_and_no_status(device, make_user):
    device.sensor.public = False
    device.sensor.save(update_fields=["public"])
    page, status = device.sensor.page_path, f"{device.sensor.page_path}status/"
    assert client_of().get(page).url.startswith("/sign-in/")
    for user, expected in ((make_user(), 404), (make_user(sites=[device.site]), 200)):
        assert [client_of(user).get(path).status_code for path in (page, status)] == [expected, expected]
    assert client_of().get(status).status_code == 404


def test_only_the_sites_own_staff_with_the_permission_exclude_or_lift(device, make_site, make_user, admin_key, officer):
    made, guest = exclusion_of(device), make_user(*RIGHTS, sites=[make_site()], is_staff=True)
    device.site.guests.add(guest)
    for user in (None, guest, make_user(*RIGHTS, sites=[device.site]), make_user(sites=[device.site], is_staff=True)):
        client = client_of(user)
        assert [post(client, device, path).status_code for path in ("", f"{made.pk}/lift/")] == [403, 403]
        assert b"Exclude this period" not in client.get(device.sensor.page_path).content
    assert post(client_of(), device, headers={"Authorization": f"Bearer {admin_key}"}).status_code == 403
    assert "CSRF" in post(client_of(officer, enforce_csrf_checks=True), device).json()["detail"]
    assert list(Exclusion.objects.filter(sensor=device.sensor).values_list("lifted_at", flat=True)) == [None]


def test_an_exclusion_is_lifted_only_through_its_own_sensor(device, make_device, officer):
    foreign = exclusion_of(make_device())
    assert post(client_of(officer), device, f"{foreign.pk}/lift/").status_code == 404


def test_an_exclusion_lies_on_whole_seconds_and_records_who_made_and_lifted_it(device, officer, make_user):
    answer = post(client_of(officer), device, body=WANTED | {"start": stamp(T0 + 0.625)})
    for user in (officer, make_user(is_superuser=True, is_staff=True)):
        assert post(client_of(user), device, f"{answer.json()['id']}/lift/").status_code == 200
    made = Exclusion.objects.get(sensor=device.sensor)
    assert (made.start.timestamp(), made.made_by, made.lifted_by) == (T0, officer, officer)


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (WANTED | {"reason": "  "}, "a reason"),
        (WANTED | {"reason": "x" * 1000}, "at most"),
        (WANTED | {"reason": "a\0b"}, "a reason"),
        (WANTED | {"end": stamp(T0)}, "after the start"),
        (WANTED | {"end": stamp(T0 + 400 * 86_400)}, "366 days"),
        (WANTED | {"start": "2025-03-10T10:00"}, "no time zone"),
        ([1], "Give a start"),
    ],
)
def test_a_bad_exclusion_is_refused_with_its_cause(device, officer, body, cause):
    answer = post(client_of(officer), device, body=body)
    assert (answer.status_code, Exclusion.objects.filter(sensor=device.sensor).count()) == (400, 0)
    assert cause in answer.json()["detail"]


def test_the_admin_lists_and_lifts_only_ones_own_and_deletes_none(device, make_device, officer, make_user):
    own, foreign = exclusion_of(device), exclusion_of(make_device(), "Elsewhere")
    client = client_of(officer)
    listed = client.get(LIST).content.decode()
    assert "Roadworks" in listed and "Elsewhere" not in listed
    assert client.get(f"{LIST}{own.pk}/change/").status_code == 200
    client.post(LIST, {"action": "lift_selected", "_selected_action": [own.pk, foreign.pk]})
    assert [Exclusion.objects.get(pk=each.pk).lifted_by for each in (own, foreign)] == [officer, None]
    root = client_of(make_user(is_superuser=True, is_staff=True))
    assert root.post(f"{LIST}{own.pk}/delete/", {"post": "yes"}).status_code == 403
