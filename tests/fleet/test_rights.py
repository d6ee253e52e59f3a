"""What one site's staff can reach in the admin, with every permission there is."""

import re

import pytest
from django.contrib import admin
from django.contrib.auth.models import Permission
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from apps.alerts.models import Episode, Message, Rule, Trouble
from apps.sensors.models import ApiKey, Site
from tests.sensors import T0

RULE = {"name": "R", "kind": "level", "limit_db": 65, "minutes": 5, "calm_minutes": 5, "margin_db": 5, "weekdays": [6]}
RULE |= {"start": "00:00", "end": "00:00", "emails": "a@town.test", "language": "en-gb"}


def furnish(device):
    """One of everything, and nothing that a worker would send."""
    rule = Rule.objects.create(site=device.site, name=f"{device.site} rule", limit_db=65, enabled=False)
    told = {"ending": "calm", "told_start": True, "told_end": True}
    Episode.objects.create(
        rule=rule, sensor=device.sensor, trouble="stuck", facts={"empty": True}, start_s=0, last_s=9, **told
    )
    times = {"made_s": 0, "due_s": 0, "expires_s": 0}
    Message.objects.create(rule=rule, channel="email", subject=f"{device.site}", state="failed", **times)
    facts = {"change_db": [-6] * 8, "past_db": [50] * 8, "from_s": 0}
    Trouble.objects.create(sensor=device.sensor, kind="drift", since_s=0, facts=facts)
    return rule


@pytest.fixture
def staff(device, make_user):
    return make_user(*Permission.objects.values_list("codename", flat=True), sites=[device.site], is_staff=True)


@pytest.fixture
def theirs(make_device, make_site, make_user, staff):
    """Another site, in which our staff are even guests."""
    site = make_site(name="Hushville", public=False)
    device, member = make_device(site, name="Hushville square"), make_user(sites=[site], first_name="Hushville")
    member.username = f"Hushville-{member.pk}"
    member.save()
    ApiKey.issue(member)
    site.guests.add(staff)
    furnish(device)
    return device


def test_no_page_of_the_admin_shows_another_site(client_of, staff, device, theirs):
    client, rule = client_of(staff), furnish(device)
    names = [f"admin:{model._meta.app_label}_{model._meta.model_name}" for model in admin.site._registry]
    paths = [reverse(f"{name}_{page}") for name in names for page in ("changelist", "add")]
    paths += ["/admin/", "/admin/fleet/", f"/admin/fleet/?site={theirs.site.slug}", "/admin/fleet/import/"]
    paths += ["/admin/fleet/sensors.csv", "/admin/fleet/sensors.geojson", f"/admin/alerts/rule/{rule.pk}/change/"]
    paths += ["/admin/autocomplete/?app_label=alerts&model_name=rule&field_name=sensors&term=Hush"]
    paths += [
        f"/admin/alerts/{row._meta.model_name}/{row.pk}/change/" for row in (rule.episodes.get(), rule.messages.get())
    ]
    their_rule = theirs.site.rules.get()
    paths += [f"/admin/alerts/{name}/?rule__id__exact={their_rule.pk}" for name in ("episode", "message")]
    for row in (
        device.site,
        theirs.site,
        theirs.sensor,
        their_rule,
        their_rule.episodes.get(),
        their_rule.messages.get(),
    ):
        name = f"admin:{row._meta.app_label}_{row._meta.model_name}"
        paths += [reverse(f"{name}_{page}", args=[row.pk]) for page in ("change", "history", "delete")]
    answers = {path: client.get(path, follow=True) for path in paths}
    assert {answer.status_code for answer in answers.values()} == {200, 403}
    assert [path for path, answer in answers.items() if b"Hushville" in answer.content] == []
    assert 'id="disk"' not in answers["/admin/fleet/"].text


def test_nothing_of_another_site_can_be_changed(client_of, staff, device, theirs):
    client, rule = client_of(staff), theirs.site.rules.get()
    for path, action, row in (
        ("sensors/sensor", "hide", theirs.sensor),
        ("alerts/rule", "delete_selected", rule),
        ("alerts/message", "retry", rule.messages.get()),
    ):
        client.post(f"/admin/{path}/", {"action": action, "_selected_action": row.pk, "post": "yes"})
    assert client.post(f"/admin/fleet/{theirs.sensor.pk}/normal/").status_code == 404
    for aim in ({"site": theirs.site.pk}, {"site": device.site.pk, "sensors": [theirs.sensor.pk]}):
        assert "Select a valid choice" in client.post("/admin/alerts/rule/add/", RULE | aim).text
    assert theirs.site.sensors.get().public and theirs.sensor.troubles.exists()
    assert theirs.site.rules.get().messages.get().state == "failed"


def test_staff_cannot_raise_their_rights_or_take_an_account(client_of, staff, make_user):
    client, root = client_of(staff), make_user(is_superuser=True)
    raised = {"username": staff.username, "is_superuser": "on", "is_staff": "on", "is_active": "on"}
    for path in (
        f"user/{staff.pk}/change/",
        f"user/{root.pk}/password/",
        f"user/{root.pk}/delete/",
        "user/add/",
        "group/add/",
    ):
        assert client.post(f"/admin/auth/{path}", raised).status_code == 403


def test_staff_let_people_in_by_name_and_set_limits(client_of, staff, device, make_user):
    client, guest, site = client_of(staff), make_user(), device.site
    form = {name: getattr(site, name) for name in ("name", "slug", "timezone", "periods", "pleasantness_model")}
    form |= {"members": staff.username, "limit_lden_db": 68}
    path = f"/admin/sensors/site/{site.pk}/change/"
    assert "There is no user nobody" in client.post(path, form | {"guests": "nobody"}).text
    assert client.post(path, form | {"guests": f" {guest.username},\n"}).status_code == 302
    assert (list(site.guests.all()), Site.objects.get(pk=site.pk).limits_db) == ([guest], {"lden_db": 68})
    assert f"{guest.username}</textarea>" in client.get(path).text


def test_each_page_needs_its_permission(client_of, device, make_user):
    rule = furnish(device)
    Rule.objects.filter(pk=rule.pk).update(webhook_url="https://hooks.test/s3cret")
    nobody, viewer, adder = (
        client_of(make_user(*names, sites=[device.site], is_staff=True))
        for names in ((), ("view_sensor", "view_rule"), ("add_sensor",))
    )
    for path in ("fleet/", "fleet/sensors.csv", "alerts/message/", "alerts/episode/"):
        assert (nobody.get(f"/admin/{path}").status_code, viewer.get(f"/admin/{path}").status_code) == (403, 200)
    for path in ("fleet/import/", f"fleet/{device.sensor.pk}/normal/"):
        assert viewer.post(f"/admin/{path}").status_code == 403
    seen = viewer.get(f"/admin/alerts/rule/{rule.pk}/change/").text
    assert rule.name in seen and "s3cret" not in seen and rule.secret not in seen
    upload = SimpleUploadedFile("a.csv", f"id,name\n{device.slug},New\n".encode())
    assert "You may not change sensors" in adder.post("/admin/fleet/import/", {"file": upload}).text


def test_an_import_does_only_what_its_preview_showed(client_of, staff, device):
    client, upload = client_of(staff), SimpleUploadedFile("a.csv", f"id,name\n{device.slug},New\n".encode())
    preview = client.post("/admin/fleet/import/", {"file": upload}).text
    fields = dict(re.findall(r'name="(rows|plan)" value="(.*?)"', preview))
    device.site.sensors.update(name="Renamed meanwhile")
    assert "changed since the preview" in client.post("/admin/fleet/import/", fields).text
    assert client.post("/admin/fleet/import/", fields | {"rows": "x" + fields["rows"]}).status_code == 403
    assert device.site.sensors.get().name == "Renamed meanwhile"


def test_a_rule_and_an_unused_sensor_go_with_their_history(client_of, staff, device, make_device):
    client, spare = client_of(staff), make_device(device.site)
    for path in (f"alerts/rule/{furnish(device).pk}", f"sensors/sensor/{furnish(spare).episodes.get().sensor_id}"):
        assert client.post(f"/admin/{path}/delete/", {"post": "yes"}).status_code == 302
    assert not Episode.objects.filter(rule__site=device.site).exists()


def test_a_sensor_whose_frames_were_thinned_to_summaries_cannot_be_deleted(client_of, staff, device):
    device.send_level(T0, 50)
    device.settle()
    device.sensor.blocks.all().delete()
    assert (
        client_of(staff).post(f"/admin/sensors/sensor/{device.sensor.pk}/delete/", {"post": "yes"}).status_code == 403
    )


def test_lists_ask_no_more_of_the_database_for_more_rows(client_of, staff, device, make_device):
    client, counts = client_of(staff), []
    paths = ["fleet/", "fleet/sensors.csv", "sensors/sensor/", "sensors/site/"]
    paths += ["alerts/rule/", "alerts/episode/", "alerts/message/"]
    for size in (1, 1, 6):  # the first round fills Django's caches
        for _ in range(size):
            furnish(make_device(device.site))
        counts.append({})
        for path in paths:
            with CaptureQueriesContext(connection) as queries:
                assert client.get(f"/admin/{path}").status_code == 200
            counts[-1][path] = len(queries)
    assert counts[1] == counts[2]
