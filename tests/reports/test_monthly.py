"""An officer prints a month's report."""

import re

import numpy as np
import pytest
from django.contrib.gis.geos import Point
from hypothesis import given
from hypothesis import strategies as st
from playwright.sync_api import expect
from pytest import approx

from apps.reports.monthly.verdicts import judge
from apps.sensors.models import Site
from tests.reports.town import add_sensor, exclude, minute_of, moment, paris_s, settle, store_levels, store_minutes

START_S, DAY_S = paris_s(2025, 2, 1), 86_400
DAY_DB = np.r_[[50] * 7, [60] * 12, [55] * 4, 50]  # an Lden of 60
PERIOD_S = np.array([12, 4, 8]) * 3600 * 28


@pytest.fixture(scope="module")
def town(new_site):
    site = new_site("monthly", name="Portville", limit_lden_db=62, limit_lnight_db=48)
    steady = add_sensor(site, "steady", "Market <i>Square</i>")
    exclude(steady, START_S + 8 * 3600, START_S + 10 * 3600)
    store_levels(steady, START_S, np.tile(DAY_DB, 22), 3600)
    store_levels(add_sensor(site, "brief", "Quiet Lane", 300, 100), START_S, DAY_DB - 20, 3600)
    store_levels(add_sensor(site, "hidden", "A Garden", 100, 200, public=False), START_S, [70], 3600)
    moved = add_sensor(site, "moved", "Roaming", -200, 150)
    moved.place(moment(START_S + 10 * DAY_S), position=Point(-3.358, 47.748), calibration_db=2)
    store_minutes(moved, START_S + np.arange(0, 28 * DAY_S, 7 * 3600), minute_of(4), np.zeros(96))
    add_sensor(site, "gone", "Retired", state="retired")
    settle(site)
    return site


@pytest.fixture
def ask(http, town):
    return lambda headers=None, **query: http.get("/api/v1/sites/monthly/report", params=query, headers=headers)


def verdicts(place):
    return [level["verdict"] for level in place["levels"].values()]


def test_levels_are_judged_against_the_limits_with_their_coverage(ask):
    report = ask(sensor="monthly-steady").json()
    (place,) = report["places"]
    assert report["month"] == "2025-02"
    assert [level["level_db"] for level in place["levels"].values()] == [60, 60, 55, 50]
    assert verdicts(place) == ["within", None, None, "above"]
    assert place["levels"]["lden_db"]["coverage"] == approx((22 * 12 - 2) / (28 * 12))
    assert place["excluded_s"] == 7200
    assert report["daily"]["lden_db"] == [60] * 22 + [None] * 6
    assert report["hourly"]["weekends_db"] == DAY_DB.tolist()


def test_a_quiet_day_is_not_a_compliant_month(ask):
    (place,) = ask(sensor="monthly-brief").json()["places"]
    assert (place["levels"]["lden_db"]["level_db"], verdicts(place)) == (40, ["unknown", None, None, "unknown"])


def summary_of(levels_db, shares):
    summary = dict(zip(("lday_db", "levening_db", "lnight_db", "lden_db"), levels_db, strict=True))
    return summary | dict(
        zip(("day_covered_s", "evening_covered_s", "night_covered_s"), PERIOD_S * shares, strict=True)
    )


@given(st.lists(st.floats(0, 1), min_size=3, max_size=3), st.floats(20, 100))
def test_no_level_is_within_a_limit_unless_each_of_its_periods_is_covered(shares, level_db):
    judged = judge(Site(), summary_of([level_db] * 3 + [level_db + 6.4], shares), PERIOD_S)
    assert judged["lden_db"]["verdict"] != "within" or min(shares) >= 0.75
    assert judged["lnight_db"]["verdict"] != "within" or shares[2] >= 0.75


@pytest.mark.parametrize(("lnight_db", "verdict"), [(54.9, "unknown"), (55.2, "above")])
def test_a_few_nights_are_above_only_if_silence_could_not_make_up_for_them(lnight_db, verdict):
    judged = judge(Site(), summary_of([None, None, lnight_db, None], [0, 0, 0.1]), PERIOD_S)
    assert (judged["lnight_db"]["limit_db"], judged["lnight_db"]["verdict"]) == (45, verdict)


def test_a_site_has_a_row_for_each_place_and_keeps_its_secrets(ask, http, as_admin):
    report, inside = ask().json(), ask(as_admin).json()
    assert sorted(place["sensor"][8:] for place in report["places"]) == ["brief", "moved", "moved", "steady"]
    roaming = sorted(
        (p["start"], p["lon"], p["placements"][0]["calibration_db"]) for p in report["places"] if "moved" in p["sensor"]
    )
    assert roaming[1] == ("2025-02-10T23:00:00Z", -3.358, 2)
    assert [each["reason"] for each in report["exclusions"] + inside["exclusions"]] == [None, "A road drill"]
    assert (len(inside["places"]), report["daily"]["sensors"]) == (5, 3)
    text = http.get("/sites/monthly/report/").text
    assert "Garden" not in text and "drill" not in text
    assert ask(sensor="monthly-hidden").status_code == 400
    assert http.get("/sites/monthly/report/?sensor=monthly-hidden").status_code == 302


def test_empty_and_private_sites_and_bad_months(http, town, make_site):
    empty, private = make_site(), make_site(public=False)
    assert "Nothing was measured" in http.get(f"/sites/{empty.slug}/report/").text
    assert "Nothing was measured" in http.get("/sites/monthly/report/?month=2031-01").text
    assert http.get("/sites/monthly/report/?month=2025-13").status_code == 400
    for name in ("report", "compare", "export"):
        assert http.get(f"/sites/{empty.slug}/{name}/").status_code == 200
        assert http.get(f"/sites/{private.slug}/{name}/").status_code == 302
        assert http.get(f"/api/v1/sites/{private.slug}/{name}").status_code == 404


def test_without_limits_the_guideline_is_only_indicative(http, make_site):
    sensor = add_sensor(site := make_site(), "one")
    store_levels(sensor, START_S + 7200, [90], 3600)
    settle(site)
    text = http.get(f"/sites/{site.slug}/report/?sensor={sensor.slug}").text
    assert "only indicative" in text and "Above the guideline" in text and "Above the limit" not in text


def sheets(page):
    """The width and height of each printed page, in mm."""
    boxes = re.findall(rb"/MediaBox \[0 0 ([\d.]+) ([\d.]+)\]", page.pdf(prefer_css_page_size=True))
    return [tuple(round(float(points) * 25.4 / 72) for points in box) for box in boxes]


def test_an_officer_prints_the_site_and_then_a_sensor(page, accessible, http, town):
    page.goto("/sites/monthly/report/")
    expect(page.get_by_role("heading", level=1)).to_have_text("Portville, February 2025")
    expect(page.locator(".report-marker")).to_have_count(4)
    levels = page.get_by_role("region", name="Levels, loudest place first")
    expect(levels.get_by_role("row", name="Market")).to_contain_text(
        re.compile("60.0 Within the limit.*50.0 Above", re.S)
    )
    expect(levels.get_by_role("row", name="Quiet Lane")).to_contain_text("(40.0) Too little data")
    expect(page.get_by_text(re.compile(r"Model version: \w"))).to_be_visible()
    accessible()
    assert sheets(page) == [(210, 297)] * 2

    levels.get_by_role("link", name="Market <i>Square</i>").click()
    expect(page.locator(".figures > div").first).to_contain_text(
        re.compile("60.0.*Limit 62 dB.*Within the limit", re.S)
    )
    expect(page.get_by_role("img", name="Lden and Lnight of each day").locator("circle")).to_have_count(44)
    accessible()
    page.evaluate("() => { window.print = () => document.body.dataset.printed = true }")
    page.get_by_role("button", name="Print").click()
    expect(page.locator("body")).to_have_attribute("data-printed", "true")
    assert sheets(page) == [(210, 297)] * 2
    page.emulate_media(media="print")
    page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins
    assert page.evaluate("document.documentElement.scrollWidth") <= 688
