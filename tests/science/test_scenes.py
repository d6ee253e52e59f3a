import json
import os

import numpy as np
import pytest
import soundfile
from pytest import approx

from apps.demo.sounds import source_corpus
from ml.acoustics.bands import A_GAINS, to_db, to_energy
from ml.acoustics.spectra import band_energies
from ml.errors import InputError
from ml.scenes.ambiances import AMBIANCES
from ml.scenes.generation import generate
from ml.scenes.labels import by_second, emerges, label
from ml.scenes.mixing import mix_stems
from ml.scenes.scenario import Scenario, Sound
from ml.scenes.waveforms import mix_audio
from ml.sources import STEMS
from tests.product import run
from tests.sensors import street, write_frames

DOG = STEMS.index("dog")


def stems_with(dog_db, other_db, seconds=1):
    stems = np.zeros((len(STEMS), seconds, 29))
    stems[DOG], stems[-1] = to_energy(dog_db), to_energy(other_db)
    return stems


@pytest.mark.parametrize(
    ("dog_db", "other_db", "heard"),
    [
        (54, 60, True),
        (52, 60, False),
        (np.where(np.arange(29) == 22, 58, 0), 60, True),  # in one band only
        (-10, -40, False),  # clear of the rest, but under the threshold of hearing
    ],
)
def test_the_emergence_rule(dog_db, other_db, heard):
    assert emerges(stems_with(dog_db, other_db))[0, DOG] == heard


def test_a_short_pause_between_calls_counts_as_heard():
    stems = stems_with(np.array([70, 0, 70, 0, 0, 0, 70, 0])[:, None], 50, 8)
    assert label(stems.repeat(8, axis=1))[:, DOG].tolist() == [1, 1, 1, 0, 0, 0, 1, 0]


@pytest.mark.parametrize("ambiance", AMBIANCES)
def test_a_saved_scenario_replicates_its_scene_in_bands_and_in_audio(ambiance):
    scenario = generate(source_corpus(), np.random.default_rng(1), 10, ambiance)
    stems = mix_stems(scenario, source_corpus())
    assert np.array_equal(mix_stems(Scenario.from_json(scenario.to_json()), source_corpus()), stems)
    from_audio = by_second(band_energies(mix_audio(scenario, source_corpus()), 32_000))
    assert np.abs(to_db(from_audio) - to_db(by_second(stems.sum(axis=0))))[:, 4:].mean() < 1


def test_a_written_scenario_has_its_sounds_when_and_as_loud_as_it_says():
    stems = mix_stems(Scenario(20, [Sound("traffic", 5, 10, 70)]), source_corpus())
    assert np.flatnonzero(label(stems)[:, 0])[[0, -1]] == approx((5, 14), abs=1)
    assert to_db((stems[0, 56:104] @ A_GAINS).mean()) == approx(70, abs=1)


@pytest.mark.parametrize(
    "text",
    [
        "[]",
        '{"duration_s": 1e9}',
        '{"duration_s": 5, "floor_db": "loud"}',
        '{"duration_s": 5, "sounds": [{"source": "ghost", "onset_s": 0, "duration_s": 1, "level_db": 50}]}',
    ],
)
def test_a_bad_scenario_is_refused(text):
    with pytest.raises(InputError, match="not a scenario"):
        Scenario.from_json(text)


def test_a_users_own_sounds_make_scenes_and_a_model_that_analyze_uses(tmp_path):
    sounds, rows = tmp_path / "sounds", ["Path;Class"]
    sounds.mkdir()
    for number, clip in enumerate(source_corpus().clips.values()):
        audio, rate_hz = clip.audio()
        soundfile.write(sounds / f"{number}.flac", audio / np.abs(audio).max() / 2, rate_hz)
        rows.append(f"{number}.flac;{clip.entry.label}")
    (sounds / "manifest.csv").write_text("\n".join(rows))
    env = os.environ | {"TIERCE_CACHE": str(tmp_path / "cache")}

    run("simulate", sounds, "--out", tmp_path / "a", "--duration-s", 5, env=env)
    run("simulate", sounds, "--out", tmp_path / "b", "--replicate", tmp_path / "a" / "scenario.json", env=env)
    for name in ("frames.csv", "labels.csv", "audio.wav"):
        assert (tmp_path / "a" / name).read_bytes() == (tmp_path / "b" / name).read_bytes()

    assert (
        "no clips to train on"
        in run("train", sounds, "--out", tmp_path / "model", "--permissive", succeeds=False, env=env).stderr
    )
    run("train", sounds, "--out", tmp_path / "model", "--scenes", 30, "--steps", 5, "--seed", 7, env=env)
    assert json.loads((tmp_path / "model" / "model.json").read_text())["recipe"]["seed"] == 7
    path = write_frames(tmp_path / "frames.csv", street(10))
    shipped, own = (
        json.loads(run("analyze", path, "--json", env=env | extra).stdout)
        for extra in ({}, {"TIERCE_MODEL": str(tmp_path / "model")})
    )
    assert own["model"] != shipped["model"]
    assert own["laeq_db"] == shipped["laeq_db"]
