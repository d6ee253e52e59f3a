import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from ml.acoustics.bands import STANDARD_HZ, to_db
from ml.acoustics.frames import US, Frames
from ml.acoustics.grid import Window
from ml.indicators.recording import summarise_frames
from ml.presence.context import AHEAD_S, pad_context
from ml.presence.export import Served, load_network
from ml.presence.model import SHIPPED, current_model
from ml.scenes.mixing import flicker
from ml.scenes.sensor import at_one_second
from tests.sensors import street

SQUARE, PARK = 4, 0


def frames(levels_db, period_s=0.125, bands_hz=STANDARD_HZ):
    return Frames.of(0, round(period_s * US), bands_hz, "Z", levels_db)


def presence(*arguments):
    return summarise_frames(frames(*arguments), current_model())["presence"]


def hear(levels_db, start_s, end_s):
    return current_model().hear([Window([frames(levels_db)], start_s, end_s)])[0].presence


def test_the_served_graph_equals_the_torch_network():
    inputs = pad_context(street(30))[None]
    inputs[:, :, :, :5] = np.nan
    with torch.no_grad():
        expected = Served(load_network(SHIPPED))(torch.from_numpy(inputs))
    for ours, theirs in zip(current_model().run(inputs), expected, strict=True):
        assert np.abs(ours - theirs.numpy()).max() < 1e-3


def test_the_weights_are_under_2_mb():
    assert sum(path.stat().st_size for path in SHIPPED.iterdir()) < 2_000_000


@given(st.integers(0, 58), st.integers(1, 20))
def test_a_second_is_the_same_in_any_window_and_whatever_comes_over_2_s_later(start_s, length_s):
    levels_db, end_s = street(60), min(start_s + length_s, 60)
    assert AHEAD_S == 2
    assert hear(levels_db[: (end_s + AHEAD_S) * 8], start_s, end_s) == approx(
        hear(levels_db, 0, 60)[start_s:end_s], abs=1e-3
    )


@pytest.mark.parametrize("gain_db", [-15, 15])
def test_a_gain_error_changes_nothing(gain_db):
    assert presence(street(60) + gain_db) == approx(presence(street(60)), abs=0.005)


@pytest.mark.parametrize("levels_db", [np.full((480, 29), -60.0), 50 + to_db(flicker(np.random.default_rng(0), 480))])
def test_silence_and_pink_noise_have_no_voices_and_no_birds(levels_db):
    found = presence(levels_db)
    assert max(found["voices"], found["birds"]) < 0.02


@pytest.mark.parametrize(
    "as_sent",
    [
        lambda levels_db: (levels_db,),
        lambda levels_db: (at_one_second(levels_db)[::8], 1),
        lambda levels_db: (levels_db[np.arange(len(levels_db) * 10 // 8) * 8 // 10], 0.1),
        lambda levels_db: (levels_db[:, 8:28], 0.125, STANDARD_HZ[8:28]),
    ],
    ids=["125 ms", "1 s", "100 ms", "20 bands"],
)
def test_a_square_has_more_voices_and_a_park_more_birds(as_sent):
    square, park = (presence(*as_sent(street(240, place))) for place in (SQUARE, PARK))
    assert square["voices"] > park["voices"] + 0.3
    assert park["birds"] > square["birds"] + 0.3


def test_the_sources_levels_never_add_up_to_more_than_the_total():
    summary = summarise_frames(frames(street(120)), current_model())
    parts = sum(10 ** (level_db / 10) for level_db in summary["source_laeq_db"].values())
    assert summary["laeq_db"] - 6 < 10 * np.log10(parts) < summary["laeq_db"] + 0.15
