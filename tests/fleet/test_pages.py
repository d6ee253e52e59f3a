"""The fleet page, lists and alert rules, in a browser."""

import csv
import time
from datetime import UTC, datetime, timedelta

import pytest
from playwright.sync_api import expect

from apps.alerts import troubles
from apps.alerts.models import Trouble
from tests.sensors import T0, Device


@pytest.fixture
def staff(device, make_user, sign_in):
    rights = ("add_sensor", "change_sensor", "add_rule", "change_rule")
    sign_in(make_user(*rights, sites=[device.site], is_staff=True))


def test_the_fleet_page_puts_trouble_first_and_says_what_to_do(page, product, device, make_device, staff, accessible):
    device.send_level(int(time.time()), 50)
    dull, fast, _new, dead = (make_device(device.site, name=name) for name in ("Dull", "<i>Fast</i>", "New", "Dead"))
    fast.send(int(time.time()) + 3600, [[50] * 29])
    device.site.sensors.filter(pk=dead.sensor.pk).update(last_heard=datetime.now(UTC) - timedelta(hours=3))
    facts = {"change_db": [0, 0, 0, 0, -1, -3, -7, -12], "past_db": [50] * 8, "from_s": 0}
    Trouble.objects.create(sensor=dull.sensor, kind="drift", since_s=T0, facts=facts)
    troubles.survey(device.site.sensors.all(), int(time.time()))
    page.goto("/admin/")
    accessible()
    page.get_by_role("link", name="Fleet").click()
    expect(page.locator("#fleet .tag")).to_have_text(["Silent", "Wrong clock", "Drifting", "Never heard", "Working"])
    expect(page.locator("#sensors")).to_contain_text("3 of 5 need attention")
    expect(page.get_by_role("row", name="<i>Fast</i>")).to_contain_text("stamps frames in UTC")
    expect(page.get_by_role("row", name="Dull")).to_contain_text("12 dB less around 8000 Hz")
    accessible()
    page.emulate_media(color_scheme="dark")
    accessible()
    page.get_by_role("link", name="Drifting 1").click()
    page.get_by_role("button", name="take this as normal").click()
    expect(page.locator("#sensors")).to_contain_text("2 of 5")
    listed = product.run("fleet", "--site", device.site.slug).stdout.splitlines()
    assert [line.split("\t")[:2] for line in listed] == [[dead.slug, "silent"], [fast.slug, "clock"]]


def downloaded_tokens(page):
    with page.expect_download() as download:
        page.locator("#download").click()
    with download.value.path().open(encoding="utf-8-sig") as file:
        return {row["id"]: row["token"] for row in csv.DictReader(file)}


def test_a_list_is_previewed_and_imported_and_its_tokens_come_once(page, device, staff, accessible):
    def preview(text):
        page.goto("/admin/sensors/sensor/")
        page.get_by_role("link", name="Import a list").click()
        page.get_by_label("File").set_input_files({"name": "a.csv", "mimeType": "text/csv", "buffer": text.encode()})
        page.get_by_role("button", name="Preview").click()

    slug = f"{device.slug}-new"
    rows = f"id;name;lat;lon\n{device.slug};Quay;47,751;-3,36\n{slug};<b>Park</b>;47,76;-3,35\n"
    preview(rows + "bad;;;\n")
    expect(page.locator("#counts .tag")).to_have_text(["New: 1", "Changed: 1", "Unchanged: 0", "With errors: 1"])
    expect(page.get_by_role("button", name="Import")).to_have_count(0)
    accessible()
    preview(rows)
    expect(page.locator("#steps")).to_contain_text("It moves by 111 m")
    expect(page.locator("#steps")).to_contain_text("<b>Park</b>")
    page.get_by_role("button", name="Import").click()
    new = Device(device.http, device.site.sensors.get(slug=slug), downloaded_tokens(page)[slug], "")
    new.send_level(T0, 50)
    page.reload()
    assert new.token not in page.content()
    expect(page.locator("#counts")).to_contain_text("Unchanged: 2")

    page.goto("/admin/sensors/sensor/")
    page.locator("#action-toggle").check()
    page.locator("[name=action]").select_option("replace_tokens")
    page.get_by_role("button", name="Go").click()
    page.get_by_role("button", name="Replace the tokens").click()
    tokens = downloaded_tokens(page)
    page.reload()
    assert new.send(T0, [[50] * 29]).status_code == 401
    new.token = tokens[slug]
    new.send_level(T0 + 1, 50)


def test_a_rule_is_made_and_tested_and_its_failure_shows(page, device, staff, accessible):
    page.goto("/admin/alerts/rule/add/")
    page.get_by_label("Name").fill("Works on a Sunday")
    expect(page.get_by_label("Source:")).to_be_hidden()
    page.get_by_label("Alert when").select_option("source")
    for day in ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday"):
        page.get_by_label(day).uncheck()
    page.get_by_role("button", name="Save and send a test").click()
    page.locator(".errornote").wait_for()
    expect(page.locator(".errorlist")).to_have_text(
        ["This kind of rule needs it.", "Give an email address or a webhook."]
    )
    page.get_by_label("Source:").select_option("construction")
    page.get_by_label("Email addresses").fill("officer@town.test")
    accessible()
    page.get_by_role("button", name="Save and send a test").click()
    expect(page.locator("#result_list .field-error")).to_contain_text("No mail server is set", timeout=60_000)
    accessible()
    page.goto("/admin/alerts/rule/")
    expect(page.locator("#result_list tbody tr")).to_contain_text(["Construction heard for 10 min."])
    expect(page.locator(".field-applies")).to_have_text("Sun")
    expect(page.locator(".field-last_message")).to_have_text("Failed")
