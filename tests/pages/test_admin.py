import shlex
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from apps.sensors.models import Sensor
from tests.sensors import T0

MANAGING = ("add_sensor", "change_sensor")


@pytest.fixture
def staff(device, make_user, sign_in):
    sign_in(make_user(*MANAGING, sites=[device.site], is_staff=True))


def edit(page, device):
    return page.goto(f"/admin/sensors/sensor/{device.sensor.pk}/change/")


def act(page, action):
    page.goto("/admin/sensors/sensor/")
    page.locator(".action-select").check()
    page.locator("[name=action]").select_option(action)
    page.get_by_role("button", name="Go").click()


def test_a_click_on_the_map_places_a_sensor_and_its_example_request_works(page, device, staff):
    page.goto("/admin/sensors/sensor/add/")
    page.get_by_label("ID:").fill("clicked")
    expect(page.locator("#map path")).to_be_visible()  # the site's other sensor, on which the map has centred
    page.locator("#map").click(position={"x": 200, "y": 100})
    page.get_by_role("button", name="Save", exact=True).click()
    token, example = page.locator("#token").inner_text(), page.locator("#example").inner_text()
    sensor = Sensor.objects.get(slug="clicked")
    assert sensor.placement.position.coords == pytest.approx((-3.36, 47.75), abs=0.02)
    _, address, *options = shlex.split(example.replace("\\\n", ""))
    headers = dict(value.split(": ") for flag, value in pairwise(options) if flag == "-H")
    sent = device.http.post(address, headers=headers, content=options[options.index("-d") + 1])
    assert "are good" in sent.text
    assert not sensor.blocks.exists()
    page.goto(f"/admin/sensors/sensor/{sensor.pk}/change/")
    assert token not in page.content()
    expect(page.locator(".field-heard")).to_contain_text("s ago")


def test_a_replaced_token_stops_working(page, device, staff):
    edit(page, device)
    page.get_by_role("link", name="Replace token").click()
    page.get_by_role("button", name="Replace the token").click()
    token = page.locator("#token").inner_text()
    page.reload()
    assert device.send(T0, [[50] * 29]).status_code == 401
    device.token = token
    assert device.send(T0, [[50] * 29]).status_code == 201


def test_a_move_adds_a_placement_and_a_correction_does_not(page, device, staff):
    for latitude, correction in ((None, False), ("48", False), ("49", True)):
        edit(page, device)
        if latitude:
            page.get_by_label("Latitude").fill(latitude)
        page.get_by_label("This corrects a mistake").set_checked(correction)
        page.get_by_role("button", name="Save", exact=True).click()
        expect(page.locator(".messagelist")).to_contain_text("changed successfully")
    assert [placement.position.y for placement in device.sensor.placements.all()] == [47.75, 49]


def test_pause_resume_and_retire(page, device, staff):
    for number, (action, state, status) in enumerate(
        [("pause", "paused", 403), ("resume", "active", 201), ("retire", "retired", 403)]
    ):
        act(page, action)
        expect(page.locator(".messagelist")).to_contain_text(state)
        assert device.send(T0 + number, [[50] * 29]).status_code == status


def test_a_period_can_be_analysed_again(page, device, staff):
    device.send_level(T0, 50, 60, 60)
    device.settle()
    device.sensor.minutes.all().delete()
    act(page, "analyse_again")
    page.get_by_label("From (UTC)").fill("2025-03-10T10:30")
    page.get_by_role("button", name="Analyse again").click()
    expect(page.locator(".messagelist")).to_contain_text("0.5 hours")
    assert device.summary(T0 + 1800, T0 + 3600)["coverage"] == 1


def test_staff_manage_only_their_own_sites(page, make_device, staff):
    other = make_device(name="Somebody else's", public=False)
    page.goto("/admin/sensors/sensor/")
    assert other.slug not in page.locator("#result_list").inner_text().split()
    edit(page, other)
    expect(page.locator(".messagelist")).to_contain_text("exist")
    assert page.goto(f"/admin/sensors/sensor/{other.sensor.pk}/token/").status == 404


def test_a_sensor_is_made_private_by_its_form_and_public_by_an_action(page, device, staff, accessible):
    edit(page, device)
    expect(page.locator("#map .leaflet-marker-icon")).to_be_visible()
    accessible()
    page.get_by_label("Public").uncheck()
    page.get_by_role("button", name="Save", exact=True).click()
    expect(page.locator(".messagelist")).to_contain_text("changed successfully")
    accessible()
    assert device.get("summary").status_code == 404
    act(page, "publish")
    expect(page.locator(".messagelist")).to_contain_text("public: 1")
    assert device.get("summary").status_code == 200
