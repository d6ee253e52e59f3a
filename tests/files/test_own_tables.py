"""Tables as people make them, each of which could be misread with no word of it."""

from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import pytest

from apps.ingest.files.remarks import OpenQuestionError
from ml.errors import InputError

FIRST = datetime(2024, 3, 15, 10)
FIRST_US = FIRST.replace(tzinfo=UTC).timestamp() * 1e6
PARIS = ZoneInfo("Europe/Paris")


def table(header, *rows, step_s=1):
    """Each row is a format of its time, and is written for four times."""
    times = [FIRST + timedelta(seconds=step_s * number) for number in range(4)]
    return "\n".join([header, *(row.format(time) for time in times for row in rows)]) + "\n"


def choices(read, text):
    with pytest.raises(OpenQuestionError) as question:
        read(text)
    return question.value.choices


def test_a_block_keeps_its_heading_column_when_the_columns_are_reversed(read):
    names = "Time;LFeq 1/3;500 Hz;630 Hz;800 Hz;LF 1/3;500 Hz;630 Hz;800 Hz;Validity"
    lines = table(names, "{};;51;52;53;;41;42;43;1").splitlines()
    for step in (1, -1):
        frames = read("\n".join(";".join(line.split(";")[::step]) for line in lines), weighting="Z").frames
        assert frames.levels_db[0].tolist() == [51, 52, 53]


@pytest.mark.parametrize(
    "title",
    [
        "Weighting: A",
        "Frequency weighting,A",
        "LAeq spectrum",
        "Pondération A",
        "Spectrum, not A-weighted",
        "Totals are A-weighted, and bands are unweighted",
    ],
)
def test_a_title_that_leaves_the_weighting_in_doubt_is_asked_about(read, title):
    assert choices(read, table(f"{title}\ntime,100,125,160", "{},50,50,50")) == ["A", "Z"]


@pytest.mark.parametrize("other", ["Limit LAeq", "LAeq cumulative", "Rolling LAeq", "LAFmx dB(A)"])
def test_a_limit_or_a_running_level_is_not_the_level(read, other):
    assert read(table(f"Time,{other},Measured dB(A)", "{},70,55")).frames.levels_db[0, 0] == 55


@pytest.mark.parametrize(
    ("names", "titles"),
    [('"LAeq,1h",LAeq', ["LAeq,1h", "LAeq"]), ("LAeq,LAeq", ["LAeq (column 2)", "LAeq (column 3)"])],
)
def test_two_columns_that_may_be_the_level_are_asked_about(read, names, titles):
    text = table(f"Time,{names}", "{},70,55")
    assert choices(read, text) == titles
    assert read(text, only=titles[1]).frames.levels_db[0, 0] == 55


def test_a_leq_comes_before_a_reading_at_an_instant(read):
    assert read(table("Time,LAS,Leq", "{},70,55"), weighting="A").frames.levels_db[0, 0] == 55


def test_bass_bands_beside_the_laeq_do_not_stand_for_it(read):
    text = table("Time,LAeq,LZeq 63 Hz,LZeq 125 Hz", "{},75,70,65")
    assert choices(read, text) == ["LAeq", "LZeq 63 Hz"]
    assert read(text, only="LAeq").frames.levels_db[0].tolist() == [75]
    assert read(text, only="LZeq 63 Hz").frames.levels_db[0].tolist() == [70, 65]


@pytest.mark.parametrize("name", ["Point", "Which"])
def test_series_that_take_turns_are_not_mixed(read, name):
    text = table(f"Time,{name},LAeq", "{},north,50", "{},south,60")
    assert choices(read, text) == ["north", "south"]
    assert read(text, only="south").frames.levels_db.ravel().tolist() == [60] * 4


def test_series_under_each_other_are_not_mixed(read):
    assert choices(read, table("id,Time,LAeq", "1,{},50") + table("", "2,{},60")) == ["1", "2"]
    assert "share each time" in str(read(table("Time,LAeq", "{},50") + table("", "{},60")).remarks[0])


def test_a_column_of_notes_splits_nothing(read):
    rows = [f"2024-03-15 10:00:0{second},{note},50" for second, note in enumerate(["car", "dog", "car", "dog"])]
    assert len(read("\n".join(["Time,Name,LAeq", *rows])).frames) == 4


def test_a_lone_row_under_the_word_overall_is_no_frame(read):
    recording = read(table("Time,LAeq", "{},50") + f"\nOverall\n{FIRST},80\n")
    assert (len(recording.frames), recording.left_out) == (4, {"summary rows": 1})


def test_a_row_for_each_band_is_refused(read):
    with pytest.raises(InputError, match="Each row holds one band"):
        read(table("Time,Frequency (Hz),LAeq", "{},500,50", "{},1000,60"))


@pytest.mark.parametrize(
    ("header", "row", "offset_h"),
    [
        ("TimestampUTC", "{}", 0),
        ("All times are UTC\nTime", "{}", 0),
        ("Time zone: America/New_York\nTime", "{}", -4),
        ("Time", "{} EET", 2),
        ("Timestamp", "{:%Y%m%d%H%M%S}", 1),
        ("Timestamp", "{:%Y%m%d%H}", 1),
        ("Date,Time", "{0:%Y%m%d},{0:%T}", 1),
        ("Date,Time", "{0:%F},{0:%H%M%S}", 1),
        ("Installed,Time", "2023-01-01 08:00:00,{}", 1),
        ("Time", "{}.000", 1),
        ("Time", "{}.000000Z", 0),
    ],
)
def test_times_are_read_as_the_table_gives_them(read, header, row, offset_h):
    frames = read(table(f"{header},LAeq", f"{row},50", step_s=3600), zone=PARIS).frames
    assert frames.start_us.tolist() == [FIRST_US + (hour - offset_h) * 3600e6 for hour in range(4)]


@pytest.mark.parametrize(("name", "cells"), [("Hour", "0 1 2 5"), ("Time", "0 0.04166667 0.08333333 0.20833333")])
def test_a_time_of_day_may_be_a_number(read, name, cells):
    frames = read(f"Date,{name},LAeq\n" + "".join(f"2024-03-15,{cell},50\n" for cell in cells.split())).frames
    assert frames.start_us.tolist() == [FIRST_US + (hour - 10) * 3600e6 for hour in (0, 1, 2, 5)]


def test_a_footer_that_leaves_the_weighting_in_doubt_is_asked_about(read):
    assert choices(read, table("time,100,125,160", "{},50,50,50") + "All levels are A-weighted\n") == ["A", "Z"]


def test_a_year_that_may_be_at_either_end_is_remarked_on(read):
    assert "two digits" in str(read(table("Time,LAeq", "{:%y-%m-%d %T},50")).remarks[0])


def test_a_duration_may_carry_its_unit(read):
    assert set(read(table("Time,Duration,LAeq", "{},15 min,50", step_s=3600)).frames.duration_us) == {900e6}
