"""The time control, and the address that restores a view."""

from datetime import datetime
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from tests.pages.maps import LAT, LON, is_coloured, middle, open_map, pixel, row_of
from tests.product import eventually
from tests.sensors import stamp

PARIS = ZoneInfo("Europe/Paris")
HERE = f"{LAT},{LON},17"


def march(day, hour=0):
    """In 2025, when the 10th was a Monday and the clocks went forward on the 30th."""
    return int(datetime(2025, 3, day, hour, tzinfo=PARIS).timestamp())


def query(page):
    return dict(parse_qsl(urlsplit(page.url).query))


@pytest.fixture
def quay(make_device):
    device = make_device(timezone=PARIS.key, name="Quay", limit_lnight_db=38)
    for day, hour, level_db in (
        (3, 12, 66),
        (10, 12, 60),
        (10, 2, 40),
        (15, 12, 50),
        (30, 0, 41),
        (30, 1, 42),
        (30, 3, 43),
    ):
        device.send_level(march(day, hour), level_db, count=60)
    device.settle()
    return device


def test_any_period_in_the_sites_time_by_hours_and_days(page, quay, accessible):
    open_map(page, quay.site)
    value = row_of(page, quay).locator(".chip")
    page.get_by_text("Choose a period").last.click()
    chooser = page.locator("#choose-time")
    chooser.get_by_label("From").fill("2025-03-10T00:00")
    chooser.get_by_label("To", exact=True).fill("2025-03-09T00:00")
    chooser.get_by_role("button", name="Show").click()
    assert "start" not in query(page)
    chooser.get_by_label("To", exact=True).fill("2025-03-17T00:00")
    chooser.get_by_role("button", name="Show").click()
    expect(value).to_have_text("56")  # the energy mean of 60, 40 and 50
    assert query(page)["start"] == "2025-03-09T23:00:00Z"

    chooser.locator("summary").click()
    chooser.get_by_label("Night", exact=True).check()
    expect(value).to_have_text("40")
    accessible()
    chooser.get_by_label("Weekends").check()
    expect(page.locator("#notice")).to_have_text("No sensor has this value in this period.")
    chooser.get_by_label("All hours").check()
    expect(value).to_have_text("50")
    chooser.get_by_label("All days").check()
    page.keyboard.press("Escape")
    page.get_by_label("More layers").select_option("lnight_db")
    expect(page.locator("#counts")).to_contain_text("1 is above the limit of 38")
    page.get_by_role("radio", name="Noise level").check()
    chooser.get_by_label("Earlier").click()
    expect(value).to_have_text("66")
    page.locator("#go-live").click()
    expect(value).to_have_text("43")


def test_two_periods_side_by_side_or_as_their_difference_and_a_link_restores_it(page, quay, accessible):
    open_map(page, quay.site, start=stamp(march(10)), end=stamp(march(17)), period="day", days="weekdays", at=HERE)
    page.get_by_role("button", name="Compare").click()
    expect(row_of(page, quay).locator(".chip")).to_have_text(["66", "60", "\N{MINUS SIGN}6.0"])
    for on, level_db in (("#other-map", 66), ("#map", 60)):
        eventually(
            lambda on=on, level_db=level_db: is_coloured(pixel(page, "sensors", dy=-10, on=on), "laeq_db", level_db)
        )
    accessible()

    x, y = middle(page)
    page.mouse.move(x, y - 100)
    page.mouse.down()
    page.mouse.move(x + 50, y - 100, steps=3)
    page.wait_for_timeout(100)  # at rest, so that the map does not glide on
    page.mouse.move(x + 50, y - 100)
    page.mouse.up()
    eventually(lambda: is_coloured(pixel(page, "sensors", 50, -10, on="#other-map"), "laeq_db", 66))
    page.wait_for_url(lambda url: f"at={HERE}" not in url)

    def is_blue():
        red, _, blue, _ = pixel(page, "sensors", 50, -10)
        return blue > red + 80

    page.get_by_label("Difference").check()
    eventually(is_blue)
    page.get_by_role("button", name="Share").click()
    link = page.get_by_label("Link", exact=True).input_value()
    page.goto("about:blank")
    page.goto(link)
    eventually(is_blue)
    expect(page.locator("#legend-title")).to_have_text("Noise level: B minus A")
    expect(page.locator("#choose-minus summary")).to_contain_text("Day · Weekdays")
    expect(row_of(page, quay).locator(".chip")).to_have_text(["66", "60", "\N{MINUS SIGN}6.0"])


def test_a_day_plays_hour_by_hour_through_a_change_of_the_clocks(page, quay, accessible):
    open_map(page, quay.site, start=stamp(march(30)), end=stamp(march(31)))
    page.get_by_role("button", name="Play a day").click()
    page.wait_for_url(lambda url: "start=2025-03-30T0" in url)  # it has moved on by itself
    page.get_by_role("button", name="Pause").click()
    slider = page.get_by_role("slider")
    expect(slider).to_have_attribute("max", "22")
    for hour, clock, level in ((0, "Sun 00:00", "41"), (2, "Sun 03:00", "43")):
        slider.fill(str(hour))
        expect(page.locator("#day-clock")).to_have_text(clock)
        expect(row_of(page, quay).locator(".chip")).to_have_text(level)
    page.reload()
    expect(page.locator("#day-clock")).to_have_text("Sun 03:00")
    accessible()


def test_presets_and_steps_keep_to_local_days_and_months(page, quay):
    open_map(page, quay.site, start=stamp(march(1)), end="2025-03-31T22:00:00Z")
    page.locator("#choose-time").get_by_label("Earlier").click()
    assert (query(page)["start"], query(page)["end"]) == ("2025-01-31T23:00:00Z", "2025-02-28T23:00:00Z")
    page.locator("#choose-time summary").click()
    page.get_by_role("button", name="Last night").click()
    start, end = (datetime.fromisoformat(query(page)[name]).astimezone(PARIS) for name in ("start", "end"))
    assert (start.hour, end.hour, (end.date() - start.date()).days) == (23, 7, 1)
    page.get_by_role("button", name="Share").click()
    assert "preset=night" in page.get_by_label("In your own web page").input_value()


def test_a_night_is_compared_with_the_night_before_even_if_that_was_shorter(page, quay):
    open_map(page, quay.site, start=stamp(march(30, 23)), end=stamp(march(31, 7)))
    page.get_by_role("button", name="Compare").click()
    assert (query(page)["minus_start"], query(page)["minus_end"]) == ("2025-03-29T22:00:00Z", "2025-03-30T05:00:00Z")


def test_a_link_to_a_retired_sensor_opens_it_once_a_period_shows_it(page, quay):
    quay.sensor.state = "retired"
    quay.sensor.save()
    open_map(page, quay.site, sensor=quay.slug)
    page.locator("#choose-time summary").click()
    page.locator("#choose-time [name=start]").fill("2025-03-10T00:00")
    page.locator("#choose-time [name=end]").fill("2025-03-11T00:00")
    page.locator("#choose-time").get_by_role("button", name="Show").click()
    expect(page.locator("#sensor-name")).to_have_text("Quay")


def test_a_failure_says_so_and_leaves_no_old_values(page, quay):
    open_map(page, quay.site, start=stamp(march(10)), end=stamp(march(17)))
    expect(row_of(page, quay)).to_be_visible()
    page.route("**/columns?*", lambda route: route.abort(), times=1)
    page.locator("#choose-time").get_by_label("Earlier").click()
    expect(page.locator("#notice")).to_contain_text("The server cannot be reached.")
    expect(row_of(page, quay)).not_to_be_attached()
    page.get_by_role("button", name="Try again").click()
    expect(row_of(page, quay).locator(".chip")).to_have_text("66")


def test_a_damaged_address_gives_the_live_map_and_old_links_still_open(page, quay):
    damage = {
        "start": "soon",
        "end": "9" * 30,
        "at": "95,x",
        "compare": "side",
        "day": "1",
        "sort": "--",
        "sensor": "?",
    }
    open_map(page, quay.site, show="__proto__", **damage)
    expect(page.locator("#legend-title")).to_have_text("Pleasantness")
    expect(page.locator("#go-live")).to_have_attribute("aria-pressed", "true")
    page.goto(f"{quay.site.map_path}#show=presence_birds&sensor={quay.slug}")
    expect(page.locator("#legend-title")).to_have_text("Birds")
    expect(page.locator("#sensor-name")).to_have_text("Quay")
