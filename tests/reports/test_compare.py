"""An officer compares the weeks before and after a street was closed."""

import re

import numpy as np
import pytest
from django.contrib.gis.geos import Point
from playwright.sync_api import expect
from pytest import approx

from tests.reports.town import add_sensor, minute_of, moment, paris_s, settle, store_levels, store_minutes

# The clocks go forward on 30 March, in the week after.
FIRST_S, CLOSED_S, END_S = paris_s(2025, 3, 19), paris_s(2025, 3, 26), paris_s(2025, 4, 2)
NAME = "Rue <b>du Port</b>"


@pytest.fixture(scope="module")
def town(new_site):
    """The town grows 2 dB louder. The closed street gets 4 dB quieter than that, and its neighbour 3 dB louder."""
    site, random = new_site("closure", name="Portville"), np.random.default_rng(3)
    hours_s = np.arange(FIRST_S, END_S, 3600)
    after, local = hours_s >= CLOSED_S, [moment(time_s).astimezone(site.zone) for time_s in hours_s]
    shared_db = np.array([5 * (7 <= t.hour < 20) - 3 * (t.weekday() >= 5) + t.day % 3 for t in local]) + 2 * after

    def gains_db(change_db=0):
        return shared_db + change_db * after + random.normal(0, 0.7, len(hours_s))

    for slug, name, east_m, change_db in (("closed", NAME, 0, -4), ("quay", "Quay", 700, 0)):
        store_minutes(add_sensor(site, slug, name, east_m), hours_s, minute_of(4), gains_db(change_db))
    for slug, name, east_m, change_db, fields in (
        ("next", "Next Street", 90, 3, {}),
        ("hill", "Hill Road", -900, 0, {}),
        ("hidden", "A Garden", 500, 0, {"public": False}),
        ("moved", "Roaming", 1200, 0, {}),
    ):
        sensor = add_sensor(site, slug, name, east_m, **fields)
        store_levels(sensor, hours_s, 55 + gains_db(change_db), 20)
    sensor.place(moment(CLOSED_S + 86_400), position=Point(-3.3, 47.7))
    settle(site)
    return site


@pytest.fixture
def ask(http, town):
    def ask(headers=None, **query):
        query = {"sensor": "closure-closed", "date": "2025-03-26", **query}
        return http.get("/api/v1/sites/closure/compare", params=query, headers=headers)

    return ask


def controls_of(answer):
    return {control["sensor"].removeprefix("closure-"): control["left_out"] for control in answer["controls"]}


def test_the_closure_is_told_from_what_changed_everywhere(ask):
    answer = ask().json()
    level = answer["changes"]["laeq_db"]
    assert controls_of(answer) == {"quay": None, "hill": None}
    assert level["low"] < -4 < level["high"] < -3.3
    assert (level["at_sensor"], level["at_controls"]) == approx((-2, 2), abs=0.5)
    assert (level["hours"], level["days"]) == ([167, 167], [7, 7])  # one Sunday has no 02:00
    assert [part["change"] for part in answer["by_period"].values()] == approx([-4] * 3, abs=0.7)
    assert answer["changes"]["pleasantness"]["direction"] == "up"
    assert answer["changes"]["presence_traffic"]["change"] == approx(0, abs=0.02)
    assert answer["warnings"] == []


def test_only_the_hours_that_were_asked_for_count(ask):
    level = ask(period="night", days="weekdays").json()["changes"]["laeq_db"]
    assert level["hours"] == [40, 40]
    assert level["change"] == approx(-4, abs=0.6)


def test_no_controls_and_near_controls_are_warned_of(ask):
    alone, near = ask(controls="none").json(), ask(control="closure-next").json()
    assert (alone["warnings"], alone["changes"]["laeq_db"]["change"]) == (["no_controls"], approx(-2, abs=0.5))
    assert (near["warnings"], near["changes"]["laeq_db"]["change"]) == (["near_control"], approx(-7, abs=0.5))
    assert near["changes"]["pleasantness"] is None  # that control tells no sources apart


def test_a_sensor_that_moved_is_neither_compared_nor_a_control(ask):
    assert ask(sensor="closure-moved").json()["reason"] == "moved"
    assert ask(control="closure-moved").json()["reason"] == "no_usable_control"
    assert controls_of(ask(control="closure-moved,closure-hill").json()) == {"hill": None, "moved": "moved"}


@pytest.mark.parametrize(
    ("query", "reason"),
    [
        ({"date": "2025-03-01"}, "no_data_before"),
        ({"date": "2025-04-02"}, "no_data_after"),
        ({"skip_days": 30}, "no_data_after"),
        ({"date": "2025-04-01"}, "few_days"),
        ({"days": "weekends"}, "few_days"),
    ],
)
def test_too_little_data_gives_a_reason_and_no_figure(ask, query, reason):
    answer = ask(**query).json()
    assert (answer["reason"], answer["changes"]) == (reason, None)


def test_a_few_days_are_matched_as_working_days_and_say_so(ask):
    answer = ask(skip_days=5).json()
    assert (answer["same_weekdays"], answer["warnings"]) == (False, ["few_days"])
    assert answer["changes"]["laeq_db"]["change"] == approx(-4, abs=0.7)


def test_a_private_sensor_is_a_control_only_for_insiders(ask, http, as_admin):
    assert "hidden" in controls_of(ask(as_admin).json())
    assert ask(control="closure-hidden").text == ask(control="closure-nobody").text.replace("nobody", "hidden")
    assert ask(sensor="closure-hidden").status_code == 400
    assert "Garden" not in http.get("/sites/closure/compare/?sensor=closure-closed&date=2025-03-26").text


@pytest.mark.parametrize(
    "query",
    [
        {"date": "26/03/2025"},
        {"date": "0001-01-01"},
        {"date": "9999-12-31"},
        {"weeks_after": 14},
        {"period": "noon"},
        {"control": "closure-closed"},
        {"control": "a\0b"},
    ],
)
def test_a_bad_question_names_its_fault(ask, query):
    response = ask(**query)
    assert response.status_code == 400
    assert f"`{next(iter(query))}`" in response.json()["detail"]


def test_an_officer_compares_in_a_few_clicks_and_sends_the_link(page, accessible, http, town):
    page.goto("/sites/closure/compare/")
    accessible()
    page.get_by_role("combobox", name="Sensor").select_option(label=NAME)
    page.get_by_label("First day of the change").fill("2025-03-26")
    page.get_by_role("button", name="Compare").click()
    expect(page.locator(".headline")).to_contain_text(re.compile(rf"{NAME} became (3\.[7-9]|4\.[0-3]) dB quieter"))
    expect(page.get_by_text("The place sounds more pleasant.")).to_be_visible()
    expect(page.get_by_text("With 95 % confidence")).to_be_visible()
    expect(page.locator(".plot g.first circle")).to_have_count(14)
    accessible()

    page.get_by_label("Night").check()
    page.get_by_label("My choice").check()
    page.get_by_role("checkbox", name="Quay").uncheck()
    page.get_by_role("button", name="Compare").click()
    expect(page.locator("#controls tbody th")).to_have_text(["Hill Road"])
    seen = page.locator("#answer").inner_text()
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.get_by_role("button", name="Copy link").click()
    expect(page.get_by_role("button", name="Copied")).to_be_visible()
    page.goto(page.evaluate("navigator.clipboard.readText()"))
    assert page.locator("#answer").inner_text() == seen
    expect(page.get_by_label("Night")).to_be_checked()

    page.get_by_label("First day of the change").fill("2025-04-01")
    page.get_by_role("button", name="Compare").click()
    expect(page.get_by_text("Too few days have data")).to_be_visible()
