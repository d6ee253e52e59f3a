"""Before and after, on made-up towns whose true change is known."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ml.comparison import controls
from ml.comparison.change import Lack, compare
from ml.comparison.simulation import Town

WEEKS = Town(days=(14, 14)).calendar()
AFTER, HOUR, WEEKDAY = WEEKS.after, WEEKS.hour, (WEEKS.day - 1) % 7
USUAL = 55 + 8 * ((HOUR >= 7) & (HOUR < 20)) - 5 * (WEEKDAY >= 5) + 6.0 * (WEEKDAY == 1)


def level(values, others=None, calendar=WEEKS):
    return compare(calendar, values, others or {}, by_energy=True)


def without(values, lost):
    return np.where(lost, np.nan, values)


def test_levels_are_averaged_by_energy():
    change = level(np.where(AFTER, 50, np.where(HOUR < 12, 40, 60.0)))
    assert (change.before, change.after) == pytest.approx((57.03, 50), abs=0.01)


@pytest.mark.parametrize("lost", [AFTER & (HOUR < 7), ~AFTER & (WEEKDAY >= 5), WEEKS.day == WEEKS.day[WEEKDAY == 1][0]])
def test_missing_nights_weekends_or_a_market_day_are_not_a_change(lost):
    assert level(without(USUAL, lost)).net == pytest.approx(0, abs=1e-9)


def test_a_loud_day_across_the_town_cancels_even_if_the_control_missed_it():
    festival = WEEKS.day == WEEKS.day[-30]
    town = USUAL + 10 * festival + 2 * AFTER
    change = level(town - 3 * AFTER, {"awake": town - 7, "asleep": without(town + 4, festival)})
    assert change.net == pytest.approx(-3, abs=1e-9)
    assert change.margin < 0.01


def test_shares_change_by_their_plain_means():
    heard = np.where(HOUR < 12, 0.2, 0.6) - 0.1 * AFTER
    change = compare(WEEKS, heard, {"other": 0.5 + 0.05 * AFTER}, by_energy=False)
    assert (change.before, change.own, change.net) == pytest.approx((0.4, -0.1, -0.15))


def test_too_little_data_is_named():
    assert level(without(USUAL, AFTER)) is Lack.DAYS
    assert level(without(USUAL, AFTER & (WEEKS.day < WEEKS.day[-1]))) is Lack.DAYS
    assert level(without(USUAL, AFTER & (HOUR > 5))) is Lack.HOURS
    assert level(USUAL, {"dead": without(USUAL, AFTER)}) is Lack.CONTROLS
    assert list(level(USUAL, {"dead": without(USUAL, AFTER), "alive": USUAL}).controls) == ["alive"]


def test_controls_are_ranked_by_the_weeks_before_alone():
    noise = np.random.default_rng(1).normal(size=len(USUAL))
    candidates = {
        "flat": np.full(len(USUAL), 60.0),
        "twin, then wild": USUAL - 9 + 20 * noise * AFTER,
        "alike": USUAL + noise,
        "dead": without(USUAL, AFTER),
    }
    assert controls.rank(WEEKS, USUAL, candidates) == ["twin, then wild", "alike", "flat"]


@given(st.integers(0, 999), st.floats(-20, 20), st.floats(-6, 6))
def test_calibration_and_a_town_wide_step_move_neither_the_change_nor_its_interval(seed, gain_db, step_db):
    own, other = Town(days=(14, 14), controls=1, gaps=0.1).levels_db(np.random.default_rng(seed))
    plain = level(own, {"other": other})
    moved = level(own + gain_db + step_db * AFTER, {"other": other + step_db * AFTER})
    assert (moved.net, moved.margin) == pytest.approx((plain.net, plain.margin), abs=1e-6)


@pytest.mark.parametrize("changed", [{}, {"effect_db": 0}, {"gaps": 0.25}, {"loud_hours": 0.01}, {"days": (7, 7)}])
def test_the_planted_effect_is_recovered_and_intervals_hold_it_as_often_as_they_say(changed):
    covered, error_db, margin_db = replace(Town(days=(14, 14)), **changed).trial(runs=300, seed=5)
    assert 0.915 <= covered <= 0.985  # 95 %, give or take three standard errors
    assert abs(error_db) < 0.2
    assert margin_db < 2.6  # so that the planted 3 dB is clear
