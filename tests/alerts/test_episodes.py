"""Schedules and episodes, with no server."""

from datetime import datetime, time
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.alerts.schedules import Schedule
from ml.health.episodes import Course, Trigger

PARIS = ZoneInfo("Europe/Paris")
DOSES = st.lists(st.sampled_from([0, 0, 5, 29, 30, 45, 60, 60]), max_size=120)


def hours(schedule, day, days=3):
    start_s = int(datetime.fromisoformat(day).replace(tzinfo=schedule.zone).timestamp())
    return sum(map(schedule.holds, range(start_s, start_s + days * 86_400, 60))) / 60


@pytest.mark.parametrize(("saturday", "expected"), [("2027-01-09", 9), ("2027-03-27", 8), ("2027-10-30", 10)])
def test_a_night_runs_past_midnight_and_through_both_clock_changes(saturday, expected):
    assert hours(Schedule(PARIS, [5], time(22), time(7)), saturday) == expected


@pytest.mark.parametrize(("saturday", "expected"), [("2027-01-09", 24), ("2027-03-27", 23), ("2027-10-30", 25)])
def test_a_sunday_is_the_whole_local_day(saturday, expected):
    assert hours(Schedule(PARIS, [6]), saturday) == expected


def test_a_night_belongs_to_the_day_on_which_it_starts():
    schedule = Schedule(ZoneInfo("Asia/Kathmandu"), [6], time(22), time(7))
    at = {
        text: schedule.holds(int(datetime.fromisoformat(f"2027-01-{text}+05:45").timestamp()))
        for text in ("10T03:00", "10T21:59", "10T22:00", "11T06:59", "11T07:00", "11T22:00")
    }
    assert [text for text, holds in at.items() if holds] == ["10T22:00", "11T06:59"]


def follow(doses, trigger):
    return Course(0).follow(np.array(doses, float), trigger)


def test_an_episode_begins_once_there_is_enough_and_outlasts_its_pauses():
    assert follow([0, 60, 60, 0, 60, 0, 0, 60, 0, 0, 0, 0], Trigger.in_all(3, calm=3)) == [(60, None), (60, 480)]


def test_a_level_that_hovers_at_the_limit_is_one_episode():
    doses = np.random.default_rng(0).integers(15, 50, 600)
    assert len(follow(doses, Trigger.in_all(5, calm=10))) == 1


@given(DOSES, st.integers(0, 120), st.sampled_from([0.25, 1, 2.5, 10]), st.integers(1, 10))
def test_episodes_do_not_depend_on_when_the_rounds_fall(doses, cut, minutes, calm):
    trigger, course = Trigger.in_all(minutes, calm), Course(0)
    changes = course.follow(np.array(doses[:cut]), trigger) + course.follow(np.array(doses[cut:]), trigger)
    assert changes == follow(doses, trigger)
    assert [end_s is None for _, end_s in changes] == [index % 2 == 0 for index in range(len(changes))]
    assert all(later[0] >= ended[1] + 60 * calm for ended, later in zip(changes[1::2], changes[2::2], strict=False))
    assert not changes or sum(doses) >= 60 * minutes
