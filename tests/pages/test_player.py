"""The player, judged by what it hands to the browser's audio graph."""

import re

import numpy as np
import pytest
from playwright.sync_api import expect

from tests.pages.hearing import overhear
from tests.product import eventually
from tests.sensors import T0, just_now, street

expect.set_options(timeout=20_000)


@pytest.fixture
def heard(page):
    return overhear(page)


def click(page, name):
    page.locator("#player").get_by_role("button", name=name, exact=isinstance(name, str)).first.click()


def test_listen_plays_with_a_spectrogram_and_says_that_it_is_synthesized(page, device, heard):
    device.send(just_now(20), street(20))
    device.settle()
    page.goto(device.sensor.page_path)
    click(page, "Listen")
    assert heard(1)[0]["length"] == 10
    assert -45 < heard(1)[0]["db"] < -10
    expect(page.locator("#scene-labels")).to_contain_text("Voices")
    expect(page.locator("#player")).to_contain_text("synthesized")
    eventually(lambda: page.locator(".playhead").evaluate("head => parseFloat(head.style.left) > 3"))
    click(page, "Solo birds")
    assert heard(2)[1]["db"] is None or heard(2)[1]["db"] < heard(1)[0]["db"] - 3
    click(page, "Stop")
    expect(page.locator("#player")).to_have_attribute("data-state", "idle")


def test_a_and_b_keep_their_true_difference(page, make_device, heard):
    loud = make_device()
    quiet = make_device(loud.site, position=(-3.361, 47.75))
    for device, gain_db in ((loud, 0), (quiet, -12)):
        device.send(T0, street(20) + gain_db)
        device.settle()
    page.goto(f"{quiet.site.map_path}?sensor={quiet.slug}&table=1")
    click(page, "Listen")
    page.get_by_text("Another time, or a comparison").click()
    click(page, "Mute voices")  # which must not change the scale that A is kept on
    heard(2)
    page.wait_for_timeout(200)
    click(page, "Keep as A")
    page.locator(f"[data-sensor={loud.slug}]").click()
    click(page, "Listen")
    expect(page.locator("#difference")).to_contain_text("12.0 dB louder")
    click(page, re.compile("^A: "))
    heard(4)
    click(page, re.compile("^B: "))
    a, b = heard(5)[3:]
    assert b["db"] - a["db"] == pytest.approx(12, abs=0.5)


def test_live_pieces_overlap_with_no_gap(page, device, heard):
    device.send(just_now(40), street(40))
    device.settle()
    page.goto(device.sensor.page_path)
    click(page, "Live")
    first, second = heard(2)[:2]
    assert second["when"] - first["when"] == pytest.approx(5, abs=1e-6)
    assert second["when"] + 0.1 < first["when"] - first["offset"] + first["length"]


def test_live_comes_back_after_a_bang(page, device, heard):
    levels_db, start_s = np.full((320, 29), 45.0), just_now(40) // 5 * 5
    levels_db[17 * 8 : 18 * 8] += 40  # in the first piece that plays
    for first_s in (0, 10, 20, 30):
        device.send(start_s + first_s, levels_db[first_s * 8 :][:80])
        device.settle()
    page.goto(device.sensor.page_path)
    click(page, "Live")
    first, second, third = (piece["db"] for piece in heard(3)[:3])
    assert second < third < first + 10
    assert third > -40


def test_a_past_moment_is_in_the_sites_time_and_shows_its_gap(page, make_device, heard):
    device = make_device(timezone="Europe/Paris")
    device.send(T0, street(20))
    device.settle()
    page.goto(device.sensor.page_path)
    page.get_by_text("Another time, or a comparison").click()
    page.locator("#moment input").fill("2025-03-10T11:00:05")
    page.locator("#moment button").click()
    expect(page.locator("#player-status")).to_have_text("Playing 10 Mar 2025, 11:00:05, with a gap in the data")
    expect(page.locator("#spectrogram")).to_contain_text("No data")
    page.locator("#typical button").click()
    assert heard(2)[1]["length"] == 20
    page.locator("#event-list button").first.click()
    assert heard(3)[2]["length"] >= 4


def test_a_sensor_with_too_little_data_says_so(page, device):
    device.send(T0, np.full((10, 2), 50), 1, bands_hz=[500, 1000])
    page.goto(device.sensor.page_path)
    click(page, "Live")
    expect(page.locator("#player-status")).to_contain_text("The sensor is silent")
    device.send(just_now(40), np.full((40, 2), 50), 1, bands_hz=[500, 1000])
    expect(page.locator("#state")).to_have_text("Live")
    for button in ("Listen", "Live"):
        click(page, button)
        expect(page.locator("#player-status")).to_contain_text("too few bands")
