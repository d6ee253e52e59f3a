"""What must hold for any frames."""

import contextlib
from zoneinfo import ZoneInfo

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from pytest import approx

from apps.ingest import codec, wire
from apps.ingest.overlaps import compare
from apps.soundscape.codec import pack_seconds, pack_tallies, unpack_seconds, unpack_tallies
from ml.acoustics.bands import NOMINAL_HZ, to_db
from ml.acoustics.frames import MISSING, US, Frames
from ml.acoustics.grid import Window
from ml.errors import InputError
from ml.indicators.calendar import SECONDS, Calendar
from ml.indicators.clock import DAY_KINDS, PERIOD_NAMES, DayPeriods, When, day_around, hour_around
from ml.indicators.percentiles import exceeded
from ml.indicators.recording import summarise_frames
from ml.indicators.seconds import analyse
from ml.indicators.tally import Tallies
from tests.sensors import T0

PERIODS_US = st.sampled_from([20_000, 100_000, 125_000, 128_000, 333_333, US, 1_024_000, 2_500_000, 60 * US])
TENTHS = st.integers(-600, 1600)
ZONES = st.sampled_from(["Europe/Paris", "Australia/Lord_Howe", "Asia/Kathmandu", "America/Santiago"])
CLOCK_CHANGES_S = st.sampled_from([1743296400, 1743865200, 1743908400, 1757217600, 1761440400])


@st.composite
def runs(draw, tenths=TENTHS, regular=False):
    count = draw(st.integers(1, 40))
    bands_hz = tuple(sorted(draw(st.sets(st.sampled_from(NOMINAL_HZ[10:44]), min_size=1, max_size=6))))
    durations = np.full(count, draw(PERIODS_US)) if regular else draw(arrays(np.int64, count, elements=PERIODS_US))
    gaps = 0 if regular else draw(arrays(np.int64, count, elements=st.sampled_from([0, 7, 3 * US])))
    starts = T0 * US + draw(st.integers(0, 3600 * US)) + np.cumsum(durations + gaps) - durations
    return Frames(
        starts,
        durations,
        bands_hz,
        draw(st.sampled_from("AZ")),
        draw(arrays(np.int16, (count, len(bands_hz)), elements=tenths)),
    )


def assert_same(a, b):
    assert (a.bands_hz, a.weighting) == (b.bands_hz, b.weighting)
    for name in ("start_us", "duration_us", "tenths"):
        assert np.array_equal(getattr(a, name), getattr(b, name))


def seconds_of(run):
    return analyse([Window([run], run.span_us[0] // US - 1, run.span_us[1] // US + 2)], None)[0]


@given(runs(TENTHS | st.just(MISSING)))
def test_a_block_gives_back_exactly_its_frames(run):
    assert_same(codec.decode(codec.encode(run), int(run.start_us[0])), run)


@given(runs(TENTHS | st.just(MISSING), regular=True))
def test_the_binary_form_gives_back_exactly_its_frames(run):
    assert_same(wire.read_binary(wire.write_binary(run)), run)


@given(runs(regular=True), st.data())
def test_a_damaged_binary_batch_is_read_or_refused_and_never_crashes(run, data):
    body = bytearray(wire.write_binary(run))
    body[data.draw(st.integers(0, 27))] = data.draw(st.integers(0, 255))
    with contextlib.suppress(InputError):
        assert len(wire.read_binary(bytes(body))) == len(run)


@given(runs(st.integers(200, 1200)))
def test_every_frame_and_all_its_energy_reach_the_summary(run):
    summary = summarise_frames(run, None)
    energy = run.energy().astype(float) @ run.gains("A")
    assert (summary["frames"], summary["covered_s"]) == (len(run), approx(run.duration_us.sum() / US, abs=0.002))
    assert summary["laeq_db"] == approx(to_db(np.average(energy, weights=run.duration_us)), abs=0.011)
    assert summary["lamax_db"] == approx(to_db(energy.max()), abs=0.006)


@given(runs(), st.floats(0, 1))
def test_stored_tallies_add_up_to_the_whole(run, where):
    seconds = seconds_of(run)
    assert np.array_equal(unpack_seconds([*pack_seconds([seconds])]), seconds)
    bounds = np.array([0, int(where * len(seconds)), len(seconds)])
    total = unpack_tallies(*zip(*pack_tallies(Tallies.of(seconds, bounds[:2], bounds[1:])), strict=True)).total()
    whole = Tallies.of(seconds, bounds[:1], bounds[2:])
    assert np.allclose(total.vectors, whole.vectors)
    assert np.allclose(total.histograms.toarray(), whole.histograms.toarray())
    assert np.array_equal(total.peaks, whole.peaks)


@given(runs(regular=True), st.floats(-0.49, 0.49), st.data())
def test_frames_within_half_a_period_are_resent_or_conflict_and_the_rest_are_new(run, jitter, data):
    kept = data.draw(st.integers(1, len(run)))
    again = run.delayed(int(jitter * run.duration_us[0]))
    overlapping = [index < kept for index in range(len(run))]
    assert [mask.tolist() for mask in compare(again, [run[:kept]])] == [overlapping, [False] * len(run)]
    assert [mask.tolist() for mask in compare(again.amplified(np.ones(len(run))), [run[:kept]])] == [
        [False] * len(run),
        overlapping,
    ]


@given(st.lists(st.integers(0, 120), min_size=1, max_size=80), st.sampled_from([10, 50, 90]))
def test_percentiles_from_a_histogram_are_numpys(levels, percent):
    values, counts = np.unique(levels, return_counts=True)
    assert exceeded(values, counts, percent)[0] == approx(np.percentile(levels, 100 - percent))


@given(ZONES, CLOCK_CHANGES_S, st.integers(-90_000, 90_000))
def test_hours_tile_days_through_clock_changes(name, change_s, offset_s):
    zone = ZoneInfo(name)
    start_s, end_s = day_around(zone, change_s + offset_s)
    assert start_s <= change_s + offset_s < end_s
    while start_s < end_s:
        assert hour_around(zone, start_s)[0] == start_s
        start_s = hour_around(zone, start_s)[1]
    assert start_s == end_s


@given(
    ZONES,
    CLOCK_CHANGES_S,
    st.lists(st.integers(-50 * 1440, 50 * 1440), min_size=3, max_size=3),
    st.builds(When, st.sampled_from([None, *PERIOD_NAMES]), st.sampled_from([None, *DAY_KINDS])),
)
def test_a_cover_has_each_minute_that_counts_once(name, change_s, minutes, when):
    calendar, (*bounds_s, rolled_s) = Calendar(ZoneInfo(name), DayPeriods(2, 19, 23)), change_s + 60 * np.array(minutes)
    start_s, end_s = sorted(map(int, bounds_s))
    times_s = np.arange(start_s, end_s, 60)
    slices, counts = calendar.slices(times_s), np.zeros(len(times_s), int)
    for unit, first, last in calendar.cover(start_s, end_s, when, int(rolled_s) // 900 * 900):
        if unit != SECONDS:  # a run is the units that start in it
            first, last = (calendar.around(unit[0], bound - 1)[1] for bound in (first, last))
        assert start_s <= first <= last <= end_s
        own = slice((first - start_s) // 60, (last - start_s) // 60)
        counts[own] += slices[own] == int(unit[1]) if unit[1:] else 1
    assert np.array_equal(counts, when.slices()[slices])
    assert calendar.length_s(start_s, end_s, when) == 60 * counts.sum()
