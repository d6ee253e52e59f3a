import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from agent import cense
from agent.timeline import Reading, Timeline
from ml.acoustics.frames import US, join
from tests.sensors import T0


def placed(ends_s, arrivals_s, offset_s=lambda arrived_s: 0.0, size=2):
    """The frames that come out when readings that truly ended at `ends_s` arrive late, and each one's error."""
    kept, now = [], [arrivals_s[0]]
    timeline = Timeline(lambda frames, _: kept.append(frames), 5, lambda: offset_s(now[0]))
    for index, now[0] in enumerate(arrivals_s):
        numbers = index * size + np.arange(size)
        timeline.add(Reading((800, 1000), np.column_stack(divmod(numbers, 1000)) / 10, now[0]))
    timeline.finish()
    assert all(len(run) <= 40 for run in kept)
    (frames,) = join(kept)
    reading, within = divmod(frames.tenths.astype(int) @ [1000, 1], size)
    assert (np.diff(frames.start_us) >= 125_000).all() and not (frames.start_us % 125_000).any()
    return frames, frames.end_us / US - (ends_s[reading] - (size - 1 - within) / 8)


@pytest.mark.parametrize("error", [-200e-6, 200e-6])
def test_a_drifting_card_stays_within_a_frame_for_hours_and_slips_only_as_often_as_it_must(error):
    ends_s = T0 + 0.04 + np.arange(6 * 3600) * (1 + error)
    late_s = np.random.default_rng(0).uniform(0, 0.02, len(ends_s))
    late_s[::7] += 0.4
    frames, errors_s = placed(ends_s, ends_s + late_s, size=8)
    assert np.abs(errors_s).max() < 0.125
    gaps, dropped = (np.diff(frames.start_us) > 125_000).sum(), 8 * len(ends_s) - len(frames)
    assert (gaps, dropped) == approx((max(error, 0) * 172_800, max(-error, 0) * 172_800), abs=2)


@given(st.floats(0.5, 30_000), st.integers(1, 150))
def test_lost_audio_is_a_gap_in_its_own_place(lost_s, at):
    ends_s = T0 + np.arange(160) / 4 + lost_s * (np.arange(160) >= at)
    frames, errors_s = placed(ends_s, ends_s + 0.01)
    assert len(frames) == 320 and np.abs(errors_s).max() < 0.125


def test_a_hold_up_that_loses_nothing_leaves_no_gap():
    ends_s = T0 + np.arange(400) / 4
    frames, errors_s = placed(ends_s, np.where(abs(ends_s - T0 - 40) < 15, T0 + 55, ends_s))
    assert len(frames) == 800 and not errors_s.any()


@pytest.mark.parametrize(("step_s", "count"), [(3600, 800), (-3600, 800), (3, 800), (-3, 776)])
def test_when_the_clock_is_set_no_time_gets_two_frames(step_s, count):
    ends_s = np.arange(400) / 4
    frames, errors_s = placed(ends_s, ends_s, lambda now_s: T0 + step_s * (now_s > 50))
    assert len(frames) == count and set(errors_s) == {T0, T0 + step_s}


def cense_lines(ends_s, level_db=50):
    return "".join(f"{end_s:.3f},70.00,60.00{f',{level_db:.2f}' * 29}\n" for end_s in ends_s)


def test_cense_frames_follow_each_other_despite_jitter_and_bad_lines_cost_no_other():
    ends_s = T0 + np.arange(1, 161) / 8 + 90 * (np.arange(160) >= 80) + np.random.default_rng(0).uniform(0, 0.1, 160)
    text = cense_lines(ends_s[:50]) + "1700000000,66.2,58.4\nnan,x\n\n" + cense_lines(ends_s[50:])
    kept = []
    timeline = Timeline(lambda frames, _: kept.append(frames.span_us), 60, float)
    for reading in cense.read(text):
        timeline.add(reading)
    timeline.finish()
    assert kept == [(start_s * US, (start_s + 10) * US) for start_s in (T0, T0 + 100)]


@given(st.integers(0, 31), st.text("0123456789.e-,nainf\n", max_size=6))
def test_any_cense_line_gives_a_sound_frame_or_none(column, text):
    cells = cense_lines([T0]).strip().split(",")
    cells[column] = text
    timeline = Timeline(lambda frames, _: frames.span_us, 5, float)
    readings = cense.read(cense_lines([T0]) + ",".join(cells))
    for reading in readings:
        timeline.add(reading)
    timeline.finish()
    assert len(readings) in (1, 2)
