"""Mistakes that other noise software has made, each as a file and its right answer."""

import json

import pytest
from click.testing import CliRunner

from tests.files.layouts import table
from tierce.cli import main


@pytest.fixture
def analyze(tmp_path):
    def analyze(header, rows, *options):
        (path := tmp_path / "log.csv").write_text(header + "\n" + table(rows))
        result = CliRunner().invoke(main, ["analyze", str(path), "--json", "--levels-only", *options])
        assert result.exit_code == 0, result.output
        return json.loads(result.stdout)

    return analyze


def day(level_at):
    return [[f"2025-03-13 {hour:02}:00", level_at(hour)] for hour in range(24)]


def test_equal_times_at_40_and_60_db_average_by_energy(analyze):
    assert analyze("time_s,LAeq", [[0, 40], [1, 60]])["laeq_db"] == 57.03


def test_frames_weigh_by_their_own_durations(analyze):
    rows = [["2025-03-13", "10:09:48", "10:10:00", 80], ["2025-03-13", "10:10:00", "10:15:00", 50]]
    assert analyze("Date,Start,Stop,LAeq", rows)["laeq_db"] == 65.96


def test_lden_takes_each_periods_own_level(analyze):
    assert (
        analyze("Time,LAeq", day(lambda hour: 60 if 7 <= hour < 19 else 55 if 19 <= hour < 23 else 50))["lden_db"] == 60
    )


@pytest.mark.parametrize(("periods", "lden_db"), [("7,19,23", 66.40), ("6,20,22", 66.21)])
def test_lden_takes_the_countrys_hours(analyze, periods, lden_db):
    assert analyze("Time,LAeq", day(lambda hour: 60), "--periods", periods)["lden_db"] == lden_db


def test_a_day_with_no_night_has_no_lden(analyze):
    summary = analyze("Time,LAeq", day(lambda hour: 60 if 7 <= hour < 23 else ""))
    assert (summary["lday_db"], summary["lnight_db"], summary["lden_db"]) == (60, None, None)


@pytest.mark.parametrize("period_s", [0.125, 1, 300])
def test_an_unweighted_band_is_weighted_at_any_period(analyze, period_s):
    assert analyze("time_s,100", [[n * period_s, 70] for n in range(16)])["laeq_db"] == 50.9


@pytest.mark.parametrize(("header", "options"), [("time_s,LAeq 100 Hz", ()), ("time_s,100", ("--weighting", "A"))])
def test_a_weighted_band_is_not_weighted_twice(analyze, header, options):
    assert analyze(header, [[0, 50], [1, 50]], *options)["laeq_db"] == 50


@pytest.mark.parametrize("placeholder", [0, 532.48])
def test_placeholders_make_no_level(analyze, placeholder):
    summary = analyze("time_s,LAeq", [[0, 20], [1, placeholder], [2, 20]])
    assert (summary["frames"], summary["laeq_db"], summary["read_as"]["left_out"]) == (2, 20, {"rows with no level": 1})


def test_la10_is_the_level_exceeded_a_tenth_of_the_time(analyze):
    assert 49 <= analyze("time_s,LAeq", enumerate(range(41, 51)))["la10_db"] <= 50


def test_both_passings_of_the_autumn_hour_count(analyze):
    rows = [[f"2025-10-26 0{hour}:30", level] for hour, level in ((1, 40), (2, 40), (2, 60), (3, 60))]
    summary = analyze("Time,LAeq", rows, "--timezone", "Europe/Paris")
    assert (summary["covered_s"], summary["coverage"], summary["lnight_db"]) == (4 * 3600, 1, 57.03)
