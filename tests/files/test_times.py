from datetime import UTC, datetime, timedelta
from itertools import pairwise
from zoneinfo import ZoneInfo

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from apps.ingest.files import table as tables
from apps.ingest.files.options import parse_zone
from apps.ingest.files.remarks import OpenQuestionError
from ml.errors import InputError
from tests.files.layouts import TIMES, table

PARIS = ZoneInfo("Europe/Paris")


def log(header, rows):
    return table([[header, "LAeq"], *([row, 50] for row in rows)], ";")


def seconds(values_us):
    return (values_us / 1e6).tolist()


def epoch(time):
    return time.replace(tzinfo=UTC).timestamp()


@pytest.mark.parametrize(
    ("header", "write"),
    [
        ("Horodatage", "{:%d/%m/%Y %T}".format),
        ("", "{:%b %d, %Y %I:%M:%S %p}".format),
        ("When", "{:%a %d %B %Y %T}".format),
        ("When", "{:%d-%b-%y %T}".format),
        ("When", "{:%Y%m%dT%H%M%S}Z".format),
        ("When", "{:%F_%H-%M-%S}".format),
        ("When", "{:%d.%m.%Y %H.%M.%S}".format),
        ("When", "{:%F %T}:000".format),
        ("When", "{:%F %T},0 UTC".format),
        ("Datum;Uhrzeit", "{0:%d.%m.%y};{0:%T}".format),
        ("Hour;Day", "{0:%T};{0:%m/%d/%Y}".format),
        ("Year;Month;Day;Hour;Minute;Second", lambda t: ";".join(map(str, t.timetuple()[:6]))),
        ("Date;Time", lambda t: f"{int(epoch(t) // 86_400) + 25_569};{t:%T}"),
        ("Date time", lambda t: f"{epoch(t) / 86_400 + 25_569:.9f}"),
        ("timestamp", epoch),
        ("epoch_ms", lambda t: int(epoch(t) * 1000)),
        ("time", lambda t: int(epoch(t)) * 10**9),
        ("Time (UTC+2)", lambda t: t + timedelta(hours=2)),
        ("End time", lambda t: t + timedelta(seconds=1)),
        ("Date;From;To", lambda t: f"{t:%F};{t:%T};{t + timedelta(seconds=1):%T}"),
        ("time;Elapsed time", lambda t: f"{t};00:00:0{(t - TIMES[0]).seconds + 1}"),
        ("time;Time of Lmax;Period", lambda t: f"{t};{TIMES[0]};Night"),
    ],
)
def test_times_as_people_write_them(read, header, write):
    frames = read(log(header, map(write, TIMES)), zone=ZoneInfo("UTC")).frames
    assert (seconds(frames.start_us), set(frames.duration_us)) == (list(map(epoch, TIMES)), {10**6})


@pytest.mark.parametrize(
    ("header", "rows"),
    [
        ("Start;Stop", ["2025-03-13 10:00:00;2025-03-13 10:00:12", "2025-03-13 10:00:12;2025-03-13 10:05:12"]),
        ("Start;Duration", ["2025-03-13 10:00:00;00:00:12", "2025-03-13 10:00:12;0:05:00"]),
        ("Start;Duration", ["2025-03-13 10:00:00;12", "2025-03-13 10:00:12;300"]),
        ("End;Duration (min)", ["2025-03-13 10:00:12;0,2", "2025-03-13 10:05:12;5"]),
        ("time_s;duration_s", ["1741860000;12", "1741860012;300"]),
    ],
)
def test_each_frame_keeps_its_own_duration(read, header, rows):
    frames = read(log(header, rows)).frames
    assert (seconds(frames.start_us - 1_741_860_000 * 10**6), seconds(frames.duration_us)) == ([0, 12], [12, 300])


def test_short_measurements_with_pauses_keep_their_times(read):
    frames = read(log("Start;Duration", [f"2025-03-13 10:{minute:02}:00;00:10:00" for minute in (0, 12, 24)])).frames
    assert (seconds(np.diff(frames.start_us)), set(seconds(frames.duration_us))) == ([720, 720], {600})


def test_a_last_row_too_short_for_the_clock_is_still_a_frame(read):
    frames = read(log("Start;Elapsed Time", [f"{t};00:00:0{int(t < TIMES[-1])}" for t in TIMES])).frames
    assert seconds(frames.duration_us[-2:]) == [1, 0.5]


def test_stamps_can_be_said_to_mark_the_end(read):
    assert read(log("time", TIMES), stamps="end").frames.start_us[1] / 1e6 == epoch(TIMES[0])


def test_times_of_day_with_no_date_count_from_their_start_and_keep_the_hour(read):
    recording = read(log("Time", [f"{t:%T}" for t in TIMES]))
    assert (recording.clock.kind, seconds(recording.frames.start_us)) == ("relative", list(range(len(TIMES))))
    assert recording.clock.offsets(np.zeros(1, int)).tolist() == [86_396]


def test_the_date_order_is_asked_for_only_where_it_changes_the_result(read):
    one_day = log("Time", [f"04/03/2025 10:00:0{second}" for second in range(3)])
    mornings = log("Time", [f"0{day}/03/2025 10:00:0{second}" for day in (4, 5) for second in range(3)])
    for text, options in ((one_day, {}), (mornings, {"dates_matter": False})):
        with pytest.raises(OpenQuestionError, match="--date-order"):
            read(text, **options)
    assert len(read(one_day, dates_matter=False).frames) == 3
    assert read(one_day, date_order="mdy").frames.start_us[0] / 1e6 == epoch(datetime(2025, 4, 3, 10))


@pytest.mark.parametrize(("form", "said"), [("%d/%m/%Y %T", "day first"), ("%m/%d/%Y %T", "month first")])
def test_a_log_that_runs_through_midnight_tells_its_date_order(read, form, said):
    times = [t - timedelta(days=9) for t in TIMES]
    recording = read(log("Time", [t.strftime(form) for t in times]))
    assert (seconds(recording.frames.start_us), said in str(recording.remarks[0])) == (list(map(epoch, times)), True)


@given(
    st.sampled_from([("Europe/Paris", 1743296400), ("Europe/Paris", 1761440400), ("Australia/Lord_Howe", 1743865200)]),
    st.sampled_from([300, 900]),
    st.integers(1, 20),
    st.sampled_from(["Start", "End", "Start;Stop"]),
)
def test_a_local_log_runs_evenly_through_either_clock_change(read, change, period_s, before, header):
    zone, first_s = ZoneInfo(change[0]), change[1] - (before + 1) * period_s
    walls = [f"{datetime.fromtimestamp(first_s + n * period_s, zone):%F %T}" for n in range(41)]
    rows = {"Start": walls[:-1], "End": walls[1:], "Start;Stop": map(";".join, pairwise(walls))}
    frames = read(log(header, rows[header]), zone=zone).frames
    assert seconds(frames.start_us) == list(range(first_s, first_s + 40 * period_s, period_s))
    assert set(seconds(frames.duration_us)) == {period_s}


def test_a_meter_that_never_changes_its_clock_is_noticed(read):
    spring, autumn = (log("Time", [f"2025-{day} 0{hour}:30" for hour in range(5)]) for day in ("03-30", "10-26"))
    with pytest.raises(OpenQuestionError, match="line 4 does not exist in Europe/Paris"):
        read(spring, zone=PARIS)
    assert read(spring, zone=parse_zone("UTC+1")).frames.start_us[0] / 1e6 == epoch(datetime(2025, 3, 29, 23, 30))
    assert "went back during this log" in str(read(autumn, zone=PARIS).remarks[0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (log("Start;Stop", [f"{TIMES[1]};{TIMES[0]}"]), "Line 2 ends before it starts"),
        (log("Time", [*TIMES, "9999-01-01 00:00:00"]), "line 11 is not in the years"),
        (log("time_s", [0, 1, 1e30]), "line 4 is not a number"),
    ],
)
def test_impossible_times_name_their_line(read, text, cause):
    with pytest.raises(InputError, match=cause):
        read(text)


@given(st.integers(200, 2000))
def test_where_a_long_file_is_cut_into_chunks_makes_no_difference(read, size):
    levels = np.arange(600) % 70 + 20.5
    notes = ['"two\nlines"' if second % 50 == 49 else "" for second in range(600)]
    text = table([["time_s", "LAeq", "note"], *zip(range(600), levels, notes, strict=True)])
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(tables, "CHUNK_CHARS", size)
        assert read(text).frames.levels_db[:, 0].tolist() == levels.tolist()
