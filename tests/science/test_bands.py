import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from ml.acoustics.bands import BANDWIDTHS_HZ, STANDARD_HZ, a_weights_db, exact_centres_hz, to_db, to_energy
from ml.acoustics.filterbank import FilterBank
from ml.acoustics.spectra import band_energies
from tests.product import run


def leq_db(levels_db):
    return to_db(to_energy(levels_db).mean(axis=0))


def test_a_weights_are_those_of_the_standards_table():
    assert a_weights_db((10, 20, 63, 100, 160, 1000, 2500, 12500, 20000)).tolist() == [
        -70.4,
        -50.5,
        -26.2,
        -19.1,
        -13.4,
        0,
        1.3,
        -4.3,
        -9.3,
    ]


@pytest.mark.parametrize("rate_hz", [32_000, 44_100, 48_000])
def test_a_tone_falls_in_its_band_at_its_level(rate_hz):
    for band, centre_hz in enumerate(exact_centres_hz(STANDARD_HZ)):
        tone = np.sqrt(2) * 0.1 * np.sin(2 * np.pi * centre_hz * np.arange(4 * rate_hz) / rate_hz)
        levels_db = leq_db(FilterBank(rate_hz, 114).feed(tone)[16:])
        distance = np.abs(np.arange(len(levels_db)) - band)
        assert levels_db[band] == approx(94, abs=0.1)
        assert levels_db[distance == 1].max() < 94 - 15
        assert levels_db[distance >= 3].max() < 94 - 45


def test_white_noise_fills_each_band_by_its_width():
    noise = np.random.default_rng(0).standard_normal(48_000 * 90)
    expected_db = to_db(BANDWIDTHS_HZ / 24_000) + 90
    assert leq_db(FilterBank(48_000, 90).feed(noise)) == approx(expected_db, abs=0.6)
    assert to_db(band_energies(noise, 48_000).mean(axis=0)) + 90 == approx(expected_db, abs=0.6)


@given(st.lists(st.integers(0, 22_050), max_size=5))
def test_how_audio_is_cut_changes_nothing(cuts):
    noise, bank = np.random.default_rng(0).standard_normal(22_050), FilterBank(22_050, 90)
    pieces = np.vstack([bank.feed(piece) for piece in np.split(noise, sorted(cuts))])
    assert pieces.shape == (8, 27)
    assert pieces == approx(FilterBank(22_050, 90).feed(noise))


def test_the_command_writes_a_plain_frames_file(tmp_path):
    soundfile.write(tmp_path / "tone.wav", 0.5 * np.sin(2 * np.pi * np.arange(96_000) / 48), 48_000)
    run("bands", tmp_path / "tone.wav", "--full-scale-db", 100, "--out", tmp_path / "tone.csv")
    header, *rows = (tmp_path / "tone.csv").read_text().splitlines()
    assert header.startswith("time_s,20,25,31.5,") and header.endswith(",12500")
    assert (len(rows), rows[-1].split(",")[0], rows[-1].split(",")[18]) == (16, "1.875", "91.0")


def test_what_is_not_audio_is_refused_and_the_old_file_stays(tmp_path):
    (tmp_path / "a.wav").write_text("text")
    (out := tmp_path / "a.csv").write_text("earlier")
    assert (
        "cannot be read as audio"
        in run("bands", tmp_path / "a.wav", "--full-scale-db", 100, "--out", out, succeeds=False).stderr
    )
    assert out.read_text() == "earlier"
