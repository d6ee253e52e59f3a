import io

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from ml.acoustics.bands import OCTAVES, STANDARD_HZ, to_db, to_energy
from ml.acoustics.frames import US, Frames
from ml.acoustics.spectra import band_energies
from ml.evaluation.privacy import rhythm_correlation
from ml.evaluation.spectrograms import stft, to_frames
from ml.evaluation.synthesis import FAST_NOISE, FORCED, TIERCE, band_errors_db, own_methods
from ml.presence.model import current_model
from ml.scenes.labels import by_second
from ml.sources import STEMS
from ml.synthesis import playback
from ml.synthesis.carriers import LEAD_S, carrier
from ml.synthesis.scene import AFTER_S, BEFORE_S, RATE_HZ, Score, read_score, synthesize
from tests.product import run
from tests.sensors import street, write_frames

SPECTRUM = to_energy(60 - 4 * np.abs(OCTAVES - 0.5)).astype(np.float32)


def frames(levels_db):
    return Frames.of(0, US // 8, STANDARD_HZ, "Z", levels_db)


def sound(levels_db, start_s, end_s):
    return synthesize(read_score([frames(levels_db)], start_s, end_s, current_model()))


def alone(stem, seconds=4):
    energy = np.zeros((BEFORE_S + seconds + AFTER_S, len(STEMS), 29), np.float32)
    energy[:, STEMS.index(stem)] = SPECTRUM
    return synthesize(Score(0, energy, np.zeros(len(energy))))


@pytest.mark.parametrize("place", [0, 4, 12])
def test_analysed_again_a_scene_has_its_levels(place):
    assert max(band_errors_db(frames(street(20, place)), sound(street(20, place), 0, 20))) < 1


@pytest.mark.parametrize("stem", STEMS)
def test_every_source_takes_the_spectrum_that_it_is_given(stem):
    assert np.abs(to_db(by_second(band_energies(alone(stem), RATE_HZ)) / SPECTRUM))[:, 4:].mean() < 1.5


@pytest.mark.parametrize("stem", ["voices", "birds", "siren", "bell", "dog", "horn", "music"])
def test_a_tonal_source_is_not_filtered_noise(stem):
    def flatness_db(audio):
        power = np.abs(stft(audio)[:, 30:130]) ** 2
        return to_db(power).mean() - to_db(power.mean())

    assert flatness_db(alone(stem)) < flatness_db(alone("other")) - 3


@given(st.integers(0, 25), st.integers(1, 4))
def test_a_second_sounds_the_same_in_every_request(start_s, length_s):
    """So pieces join without a seam, and asking again in other ways reveals nothing new."""
    whole = sound(street(30), 0, 30)[start_s * RATE_HZ :][: length_s * RATE_HZ]
    assert (sound(street(30), start_s, start_s + length_s) - whole).std() < whole.std() / 300


def test_the_rhythm_of_speech_is_gone_even_if_no_voice_is_detected():
    speech = carrier("voices", SPECTRUM * to_energy(np.resize([0, 4, -2], LEAD_S + 21))[:, None], 1000, seed=99) * 1000
    methods = own_methods(current_model())
    correlations = {name: rhythm_correlation(speech, method(to_frames(speech))) for name, method in methods.items()}
    assert correlations[FAST_NOISE] > 0.7
    assert max(correlations[TIERCE], correlations[FORCED]) < 0.2


@given(st.floats(-40, 140), st.floats(0, 60))
def test_playback_never_clips_or_startles(level_db, bang_db):
    audio = np.random.default_rng(0).standard_normal(RATE_HZ).astype(np.float32) * 10 ** (level_db / 20)
    audio[16_000:16_050] *= 10 ** (bang_db / 20)
    played, _ = soundfile.read(io.BytesIO(playback.to_wav(audio, playback.full_scale_db(audio))))
    assert np.abs(played).max() < 0.9
    assert to_db(np.square(played).reshape(8, -1).mean(axis=1).max()) < -14
    assert played[0] == played[-1] == 0


def test_the_command_writes_a_wav_as_long_as_each_file(tmp_path):
    paths = [
        write_frames(tmp_path / "fast.csv", street(70)[:-3]),
        write_frames(tmp_path / "slow.csv", street(16)[::8], 1, start_s=1.7e9 + 0.5),
    ]
    run("synth", *paths, "--out", tmp_path / "out")
    assert [soundfile.info(tmp_path / "out" / name).duration for name in ("fast.wav", "slow.wav")] == approx(
        [69.625, 16]
    )
    assert "different names" in run("synth", paths[0], paths[0], "--out", tmp_path, succeeds=False).stderr
