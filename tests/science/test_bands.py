import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from pyoctaveband import octavefilter
from pyoctaveband.compliance import class_limits
from pytest import approx
from scipy import signal

from ml.acoustics.bands import BANDWIDTHS_HZ, HALF_BAND, STANDARD_HZ, a_weights_db, exact_centres_hz, to_db, to_energy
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


@pytest.mark.parametrize("rate_hz", [16_000, 32_000, 44_100, 48_000, 96_000])
def test_the_filters_meet_the_class_1_limits_of_iec_61260_at_every_frequency(rate_hz):
    """Each stage's response repeats above its own Nyquist frequency, so what aliases into a band is counted."""
    bank, tones_hz = FilterBank(rate_hz, 0), np.geomspace(1, 0.4999 * rate_hz, 20_000)
    passed, gains = np.ones(len(tones_hz)), []
    for halvings, stage in enumerate(bank._stages):
        responses = (signal.sosfreqz(sos, tones_hz, fs=rate_hz / 2**halvings)[1] for sos in stage.filters)
        *bands, passed = (passed * np.abs(response) for response in responses)
        gains = bands + gains
    for centre_hz, gain in zip(exact_centres_hz(bank.bands_hz), gains, strict=True):
        attenuation_db, (least_db, most_db) = -to_db(gain**2), class_limits(3, 1, tones_hz / centre_hz)
        assert (least_db + 0.2 <= attenuation_db).all() and (attenuation_db <= most_db - 0.2).all(), centre_hz
        octaves = np.trapezoid(gain**2, np.log(tones_hz))
        assert to_db(octaves / np.log(HALF_BAND**2)) == approx(0, abs=0.2)  # the effective bandwidth


@pytest.mark.parametrize("band", [0, 8, 17, 28])
def test_real_tones_at_the_breakpoints_of_iec_61260_come_out_within_class_1(band):
    # Table 1, for thirds of an octave: the ratio to the centre, and the least and most attenuation in dB.
    breakpoints = [
        (1.02667, -0.4, 0.5),
        (1.05575, -0.4, 0.7),
        (1.08746, -0.4, 1.4),
        (1.12202, 1.2, 5.3),
        (1.29437, 16.6, np.inf),
        (1.88173, 40.5, np.inf),
        (3.05365, 60, np.inf),
        (5.39195, 70, np.inf),
    ]
    centre_hz, times_s = exact_centres_hz(STANDARD_HZ)[band], np.arange(48_000 * (8 if band < 10 else 1)) / 48_000
    for ratio, least_db, most_db in breakpoints:
        for tone_hz in (hz for hz in (centre_hz / ratio, centre_hz * ratio) if hz < 24_000):
            levels_db = FilterBank(48_000, 120).feed(np.sqrt(2) * np.sin(2 * np.pi * tone_hz * times_s))
            assert least_db <= 120 - leq_db(levels_db[len(levels_db) // 2 :])[band] <= most_db, tone_hz


def test_an_independent_library_finds_the_same_levels():
    noise = signal.lfilter([1], [1, -0.9], np.random.default_rng(0).standard_normal(48_000 * 30)) / 100
    noise *= signal.windows.tukey(len(noise), 0.2)  # so that neither loses the end to its filters' delay
    theirs_db, centres_hz = octavefilter(noise, 48_000, fraction=3, order=4, limits=[20, 12_500])
    assert centres_hz == approx(exact_centres_hz(STANDARD_HZ))
    assert leq_db(FilterBank(48_000, 93.98).feed(noise)) == approx(theirs_db, abs=0.1)  # theirs are of pascals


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
