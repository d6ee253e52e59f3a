"""A sensor's page, as an acoustics officer uses it."""

import re
from datetime import datetime
from urllib.parse import parse_qsl, urlsplit
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from playwright.sync_api import expect

from ml.acoustics.bands import A_GAINS, OCTAVES, STANDARD_HZ, to_db, to_energy
from ml.indicators.clock import day_around, steps
from tests.pages.hearing import overhear
from tests.product import eventually
from tests.sensors import T0, just_now, stamp, street

expect.set_options(timeout=20_000)
PARIS = ZoneInfo("Europe/Paris")
HOUR, DAY = 3600, 86_400
NONE = "\N{EN DASH}"


def paris(*fields):
    return int(datetime(*fields, tzinfo=PARIS).timestamp())


def at_level(levels_db, laeq_db):
    return levels_db + laeq_db - to_db((to_energy(levels_db) @ A_GAINS).mean())


def visit(page, device, start_s=None, end_s=None, more=""):
    period = "" if start_s is None else f"start={stamp(start_s)}&end={stamp(end_s)}"
    page.goto(f"{device.sensor.page_path}?{period}{more}")
    loaded(page)


def loaded(page):
    expect(page.locator("#period")).not_to_be_empty()
    expect(page.locator("[aria-busy=true]")).to_have_count(0)


def click(page, name):
    page.get_by_role("button", name=name, exact=isinstance(name, str)).first.click()


def shown(page):
    """The period's bounds, as a screen reader is told them."""
    return tuple(int(page.get_by_role("slider").get_attribute(f"aria-value{end}")) for end in ("min", "max"))


def spot(page, part):
    """A point so far across the history."""
    box = page.get_by_role("slider").bounding_box()
    return box["x"] + part * box["width"], box["y"] + 100


def drag(page, first, last):
    page.mouse.move(*spot(page, first))
    page.mouse.down()
    page.mouse.move(*spot(page, last), steps=3)
    page.mouse.up()


def rows(page, within, title="Show as a table"):
    details = page.locator(f"{within} details", has=page.get_by_text(title))
    if details.get_attribute("open") is None:
        details.locator("summary").click()
    expect(details.locator("tbody tr").first).to_be_visible()
    return details.locator("tbody tr").evaluate_all("rows => rows.map(row => [...row.cells].map(c => c.textContent))")


@pytest.fixture
def hour(make_device):
    """A sensor with ten minutes at 50 dB and then ten at 70 dB, from T0."""
    device = make_device(timezone="Europe/Paris", limit_lday_db=60, limit_lnight_db=45)
    device.send_level(T0, np.repeat([50, 70], 600), 1, 1200)
    device.settle()
    return device


def test_an_officer_looks_into_a_complaint_and_sends_a_link(page, make_device, browser, accessible):
    device, night_s = make_device(name="Rue du Port", timezone="Europe/Paris"), paris(2025, 3, 25, 2)
    for days in range(1, 25):  # a minute of each hour of the nights before, at about 45 dB
        for hour in range(-3, 3):
            device.send_level(night_s - days * DAY + hour * HOUR, 44 + days % 3, 60)
    for hour in (-3, -2, -1, 1, 2):
        device.send_level(night_s + hour * HOUR, 45, 60)
    device.send(night_s, at_level(street(60), 65))
    device.settle()
    events = device.get("events", night_s, night_s + 60, source="voices").json()["events"]
    loudest = max(events, key=lambda event: event["lamax_db"])
    event_s = int(datetime.fromisoformat(loudest["start"]).timestamp())
    heard = overhear(page)
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])

    visit(page, device)
    click(page, "March 2025")
    expect(page.locator("#period")).to_have_text(re.compile(r"^1\W+31 Mar 2025"))
    page.get_by_label("Go to a date and time").fill("2025-03-25T02:00")
    click(page, "Go")
    # One hour in six is 20 dB up: 10 lg((5 + 100) / 6) is 12.4 dB.
    expect(page.locator("#verdict")).to_contain_text("12 dB above the usual Tuesday night")
    accessible()
    click(page, re.compile(r"Most unusual hour: 25 Mar 2025, 02:00.*\+20 dB"))
    expect(page.locator("#verdict")).to_contain_text("20 dB above the usual Tuesday night")
    expect(page.locator("#source-table")).to_contain_text("Voices")

    page.get_by_label("Source of the events").select_option("Voices")
    expect(page.locator("#event-list li")).to_have_count(len(events))
    page.locator("#event-list .event").first.click()
    assert heard(1)[0]["db"] > -50
    expect(page.locator("#step")).to_have_text("Steps of 1 s")
    expect(page.locator("#bands-about")).to_contain_text("25 Mar 2025")
    page.get_by_role("checkbox", name="LAmax").check()
    page.get_by_label("Indicator for the days").select_option("Lnight")
    click(page, "Copy link")
    link, period = page.evaluate("navigator.clipboard.readText()"), shown(page)
    assert period[0] < event_s < period[1] <= period[0] + 120
    loaded(page)
    accessible()

    with browser.new_context(timezone_id="Pacific/Auckland") as elsewhere:
        other = elsewhere.new_page()
        other.goto(link)
        loaded(other)
        assert shown(other) == period
        expect(other.get_by_role("slider")).to_have_attribute("aria-valuenow", str(event_s))
        for part in ("#period", "#cursor", "#verdict", "#event-list", "#other-figures"):
            assert other.locator(part).text_content() == page.locator(part).text_content()
        expect(other.get_by_role("checkbox", name="LAmax")).to_be_checked()
        expect(other.get_by_label("Indicator for the days")).to_have_value("lnight_db")
        expect(other.get_by_label("Source of the events")).to_have_value("voices")


def test_the_mouse_zooms_and_back_undoes_it(page, hour):
    visit(page, hour, T0, T0 + 1200)
    drag(page, 0.75, 0.5)
    dragged = shown(page)
    assert dragged == pytest.approx((T0 + 600, T0 + 900), abs=3, rel=0)
    page.go_back()
    eventually(lambda: shown(page) == (T0, T0 + 1200))
    page.go_forward()
    eventually(lambda: shown(page) == dragged)

    page.keyboard.down("Shift")
    drag(page, 0.2, 0.7)
    page.keyboard.up("Shift")
    assert shown(page) == pytest.approx((T0 + 450, T0 + 750), abs=4, rel=0)
    page.mouse.move(*spot(page, 0.5))
    for _ in range(6):
        page.mouse.wheel(0, -300)
    eventually(lambda: shown(page)[1] - shown(page)[0] == 10)
    assert shown(page)[0] == pytest.approx(T0 + 595, abs=6, rel=0)


def test_the_keyboard_reads_out_moves_and_zooms(page, hour):
    visit(page, hour, T0, T0 + 1200)
    slider = page.get_by_role("slider")
    slider.press("ArrowRight")
    expect(slider).to_have_attribute("aria-valuetext", re.compile(r"10 March 2025.*11:10:00, 70.0 dB\(A\)"))
    slider.press("ArrowLeft")
    expect(slider).to_have_attribute("aria-valuetext", re.compile(r"11:09:48, 50.0 dB\(A\)"))
    slider.press("ArrowUp")
    assert shown(page) == (T0 + 294, T0 + 894)
    slider.press("PageDown")
    assert shown(page) == (T0 + 894, T0 + 1494)


def test_fingers_pinch_and_move_on_a_phone(page, hour, accessible):
    page.set_viewport_size({"width": 375, "height": 1000})
    page.emulate_media(color_scheme="dark")
    visit(page, hour, T0, T0 + 1200)
    session = page.context.new_cdp_session(page)

    def touch(*moves):
        for kind, parts in zip(("touchStart", "touchMove", "touchEnd"), (*moves, ()), strict=True):
            points = [dict(zip("xy", spot(page, part), strict=True)) for part in parts]
            session.send("Input.dispatchTouchEvent", {"type": kind, "touchPoints": points})

    touch((0.4, 0.6), (0.1, 0.9))
    eventually(lambda: shown(page) == pytest.approx((T0 + 450, T0 + 750), abs=5, rel=0))
    touch((0.8,), (0.3,))
    eventually(lambda: shown(page) == pytest.approx((T0 + 600, T0 + 900), abs=8, rel=0))
    loaded(page)
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    accessible()


def test_days_are_the_sites_even_when_its_clocks_change(page, make_device):
    device = make_device(timezone="Europe/Paris")
    device.send_level(paris(2025, 3, 29), np.repeat([50, 60, 70], [24, 23, 24]), HOUR, 71)
    device.settle()
    visit(page, device)
    click(page, re.compile(r"30 March 2025: 60 dB\(A\), coverage 100"))
    assert shown(page) == (paris(2025, 3, 30), paris(2025, 3, 31))
    click(page, "Later")
    assert shown(page) == (paris(2025, 3, 31), paris(2025, 4, 1))
    click(page, "Year")
    assert shown(page) == (paris(2025, 1, 1), paris(2026, 1, 1))
    loaded(page)
    sunday = page.locator("#week tbody tr").last.locator("td")
    assert sunday.all_text_contents() == ["60", "60", NONE, *["60"] * 21]
    assert [row[1] for row in rows(page, "#calendar")] == ["50", "60", "70"]
    page.locator("#peak-list button").first.click()
    assert shown(page) == (paris(2025, 3, 31), paris(2025, 4, 1))


def test_each_indicator_has_its_meaning_coverage_and_limit(page, hour):
    visit(page, hour, T0, T0 + 2400)
    laeq, lday, lden = (page.locator(f"[data-indicator={key}]") for key in ("laeq_db", "lday_db", "lden_db"))
    expect(laeq).to_contain_text("67.0 dB(A)")
    expect(laeq).to_contain_text("as the ear hears it")
    expect(laeq).to_contain_text("Based on 20 min, 50% of the period")
    expect(lday).to_contain_text("7.0 dB over the limit of 60")
    expect(lden).to_contain_text("Needs data from day, evening and night")
    expect(page.locator("[data-indicator=intermittency_ratio]")).to_contain_text("%")
    assert {row[-1] for row in rows(page, "#history")} == {"50.0", "70.0", NONE}
    export = dict(parse_qsl(urlsplit(page.get_by_role("link", name="Export this period").get_attribute("href")).query))
    assert export == {"sensor": hour.slug, "start": "2025-03-10T10:00:00Z", "end": "2025-03-10T10:40:00Z"}
    expect(page.get_by_role("link", name="Monthly report")).to_have_attribute("href", re.compile("month=2025-03"))


def test_numbers_and_dates_follow_the_pages_language(page, hour):
    page.set_extra_http_headers({"Accept-Language": "fr"})
    visit(page, hour, T0, T0 + 1200)
    expect(page.locator("#period")).to_contain_text("10 mars 2025")
    expect(page.locator("[data-indicator=laeq_db]")).to_contain_text("67,0")


def test_a_tone_is_named(page, device):
    levels_db = np.full((120, 29), 40.0)
    levels_db[:, STANDARD_HZ.index(315)] = 55
    device.send(T0, levels_db, 1)
    device.settle()
    visit(page, device, T0, T0 + 120)
    expect(page.locator("#tones")).to_have_text("A tone stands out at 315 Hz.")
    assert [row for row in rows(page, "#spectrum") if row[-1]] == [["315 Hz", "55.0", "48.4", "Yes"]]


def test_the_page_comes_alive_and_keeps_up(page, device, accessible):
    visit(page, device)
    expect(page.locator("#state")).to_have_text("Not heard yet")
    expect(page.locator("#history")).to_contain_text("Nothing was measured")
    accessible()
    start_s = just_now(20)
    for first_s, level_db in ((start_s, 40), (start_s + 10, 60)):
        device.send(first_s, np.full((10, 29), level_db), 1)
        expect(page.locator("#state")).to_have_text("Live")
        expect(page.locator("#bands")).to_have_attribute("data-state", "ready")
        eventually(lambda top=f"{level_db}.0": rows(page, "#bands")[0] == ["20 Hz", "40.0", top])
    expect(page.locator("[data-indicator=laeq_db]")).to_contain_text("Based on 20 s")


def test_frames_under_a_second_need_the_permission(page, device, make_user, sign_in):
    device.send(T0, street(10))
    visit(page, device, T0, T0 + 10)
    expect(page.locator("#bands-about")).to_contain_text("in steps of 1 s")
    sign_in(make_user("read_fine_frames", sites=[device.site]))
    visit(page, device, T0, T0 + 10)
    expect(page.locator("#bands-about")).to_contain_text("in steps of 0.125 s")


def test_a_late_answer_never_replaces_a_newer_one_and_a_failure_is_said(page, hour):
    visit(page, hour, T0, T0 + 300)
    held, figure = [], page.locator("[data-indicator=laeq_db]")
    page.route("**/summary?*", lambda route: held.append((route, route.fetch())), times=1)
    click(page, "Later")
    eventually(lambda: page.evaluate("1") and held)
    click(page, "Later")
    expect(figure).to_contain_text("70.0")
    held[0][0].fulfill(response=held[0][1])
    assert held[0][1].json()["laeq_db"] == 50
    assert rows(page, "#history")[0][-1] == "70.0"
    expect(figure).to_contain_text("70.0")

    page.route("**/summary?*", lambda route: route.abort(), times=1)
    click(page, "Earlier")
    expect(page.locator("#figures").get_by_role("alert")).to_contain_text("The server cannot be reached")
    expect(figure).to_be_hidden()
    click(page, "Try again")
    expect(figure).to_contain_text("50.0")


@pytest.mark.parametrize("query", ["start=x&end=y&at=z&week=no", "last=1e99", "start=0001-01-01&end=9999-01-01"])
def test_a_damaged_address_still_gives_a_page(page, hour, query):
    visit(page, hour, more=query)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_staff_exclude_a_period_and_lift_it(page, hour, make_user, sign_in, accessible):
    sign_in(make_user("add_exclusion", "change_exclusion", sites=[hour.site], is_staff=True))
    visit(page, hour, T0, T0 + 1200)
    figure, reason = page.locator("[data-indicator=laeq_db]"), "<b>A drill</b> & co"
    click(page, "Exclude this period…")
    dialog = page.get_by_role("dialog")
    dialog.get_by_label("Reason").fill(reason)
    dialog.get_by_label("From").fill("2025-03-10T11:30")
    click(page, "Exclude")
    expect(dialog.get_by_role("alert")).to_have_text("The end must be after the start.")
    accessible()
    dialog.get_by_label("From").fill("2025-03-10T11:10")
    click(page, "Exclude")
    expect(page.locator("#exclusions")).to_contain_text(reason)
    expect(figure).to_contain_text("50.0")
    expect(page.locator("#coverage")).to_contain_text("Excluded: 10 min")

    click(page, "Lift")
    expect(figure).to_contain_text("67.0")
    expect(page.locator("#exclusions")).to_be_empty()


def test_time_spoiled_by_weather_is_flagged(page, device):
    rng = np.random.default_rng(0)
    gusts_db = np.convolve(rng.normal(0, 3, 480), np.ones(4), "same")[:, None] + rng.normal(0, 2, (480, 29))
    device.send(T0, to_db(to_energy(13 + gusts_db - 12 * OCTAVES) + to_energy(30)))  # wind on the microphone
    spoiled_s = device.summary()["weather_s"]
    assert spoiled_s > 0
    visit(page, device, T0, T0 + 60)
    expect(page.locator("#weather-key")).to_be_visible()
    expect(page.locator("#coverage")).to_contain_text(f"Wind or rain spoiled {spoiled_s:.0f} s")
    assert sum(int(row[-2]) for row in rows(page, "#history", "Sources as a table")) == spoiled_s


def test_days_and_months_agree_with_the_servers_in_any_zone(page, device):
    visit(page, device)
    script = """async ([zone, times]) => {
        const { setZone } = await import('/static/clock.js')
        const { around } = await import('/static/history/periods.js')
        setZone(zone)
        return times.map((time) => ['day', 'month'].map((unit) => around(unit, time)))
    }"""
    times_s = (T0 + np.random.default_rng(0).integers(0, 366 * DAY, 600)).tolist()
    for zone in map(ZoneInfo, ("Europe/Paris", "America/Santiago", "Asia/Kathmandu", "Australia/Lord_Howe")):
        for time_s, (day, month) in zip(times_s, page.evaluate(script, [zone.key, times_s]), strict=True):
            assert tuple(day) == day_around(zone, time_s)
            assert month[0] <= time_s < month[1]
            assert steps(zone, month[0] - 1, month[1] + 1, "month")[1] == tuple(month)
