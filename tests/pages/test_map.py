import json
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from playwright.sync_api import expect

from apps.sensors.models import OSM_TILES
from apps.soundscape.indicators import INDICATORS, SOURCE_COLOURS
from tests.pages.maps import LAT, LON, STALE, add_street, east, is_coloured, middle, open_map, pixel, row_of
from tests.product import eventually
from tests.sensors import just_now, street

HERE = f"{LAT},{LON},17"
HOLD_FIRST_STATE = """
WebSocket = class extends WebSocket { constructor(to) { window.socket = super(to) } }
const parse = Response.prototype.json
Response.prototype.json = async function () {
  const body = await parse.call(this)
  if (this.url.includes('/columns') && !window.release) await new Promise((resolve) => (window.release = resolve))
  return body
}"""


def test_a_marker_follows_its_sensor_and_the_layer(page, device):
    open_map(page, device.site)
    row = row_of(page, device)
    expect(row).to_have_class(STALE)
    device.send(just_now(20), street(20))
    summary = device.summary()
    expect(row.locator(".chip")).to_have_text(f"{summary['laeq_db'] + 1e-6:.0f}")
    expect(row).not_to_have_class(STALE)
    open_map(page, device.site, at=HERE)
    eventually(lambda: is_coloured(pixel(page, "sensors", dy=-9), "laeq_db", summary["laeq_db"]))

    page.get_by_role("radio", name="Voices").check()
    voices = summary["presence"]["voices"] * 100
    expect(row.locator(".chip")).to_have_text(f"{voices + 1e-6:.0f}")
    eventually(lambda: is_coloured(pixel(page, "sensors", dy=-9), "presence_voices", voices))
    # The middle of the arc at the lower right.
    assert pixel(page, "sensors", 14.4, 8.3)[:3] == pytest.approx(
        list(bytes.fromhex(SOURCE_COLOURS["voices"][1:])), abs=40
    )


def test_every_indicator_is_a_layer_with_its_explanation(page, device):
    open_map(page, device.site)
    for key, indicator in INDICATORS.items():
        radio = page.locator(f"[name=indicator][value={key}]")
        radio.check() if radio.count() else page.get_by_label("More layers").select_option(key)
        expect(page.locator("#explanation")).to_have_text(str(indicator.explanation))
    assert "start=" in page.url, "Lden has no value in a minute, so it takes the map to a period"


def test_a_marker_goes_stale_when_its_sensor_falls_silent(page, device):
    open_map(page, device.site)
    row = row_of(page, device)
    device.send_level(int(time.time()) - 50, 50)
    expect(row.locator(".chip")).to_have_text("50")
    expect(row).not_to_have_class(STALE)
    expect(row).to_contain_text("Silent")


def test_the_map_catches_up_after_a_lost_connection(page, product, device):
    open_map(page, device.site)
    product.child("web").kill()
    expect(page.locator("#connection")).to_have_text("Reconnecting…")
    eventually(product.healthy)
    device.send_level(just_now(1), 61)
    expect(row_of(page, device).locator(".chip")).to_have_text("61")
    expect(page.locator("#connection")).to_have_text("Live")


def test_the_late_state_of_a_lost_connection_does_not_replace_a_newer_one(page, device):
    device.send_level(just_now(5), 50)
    device.settle()
    page.add_init_script(HOLD_FIRST_STATE)
    page.goto(f"{device.site.map_path}?show=laeq_db&table=1")
    eventually(lambda: page.evaluate("Boolean(window.release)"))
    page.evaluate("socket.close()")
    expect(page.locator("#connection")).to_have_text("Live")
    device.send_level(just_now(1), 80)
    chip = row_of(page, device).locator(".chip")
    expect(chip).to_have_text("77")
    page.evaluate("release()")
    page.get_by_role("radio", name="Noise level").dispatch_event("change")
    assert chip.inner_text() == "77"


def test_sensors_come_and_go_with_no_reload(page, make_site, make_device):
    site = make_site()
    open_map(page, site)
    expect(page.locator("#empty")).to_be_visible()
    first, second = make_device(site), make_device(site)
    expect(row_of(page, second)).to_be_attached()
    expect(page.locator("#empty")).to_be_hidden()
    row_of(page, first).click()
    expect(page.locator("#panel")).to_be_visible()
    first.sensor.state = "retired"
    first.sensor.save()
    expect(row_of(page, first)).not_to_be_attached()
    expect(page.locator("#panel")).to_be_hidden()


def test_the_first_drawing_needs_no_answer_from_the_api(page, device):
    device.send_level(just_now(1), 61)
    device.settle()
    page.route("**/api/**", lambda route: None)
    page.goto(f"{device.site.map_path}?show=laeq_db&at={HERE}")
    eventually(lambda: is_coloured(pixel(page, "sensors", dy=-10), "laeq_db", 61))
    fetched = page.evaluate("performance.getEntriesByType('resource').map(({ name }) => name)")
    named = page.locator("link[rel=modulepreload], script[src]").evaluate_all("all => all.map(e => e.href ?? e.src)")
    assert not [name for name in fetched if "/sensor/" in name]
    assert {name for name in fetched if name.endswith(".js")} <= set(named), "no module may wait for another to name it"


def test_the_panel_shows_figures_and_the_hour_and_the_map_downloads(page, device, accessible):
    device.send(just_now(130), street(130))
    device.settle()
    open_map(page, device.site, at=HERE, table=0)
    page.mouse.click(*middle(page))
    expect(page.locator("#figures")).to_contain_text("Pleasantness")
    expect(page.locator("#sources")).to_contain_text("Birds")
    expect(page.locator("#hour .minute").first).to_be_visible()
    expect(page.locator("#hour-figures")).to_contain_text("LA90")
    expect(page.locator("#plain-words")).to_contain_text("Too few hours of the day have been measured")
    expect(page.get_by_role("link", name="History and details")).to_have_attribute("href", device.sensor.page_path)
    page.get_by_role("button", name="Ranking").click()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        accessible()

    page.get_by_role("button", name="Share").click()
    accessible()
    with page.expect_download() as download:
        page.get_by_role("link", name="Sensors, GeoJSON").click()
    assert json.loads(download.value.path().read_text())["features"][0]["id"] == device.slug
    page.keyboard.press("Escape")
    expect(page.locator("#panel")).to_be_visible()
    page.keyboard.press("Escape")
    expect(page.locator("#panel")).to_be_hidden()


def test_the_ranking_sorts_and_takes_a_keyboard_to_a_sensor_and_back(page, make_site, make_device):
    site = make_site()
    for name, level_db in (("École", 70), ("Zoo", 60), ("Abbey", 50), ("Mute", None)):
        device = make_device(site, name)
        if level_db:
            device.send_level(just_now(1), level_db)
            device.settle()
    open_map(page, site)
    names = page.locator("[data-sensor]")
    expect(names).to_have_text(["École", "Zoo", "Abbey", "Mute Silent"])
    page.get_by_role("button", name="dB(A)").press("Enter")
    expect(names).to_have_text(["Abbey", "Zoo", "École", "Mute Silent"])
    page.get_by_role("button", name="Sensor", exact=True).press("Enter")
    page.reload()
    expect(names).to_have_text(["Abbey", "École", "Mute Silent", "Zoo"])
    names.nth(1).press("Enter")
    expect(page.locator("#panel")).to_be_focused()
    expect(page.locator("#sensor-name")).to_have_text("École")
    page.keyboard.press("Escape")
    expect(names.nth(1)).to_be_focused()


def test_badges_never_overlap_and_every_sensor_keeps_a_marker(page, device):
    open_map(page, device.site)
    layouts = page.evaluate("""async () => {
      const { arrange, usualSpacing } = await import('/static/map/crowding.js')
      let seed = 1
      const random = () => (seed = (seed * 16807) % 2147483647) / 2147483647
      return [[3, 0], [12, 50], [40, 600], [300, 900], [2000, 900], [2000, 6000]].map(([count, size]) => {
        const points = Array.from({ length: count }, () => ({ x: random() ** 2 * size, y: random() * size }))
        const spots = arrange(points, usualSpacing(points))
        const badges = spots.filter(({ badge }) => badge)
        const meet = (a, b) => a !== b && Math.hypot(a.x - b.x, a.y - b.y) < a.radius + b.radius
        const overlaps = badges.filter((a) => badges.some((b) => meet(a, b))).length
        return { count, spots: spots.length, badges: badges.length, overlaps }
      })
    }""")
    assert all(layout["spots"] == layout["count"] and not layout["overlaps"] for layout in layouts)
    assert layouts[0]["badges"] == 3, "sensors on one mast can each be clicked"
    assert layouts[4]["badges"] == 0, "a crowd is dots"
    assert layouts[5]["badges"] > 1800


@pytest.mark.parametrize("form", ["streets", "contours"])
def test_the_estimate_colours_between_sensors_fades_and_states_its_error(page, make_site, make_device, form):
    site = make_site()
    if form == "streets":
        add_street(site, "Long Street", east(-400), east(6000))
    devices = [make_device(site, position=east(x)) for x in range(-350, 351, 100)]
    for number, device in enumerate(devices):
        device.send_level(just_now(1), 53 + 2 * number)
    for device in devices:
        device.settle()
    open_map(page, site, at=HERE)
    expect(page.locator("#stage")).to_have_attribute("data-estimate", form)
    page.locator("#legend summary").click()
    expect(page.locator("#estimate-note")).to_contain_text("Leave-one-out error")
    eventually(lambda: is_coloured(pixel(page, "estimate", dx=30), "laeq_db", 60.5, within=25))
    if form == "streets":
        page.mouse.move(*middle(page))
        expect(page.locator(".leaflet-tooltip")).to_contain_text("Estimated. Nine times in ten")
        assert pixel(page, "ground")[3] == 255
    page.get_by_label("Estimate between sensors").uncheck()
    eventually(lambda: pixel(page, "estimate", dx=30)[3] == 0)

    open_map(page, site, at=f"{LAT},{east(5500)[0]},17")
    expect(page.locator("#stage")).to_have_attribute("data-estimate", form)
    assert pixel(page, "estimate")[3] == 0


def test_names_stay_text_and_only_tiles_come_from_elsewhere(page, product, make_site, make_device):
    name = "</script><img src=x onerror=alert(1)>"
    device, requests = make_device(make_site(name=name, tiles_url=OSM_TILES), name=name), []
    add_street(device.site, name, east(-200, 50), east(200, 50))
    page.route("https://**", lambda route: route.abort())
    page.on("request", lambda request: requests.append(request.url))
    open_map(page, device.site, at=HERE)
    page.mouse.move(*middle(page))
    expect(page.locator(".leaflet-tooltip strong")).to_have_text(name)
    eventually(lambda: pixel(page, "ground", dy=-62)[3])  # its own streets stand in for tiles that cannot be had
    page.get_by_role("combobox", name="Find a street").fill("onerror")
    expect(page.locator("#found li")).to_contain_text([name, name])
    page.locator("#found li").first.click()
    expect(page.locator("#sensor-name")).to_have_text(name)
    expect(page.locator("#nearest")).to_contain_text(name)
    expect(page.locator("img[src=x]")).to_have_count(0)
    assert {url.split("/")[2] for url in requests} == {product.url.split("/")[2], "tile.openstreetmap.org"}


def test_a_member_signs_in_to_a_private_map(page, make_device, make_user, sign_in):
    device = make_device(public=False)
    sign_in(make_user(sites=[device.site]))
    open_map(page, device.site)
    device.send_level(just_now(1), 47)
    expect(row_of(page, device).locator(".chip")).to_have_text("47")
    assert page.goto(f"{device.site.map_path}embed/").status == 404


def test_another_origin_embeds_the_map_which_shows_a_member_only_what_is_public(
    page, product, make_device, make_user, sign_in, accessible
):
    shown = make_device(name="Shown")
    hidden = make_device(shown.site, name="Hidden", position=east(100))
    hidden.sensor.public = False
    hidden.sensor.save()
    assert "Hidden" not in product.http.get(shown.site.map_path).text
    sign_in(make_user(sites=[shown.site]))
    open_map(page, shown.site)
    expect(row_of(page, hidden)).to_be_visible()
    page.get_by_role("button", name="Share").click()
    snippet = page.get_by_label("In your own web page").input_value()

    class Town(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(f"<!doctype html>{snippet}".encode())

    # Another port is another origin, but gets the same cookies.
    with ThreadingHTTPServer(("127.0.0.1", 0), Town) as town:
        threading.Thread(target=town.serve_forever, daemon=True).start()
        page.goto(f"http://127.0.0.1:{town.server_port}/")
        town.shutdown()
    frame = page.frame_locator("iframe")
    expect(frame.locator("#connection")).to_have_text("Live")
    for device, level_db in ((hidden, 70), (shown, 47)):
        device.send_level(just_now(1), level_db)
        device.settle()
    expect(frame.locator(".chip")).to_have_text(["47"])
    expect(frame.locator("[data-sensor]")).to_have_text(["Shown"])
    assert "frame-ancestors 'none'" in product.http.get(shown.site.map_path).headers["Content-Security-Policy"]
    page.goto(f"{shown.site.map_path}embed/")
    accessible()


def test_the_api_docs_render_with_no_internet(page):
    page.goto("/api/docs/")
    expect(page.get_by_text("Store a batch of frames")).to_be_visible()
