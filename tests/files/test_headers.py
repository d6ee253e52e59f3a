"""Tables that people make: which columns hold the levels, and how they are weighted."""

import numpy as np
import pytest

from apps.ingest.files.remarks import OpenQuestionError
from ml.errors import InputError
from tests.files.layouts import BANDS, IN_HZ, LAEQ, NUMBERS, TIMES, A, Z, table, workbook

OCTAVES = ["63", "125", "250", "500", "1k", "2k", "4k", "8k"]


def made(names, *blocks, above=(), below=(), time="Date and time"):
    rows = ([t, *row] for t, row in zip(TIMES, np.column_stack(blocks), strict=False))
    return table([*above, [time, *names], *below, *rows], ";")


@pytest.mark.parametrize(
    ("form", "weighting"),
    [
        ("LZeq {n}", "Z"), ("LZeq_{n}Hz", "Z"), ("LZeq.{n}", "Z"), ("lzeq{n}", "Z"), ("{hz} LZeq", "Z"),
        ("LZeq,1s {hz}", "Z"), ("Leq {hz} (Z)", "Z"), ("{hz} [dBZ]", "Z"), ("Leq {n} dB Lin", "Z"),
        ("LZeq ({hz}) [dB re 20 µPa]", "Z"), ("1/3 Oct LZeq {hz}", "Z"), ("DNMS_noise_LZeq{n}", "Z"),
        ("mic1_{n}_LZeq", "Z"), ('"LZeq\n{hz}"', "Z"), ("LZF {hz}", "Z"), ("Z_{n}", "Z"),
        ("LAeq {hz}", "A"), ("{hz} dB(A)", "A"), ("dBA_{n}", "A"), ("Leq A {n}", "A"), ("{hz} A-weighted", "A"),
    ],
)  # fmt: skip
def test_a_bands_name_gives_its_frequency_and_weighting(read, form, weighting):
    frames = read(made([form.format(n=n, hz=hz) for n, hz in zip(NUMBERS, IN_HZ, strict=True)], Z)).frames
    assert (frames.bands_hz, frames.weighting, frames.levels_db.tolist()) == (BANDS, weighting, Z.tolist())


@pytest.mark.parametrize(
    "names",
    [
        [f"f{n}" for n in NUMBERS],
        [f"band_{n.replace('.', '_')}" for n in NUMBERS],
        [f"L{n}" for n in NUMBERS],
        [hz.replace(".", ",") for hz in IN_HZ],
        [f"{band:,g} Hz".replace(",", " ") for band in BANDS],
        [f"{10 ** (number / 10):.2f}" for number in range(14, 42)],
        [hz.replace(" kHz", "k").replace("1.25k", "1k25") for hz in IN_HZ],
    ],
)
@pytest.mark.parametrize("weighting", "AZ")
def test_the_broadband_column_tells_a_weighting_that_nothing_states(read, names, weighting):
    recording = read(
        made(
            ["LA90", "LA10", "LAeq", *names, "Wind 10 m"], LAEQ - 5, LAEQ + 5, LAEQ, A if weighting == "A" else Z, LAEQ
        )
    )
    assert (recording.frames.bands_hz, recording.frames.weighting, recording.weighting_from) == (
        BANDS,
        weighting,
        "broadband",
    )


def test_a_weighting_that_cannot_be_told_is_asked_for(read):
    for text in (made(NUMBERS, Z), made(["LAeq", *NUMBERS], LAEQ + 20, Z), made(["Leq"], LAEQ)):
        with pytest.raises(OpenQuestionError, match="--weighting"):
            read(text)
        assert read(text, weighting="A").frames.weighting == "A"
    assert read(made(["1 kHz"], LAEQ)).frames.width == "third"  # there, it changes nothing


def test_a_plain_file_is_unweighted_unless_something_shows_otherwise(read):
    assert read(made(NUMBERS, Z, time="time")).frames.weighting == "Z"
    assert read(made(NUMBERS, A, time="time"), weighting="A").frames.weighting == "A"
    assert read(made(["LAeq", *NUMBERS], LAEQ, A, time="time")).frames.weighting == "A"
    assert read(made(NUMBERS, A, time="time", above=[["A-weighted bands"]])).frames.weighting == "A"
    with pytest.raises(OpenQuestionError):
        read(made(NUMBERS, A, time="time", above=[["Levels in dB(A)"]]))


def test_names_that_the_broadband_column_contradicts_are_not_believed(read):
    text = made(["LAeq", *(f"LZeq {n}" for n in NUMBERS)], LAEQ, A)
    with pytest.raises(OpenQuestionError, match="named Z-weighted"):
        read(text)
    assert read(text, weighting="A").frames.weighting == "A"


def test_an_option_does_not_overrule_what_a_file_says(read):
    recording = read(made([f"LZeq {n}" for n in NUMBERS], Z), weighting="A")
    assert (recording.frames.weighting, "Z-weighted" in str(recording.remarks[0])) == ("Z", True)


def test_c_weighting_is_taken_off(read):
    frames = read(made(["LCeq 31.5 Hz", "LCeq 1 kHz"], np.full((3, 2), 50))).frames
    assert (frames.weighting, frames.levels_db[0].tolist()) == ("Z", [53, 50])


def test_the_equivalent_levels_are_found_among_other_blocks(read):
    low, spanned = Z[:, :8], [""] * 7
    blocks = low + 9, low, low - 9
    interleaved = [f"{kind} {band}" for band in OCTAVES for kind in ("Lmax", "LZeq", "L90")]
    for text in (
        made([f"{kind} {band}" for kind in ("LZmax", "LZeq", "L90") for band in OCTAVES], *blocks),
        made(interleaved, np.stack(blocks, axis=2).reshape(len(low), -1)),
        made(OCTAVES * 3, *blocks, above=[["", "LZFmax", *spanned, "LZeq", *spanned, "LZ90", *spanned]]),
        made(OCTAVES * 3, *blocks, below=[["", *np.repeat(["max", "LZeq", "min"], 8)]]),
    ):
        frames = read(text).frames
        assert (frames.width, frames.bands_hz[-1], frames.levels_db.tolist()) == ("octave", 8000, low.tolist())


def test_thirds_are_preferred_to_octaves(read):
    names = [*(f"1/1 LZeq {band}" for band in OCTAVES), *(f"1/3 LZeq {n}" for n in NUMBERS)]
    assert read(made(names, Z[:, :8], Z)).frames.bands_hz == BANDS


@pytest.mark.parametrize(
    "name",
    [
        "LAeq",
        "laeq_db",
        "LAeq,1s",
        "LAeq 15min",
        "Leq (dBA)",
        "dB(A)",
        "dBAS",
        "LA,eq",
        "Noise level (dBA)",
        "LAeq,T [dB]",
    ],
)
def test_a_broadband_level_alone_is_enough(read, name):
    frames = read(
        made(["LAFmax", "LCeq", name, "LA90", "Battery level"], LAEQ + 9, LAEQ + 4, LAEQ, LAEQ - 9, LAEQ - 1)
    ).frames
    assert (frames.width, frames.weighting, frames.levels_db[:, 0].tolist()) == ("broadband", "A", LAEQ.tolist())


@pytest.mark.parametrize("names", [["LAFmax", "LA90"], ["LCeq", "LZeq"], ["Lmax 63", "Lmax 125"], ["LA10", "LA50"]])
def test_other_quantities_never_stand_for_the_equivalent_level(read, names):
    with pytest.raises(InputError, match="no column of equivalent levels"):
        read(made(names, LAEQ, LAEQ))


def test_several_sensors_or_channels_are_never_mixed(read):
    long = table(
        [["sensor", "time", "LAeq"], *([name, t, level] for t in TIMES for name, level in (("a", 40), ("b", 60)))]
    )
    channels = made([f"Ch{channel} LZeq {n}" for channel in (1, 2) for n in NUMBERS], Z, np.full_like(Z, 60))
    for text, second in (
        (long, "b"),
        (made(["LAeq north", "LAeq south"], LAEQ, LAEQ * 0 + 60), "LAeq south"),
        (channels, "Ch2 LZeq 25"),
    ):
        with pytest.raises(OpenQuestionError) as asked:
            read(text)
        frames = read(text, only=asked.value.choices[1]).frames
        assert (asked.value.choices[1], set(frames.levels_db.flat), set(frames.duration_us)) == (second, {60}, {10**6})


@pytest.mark.parametrize("slip", ["", "#N/A", "5OO", "about 500", "LAeq 500"])
def test_a_band_whose_name_slipped_is_not_lost_in_silence(read, slip):
    with pytest.raises(InputError, match="may be a band"):
        read(made([slip if n == "500" else n for n in NUMBERS], Z, time="time"))


def test_a_summary_above_the_table_is_not_taken_for_it(read):
    summary = [["Start", "Duration", "LAeq"], [TIMES[0], "00:00:08", 55.5], []]
    assert len(read(made(["LAeq"], LAEQ, above=summary)).frames) == len(LAEQ)


def test_files_that_were_pasted_together_must_have_the_same_columns(read):
    first, second = (made(names, Z[:, :2], time="time") for names in (["100", "125"], ["125", "100"]))
    assert len(read(first + first.replace("2025", "2026")).frames) == 2 * len(Z)
    with pytest.raises(InputError, match="Line 10 begins a table with other columns"):
        read(first + second)


def test_footers_and_a_last_row_cut_short_are_counted(read):
    text = made(["100", "125"], Z[:, :2], time="time")
    assert read(text + "Average;50;50\n;50;50\nEnd time;tomorrow\n").left_out == {"rows with no time": 2}
    assert read(text + f"{TIMES[-1]};5").left_out == {"last rows that were cut short": 1}


def test_a_workbooks_own_dates_times_and_numbers_are_read(read):
    rows = [[None, t.date(), t.time(), *z[:3]] for t, z in zip(TIMES, Z, strict=False)]
    frames = read(
        workbook(empty=[], log=[["Quay"], [], [None, "Date", "Time", 25, 31.5, 40], *rows]), weighting="Z"
    ).frames
    assert (frames.start_us.astype("M8[us]").tolist(), frames.levels_db.tolist()) == (TIMES[:-1], Z[:, :3].tolist())


def test_a_weighted_low_band_under_the_valid_range_has_no_value(read):
    recording = read(made(["LAeq 6.3 Hz", "LAeq 1 kHz"], [[-71.2, 20], [-55, 20]]))
    assert (recording.frames.levels_db[1].tolist(), recording.left_out) == ([-55, 20], {"cells with no level": 1})
