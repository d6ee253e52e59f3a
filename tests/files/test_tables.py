import json
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.ingest.files.options import Options
from apps.ingest.files.reader import read
from ml.errors import InputError
from tests.product import run
from tests.sensors import T0, street, write_frames

CLEAN = "time,31.5,1000\n2025-03-13T10:00:00Z,50.5,60\n2025-03-13T10:00:01Z,51.5,61\n2025-03-13T10:00:02Z,52.5,62\n"
START_S = T0 + 3 * 86_400


@pytest.fixture(scope="module")
def load(tmp_path_factory):
    def load(text, encoding="utf-8", **options):
        (path := tmp_path_factory.mktemp("files") / "frames.csv").write_bytes(text.encode(encoding))
        return read(path, Options(**options)).frames

    return load


def column(stamps):
    return "time,1000\n" + "".join(f"{stamp},50\n" for stamp in stamps)


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (CLEAN, "utf-8-sig"),
        (CLEAN.replace(",", "\t").replace("\n", "\r\n"), "utf-16"),
        (CLEAN.replace(",", ";").replace(".", ","), "utf-8"),
        (CLEAN.replace(",", " , "), "utf-8"),
        (CLEAN.replace("\n", ",\n"), "utf-8"),
        (CLEAN.replace("\n", "\n\n,,\n"), "utf-8"),
        ("Relevé du marché, été\n\n" + CLEAN + "End of log\n", "cp1252"),
        (CLEAN.replace("time,31.5,1000", '"TIME","31.5 Hz","1 kHz"'), "utf-8"),
        (CLEAN.replace("1000", '"1,000"'), "utf-8"),
        (CLEAN.replace("2025-03-13T10", "13/03/2025 10"), "utf-8"),
        (CLEAN.replace("2025-03-13T", "3/13/25 ").replace("Z", " AM"), "utf-8"),
        (CLEAN.replace("2025-03-13T", "13 Mar 2025 "), "utf-8"),
        (CLEAN.replace("T10", " 11").replace("Z", "+0100"), "utf-8"),
        ("\n".join([CLEAN.splitlines()[0], *CLEAN.splitlines()[:0:-1]]), "utf-8"),
    ],
)
def test_a_file_as_people_save_it_reads_as_the_clean_one(load, text, encoding):
    frames = load(text, encoding)
    assert (frames.bands_hz, frames.levels_db.tolist()) == ((31.5, 1000), [[50.5, 60], [51.5, 61], [52.5, 62]])
    assert ((frames.start_us / 1e6 - START_S).tolist(), set(frames.duration_us)) == ([0, 1, 2], {10**6})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "No header"),
        ("time,1000\n", "no frames"),
        ("time_s,1000\n0,50\n", "period cannot be told"),
        (CLEAN.replace("1000", "1100"), "1100 Hz"),
        (CLEAN.replace("1000", "about 1000"), "may be a band"),
        (CLEAN.replace("51.5", "loud"), "Line 3 has 'loud'"),
        (CLEAN.replace("51.5", "515"), "Line 3 .* 31.5 Hz"),
        (CLEAN.replace("51.5", "51,5"), "Line 3 has more cells"),
        (CLEAN.replace("51.5,", ""), "Line 3 has fewer cells"),
        (CLEAN.replace("10:00:01Z", "10:00:01"), "line 3 has no zone"),
        (CLEAN.replace("13T10:00:01", "32T10:00:01"), "line 3 is not a date"),
        (CLEAN.replace("2025-03-13T10:00:01Z", ""), "Line 3 has levels but no time"),
        (CLEAN.replace("2025-03-13", "04/03/2025"), "--date-order"),
    ],
)
def test_bad_or_ambiguous_input_says_why(load, text, cause):
    with pytest.raises(InputError, match=cause):
        load(text)


@pytest.mark.parametrize("placeholder", ["0", "532.48", ""])
def test_a_whole_column_or_row_of_a_placeholder_is_no_value(load, placeholder):
    rows = ["time_s,500,630,800,1000", "0,_,50,0.0,50", "1,_,_,_,_", "2,_,50,50,50"]
    frames = load("\n".join(rows).replace(",_", f",{placeholder}"))
    assert (frames.bands_hz, frames.levels_db.tolist()) == ((630, 800, 1000), [[50, 0, 50], [50, 50, 50]])
    assert frames.duration_us.tolist() == [10**6] * 2


def test_a_local_log_keeps_both_passings_of_the_autumn_hour(load):
    times = ["01:30", "02:00", "02:30", "02:00", "02:30", "03:00"]
    frames = load(column(f"2025-10-26 {time}" for time in times), zone=ZoneInfo("Europe/Paris"))
    assert np.diff(frames.start_us).tolist() == [1800 * 10**6] * 5


@given(st.lists(st.integers(-20, 20), min_size=40, max_size=200))
def test_steps_near_the_period_are_that_period(load, jitter_ms):
    frames = load(column(f"{index / 8 + ms / 1000:.3f}" for index, ms in enumerate(jitter_ms)))
    assert set(frames.duration_us) == set(np.diff(frames.start_us)) == {125_000}


def test_gaps_a_change_of_rate_and_lost_fractions_keep_each_frames_duration(load):
    assert load(column([0, 1, 2, 60, 61])).duration_us.sum() == 5 * 10**6
    assert load(column([*range(20), *range(20, 620, 60)])).duration_us.sum() == 620 * 10**6
    assert load(column(np.arange(3, 40) // 8)).start_us.tolist() == list(range(375_000, 5_000_000, 125_000))


def test_analyze_prints_a_summary_for_each_file_and_goes_on_after_a_bad_one(tmp_path):
    good, bad = write_frames(tmp_path / "good.csv", street(10)), tmp_path / "bad.csv"
    bad.write_text("nothing")
    done = run("analyze", good, bad, good, "--json", "--timeline", succeeds=False)
    first, second = map(json.loads, done.stdout.splitlines())
    assert "bad.csv" in done.stderr
    assert first == second
    assert np.mean(first["timeline"]["voices"]) == pytest.approx(first["presence"]["voices"], abs=0.001)
    assert (len(first["timeline"]["birds"]), first["lday_db"], first["lden_db"]) == (10, None, None)
    assert "Pleasantness" in run("analyze", good).stdout


def test_analyze_takes_the_time_of_day_from_the_stamps_or_the_zone(tmp_path):
    (path := tmp_path / "a.csv").write_text(column(f"2025-03-10T20:00:0{second}+09:00" for second in range(3)))
    written, paris = (
        json.loads(run("analyze", path, "--json", "--levels-only", *zone).stdout)
        for zone in ((), ("--timezone", "Europe/Paris"))
    )
    assert (written["levening_db"], written["lday_db"], paris["lday_db"]) == (50, None, 50)
    assert (written["presence"]["traffic"], written["model"]) == (None, None)
