"""The shipped model and synthesizer on real data. The bounds guard the figures in the docs against regressions."""

import json

import numpy as np
import pytest
import soundfile
from pytest import approx

from apps.ingest.files import reader
from ml.acoustics.bands import A_GAINS, to_db, to_energy
from ml.acoustics.spectra import band_energies
from ml.evaluation import pleasantness, real
from ml.evaluation.synthesis import band_errors_db
from ml.indicators.pleasantness import MODELS
from tests.product import run


def evaluate(data, folder, *options):
    run("evaluate", data / "sounds", "--real", data / "eval", "--out", folder / "scores.json", *options)
    return {table["title"]: table["rows"] for table in json.loads((folder / "scores.json").read_text())["tables"]}


def row(tables, title, name):
    return next(
        cells
        for key, rows in tables.items()
        if key.startswith(title)
        for label, cells in rows.items()
        if label.startswith(name)
    )


@pytest.fixture(scope="module")
def scores(data, tmp_path_factory):
    parts = ("--part", "presence", "--part", "pleasantness", "--part", "privacy", "--part", "synthesis")
    return evaluate(data, tmp_path_factory.mktemp("scores"), *parts, "--baseline-steps", 0, "--scenes", 600)


def test_presence_on_real_scenes(scores):
    lorient = row(scores, "Lorient, 15", "Tierce")
    assert (lorient["Accuracy"] >= 0.82, lorient["RMSE"] <= 0.21, lorient["Mean r"] >= 0.85) == (True, True, True), (
        lorient
    )
    wind = row(scores, "Mean time of presence", "Simulated wind")
    assert max(wind["voices"], wind["birds"]) < 0.05


def test_traffic_alone_is_within_its_bound(scores):
    assert row(scores, "Traffic-only", "The appendix")["Mean error, dB"] <= 1.5


def test_sources_are_recognised(scores):
    """The judge is trained afresh on each machine, so these leave it a few clips of room."""
    ours, recorded = (row(scores, "Recognition", name) for name in ("Tierce", "The recording"))
    for name in ("traffic", "voices", "birds", "Mean"):
        assert ours[name] >= 0.8 * recorded[name], name


def test_pleasantness_and_that_its_numbers_are_the_fitted_ones(scores, data):
    default, isd = row(scores, "Listening test", "Default"), row(scores, "ISD", "ISD model")
    assert (default["RMSE"] <= 0.75, default["r"] >= 0.9, isd["RMSE"] <= 1.2) == (True, True, True), (default, isd)
    surveyed = row(scores, "Cart-ASUR", "Eq. 2.2")
    assert [model.uncertainty for model in MODELS.values()] == approx([surveyed["RMSE"], isd["RMSE"]], abs=0.05)
    fitted = pleasantness.fit_isd(pleasantness.isd_answers(real.read_table(data / "eval" / "surveys" / "isd.csv")))
    shipped = MODELS["isd"]
    assert (shipped.intercept, shipped.loudness, *shipped.sources) == approx(
        (fitted.intercept, fitted.loudness, *fitted.sources), abs=0.001
    )
    levels, ratings = (
        real.read_table(data / "eval" / "listening_test" / name) for name in ("indicators.csv", "ratings.csv")
    )
    offset = pleasantness.fit_loudness_offset(levels["l50_db"].to_numpy(), ratings["loudness"].to_numpy())
    assert MODELS["listening"].loudness_line[1] == approx(offset, abs=0.01)


def test_no_words_and_no_rhythm_get_through(scores):
    for name in ("Tierce", "Tierce, with no source"):
        cells = row(scores, "Speech", name)
        for condition in ("clean", "under traffic"):
            assert cells[f"Words, {condition}"] <= 0.02
            assert cells[f"Rhythm, {condition}"] <= 0.2
    assert row(scores, "Speech", "Noise shaped")["Rhythm, clean"] > 0.7


def test_every_baseline_trains_and_is_scored(data, tmp_path):
    parts = ("--part", "presence", "--part", "synthesis")
    tables = evaluate(data, tmp_path, *parts, "--baseline-steps", 10, "--judge-steps", 10, "--scenes", 20, "--clips", 1)
    assert 0 < row(tables, "Lorient, 15", "Thesis CNN+GRU")["Accuracy"] < 1
    for name in ("Pseudo-inverse", "Refining CNN", "Ad-SBSR", "Learned carriers"):
        assert row(tables, "Fidelity", name)["Log-spectral distance"] > 0


def test_synthesized_real_scenes_have_their_levels(data, tmp_path):
    paths = sorted((data / "eval").glob("*/frames/*.csv"))
    run("synth", *paths, "--out", tmp_path)
    for path in paths:
        frames, (audio, _) = reader.read(path).frames, soundfile.read(tmp_path / f"{path.stem}.wav")
        seconds = len(frames) // 8
        assert max(band_errors_db(frames[: seconds * 8], audio[: seconds * 32_000] * 1e4)) < 1.5, path


def laeq_db(levels_db):
    return to_db((to_energy(levels_db) @ A_GAINS).mean())


def test_bands_agrees_with_the_published_spectra(data, tmp_path):
    """Those come from a rectangular window, whose leakage of wind raises a scene's quietest bands."""
    full_scales_db = dict(
        real.read_table(data / "eval" / "listening_test" / "indicators.csv").select("scene", "full_scale_db").rows()
    )
    for audio in sorted((data / "eval").glob("*/audio/*.flac")):
        run("bands", audio, "--full-scale-db", full_scales_db.get(audio.stem, 93.98), "--out", tmp_path / "ours.csv")
        ours, theirs = (
            reader.read(path).frames.levels_db[:359]
            for path in (tmp_path / "ours.csv", audio.parent.parent / "frames" / f"{audio.stem}.csv")
        )
        samples, rate_hz = soundfile.read(audio)
        rectangular = to_db(band_energies(samples, rate_hz, taper=0)[:359]) + full_scales_db.get(audio.stem, 93.98)
        assert np.median(np.abs(ours - theirs)[:, 10:25]) < 1.2, audio
        assert laeq_db(rectangular) == approx(laeq_db(theirs), abs=0.5), audio  # so the window is all the difference
        assert laeq_db(ours) < laeq_db(theirs) + 0.3, audio
        if audio.stem in full_scales_db:  # these have no wind
            assert laeq_db(ours) == approx(laeq_db(theirs), abs=0.3), audio


def test_a_real_sensors_jittering_frames_of_20_bands(data):
    summary = json.loads(run("analyze", data / "eval" / "cense" / "sensor_frames_20_bands.csv", "--json").stdout)
    assert (summary["frames"], summary["covered_s"], round(summary["laeq_db"])) == (500, 62.5, 31)
    assert max(summary["presence"].values()) < 0.3
