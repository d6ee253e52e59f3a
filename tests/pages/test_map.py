import json
import re
import time

from playwright.sync_api import expect

from apps.sensors.models import OSM_TILES
from tests.product import eventually
from tests.sensors import just_now, street

expect.set_options(timeout=20_000)
STALE = re.compile("stale")


def open_map(page, device, view="show=laeq_db"):
    page.goto(f"{device.site.map_path}#{view}")
    expect(page.locator("#connection")).to_have_text("Live")
    return page.locator(f"[data-sensor={device.slug}]")


def test_a_marker_follows_its_sensor_and_the_switch(page, device):
    marker = open_map(page, device)
    expect(marker).to_have_class(STALE)
    device.send(just_now(20), street(20))
    summary = device.summary()
    expect(marker).to_have_text(f"{summary['laeq_db'] + 1e-6:.0f}")
    expect(marker).not_to_have_class(STALE)
    page.get_by_role("radio", name="Voices").check()
    expect(marker).to_have_text(f"{summary['presence']['voices'] * 100 + 1e-6:.0f}")
    expect(page.locator("#legend")).to_contain_text("voices can be heard")


def test_a_marker_goes_stale_when_its_sensor_falls_silent(page, device):
    marker = open_map(page, device)
    device.send_level(int(time.time()) - 50, 50)
    expect(marker).to_have_text("50")
    expect(marker).not_to_have_class(STALE)
    expect(marker).to_have_class(STALE)


def test_the_map_catches_up_after_a_lost_connection(page, product, device):
    marker = open_map(page, device)
    product.child("web").kill()
    expect(page.locator("#connection")).to_have_text("Reconnecting…")
    eventually(product.healthy)
    device.send_level(just_now(1), 61)
    expect(marker).to_have_text("61")
    expect(page.locator("#connection")).to_have_text("Live")


def test_sensors_come_and_go_with_no_reload(page, make_device):
    first = make_device()
    marker = open_map(page, first)
    second = make_device(first.site)
    expect(page.locator(f"[data-sensor={second.slug}]")).to_be_attached()
    first.sensor.state = "retired"
    first.sensor.save()
    expect(marker).not_to_be_attached()


def test_the_panel_shows_figures_and_the_hour_and_export_downloads(page, device):
    device.send(just_now(130), street(130))
    device.settle()
    open_map(page, device).click()
    expect(page.locator("#figures")).to_contain_text("Pleasantness")
    expect(page.locator("#sources")).to_contain_text("Birds")
    expect(page.locator("#hour .minute").first).to_be_visible()
    expect(page.locator("#hour-figures")).to_contain_text("LA90")
    with page.expect_download() as download:
        page.get_by_role("link", name="Export").click()
    assert json.loads(download.value.path().read_text())["features"][0]["id"] == device.slug
    page.keyboard.press("Escape")
    expect(page.locator("#panel")).to_be_hidden()


def test_names_stay_text_and_only_tiles_come_from_elsewhere(page, product, make_site, make_device):
    name = "</script><img src=x onerror=alert(1)>"
    device, requests = make_device(make_site(name=name, tiles_url=OSM_TILES), name=name), []
    page.route("https://**", lambda route: route.abort())
    page.on("request", lambda request: requests.append(request.url))
    marker = open_map(page, device)
    marker.hover()
    expect(page.locator(".leaflet-tooltip")).to_have_text(name)
    marker.click()
    expect(page.locator("#sensor-name")).to_have_text(name)
    expect(page.locator("img[src=x]")).to_have_count(0)
    assert {url.split("/")[2] for url in requests} == {product.url.split("/")[2], "tile.openstreetmap.org"}


def test_a_member_signs_in_to_a_private_map(page, make_device, make_user, sign_in):
    device = make_device(public=False)
    sign_in(make_user(sites=[device.site]))
    marker = open_map(page, device)
    device.send_level(just_now(1), 47)
    expect(marker).to_have_text("47")


def test_the_api_docs_render_with_no_internet(page):
    page.goto("/api/docs/")
    expect(page.get_by_text("Store a batch of frames")).to_be_visible()
