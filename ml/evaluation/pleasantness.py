"""The thesis's pleasantness models and ours, against listeners and passers-by."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from ml.acoustics.bands import STANDARD_HZ, to_db, to_energy
from ml.acoustics.frames import US, Frames
from ml.acoustics.grid import Window
from ml.evaluation import real
from ml.evaluation.presence_baselines import tfsd
from ml.evaluation.report import Cell, Table, pearson, rmse
from ml.indicators.minutes import Minutes
from ml.indicators.pleasantness import DEFAULT, MODELS, Model
from ml.indicators.seconds import analyse
from ml.presence import model as presence
from ml.ratings.places import by_places_left_out, place_means
from ml.scenes.labels import by_second
from ml.sources import MAIN_SOURCES

EQ_2_14 = (0.18, -3.52)
EQ_2_2 = replace(MODELS[DEFAULT], loudness_line=EQ_2_14)
EQ_2_15 = Model("", 7.11, -0.38, (-0.14, 0.20, 0.15), EQ_2_14)


def as_printed(model: Model, minutes: Minutes) -> np.ndarray:
    """With eqs. 2.11 to 2.14, which take the thesis's own presence and L50 to ratings."""
    return model.from_ratings(
        np.polyval(EQ_2_14, minutes.l50_db), minutes.presence * (6.65, 6.46, 7.15) + (0, 1.64, 2.58)
    )


def eq_2_8(l50_db: np.ndarray, birds: np.ndarray) -> np.ndarray:
    return 16.74 - 0.18 * l50_db + 1.01 * birds


def eq_2_9(l50_db: np.ndarray, l10_db: np.ndarray, l90_db: np.ndarray) -> np.ndarray:
    return 18.67 - 0.20 * l50_db - 0.02 * (l10_db - l90_db)


def eq_2_10(frames: Frames) -> float:
    seconds_db = to_db(by_second(to_energy(frames.levels_db[: len(frames) // 8 * 8])))
    l50_db = float(np.median(seconds_db[:, STANDARD_HZ.index(1000)]))
    return 30.18 - 0.16 * l50_db + 8.92 * tfsd(seconds_db, 500) + 2.99 * tfsd(frames.levels_db, 4000)


def on_ratings(model: presence.Model, folder: Path) -> Iterator[Table]:
    yield _listening_test(model, real.listening_test(folder))
    survey = real.read_table(folder / "surveys" / "cartasur.csv")
    yield Table(f"Cart-ASUR, {len(survey)} situations, from rated loudness and sources", _from_ratings(survey))
    yield _isd(real.read_table(folder / "surveys" / "isd.csv"))


def fit_loudness_offset(l50_db: np.ndarray, loudness: np.ndarray) -> float:
    return float(np.mean(loudness - EQ_2_14[0] * l50_db))


def isd_answers(survey: pl.DataFrame) -> pl.DataFrame:
    """The survey's scales from 1 to 5, moved to 0 to 10."""
    names = {
        "pleasant": "pleasantness",
        "traffic_noise": "traffic",
        "human_sounds": "voices",
        "natural_sounds": "birds",
    }
    moved = (((pl.col(theirs) - 1) * 2.5).alias(ours) for theirs, ours in names.items())
    return survey.select("location", "l50_db", *moved).drop_nulls()


def fit_isd(answers: pl.DataFrame) -> Model:
    """Least squares on single answers. Voices are left out: their sign changes from place to place."""
    inputs = np.column_stack([np.ones(len(answers)), answers.select("l50_db", "traffic", "birds")])
    intercept, level, traffic, birds = np.linalg.lstsq(inputs, answers["pleasantness"].to_numpy())[0].tolist()
    return Model("", intercept, level, (traffic, 0, birds))


def _scores(predicted: np.ndarray, rated: np.ndarray) -> dict[str, Cell]:
    return {"RMSE": rmse(predicted - rated), "r": pearson(predicted, rated), "Bias": float(np.mean(predicted - rated))}


def _from_ratings(ratings: pl.DataFrame) -> dict[str, dict[str, Cell]]:
    inputs, rated = (
        (ratings["loudness"].to_numpy(), ratings.select(MAIN_SOURCES).to_numpy()),
        ratings["pleasantness"].to_numpy(),
    )
    models = {"Eq. 2.2, from ratings": EQ_2_2, "Eq. 2.15, from ratings": EQ_2_15}
    return {name: _scores(model.from_ratings(*inputs), rated) for name, model in models.items()}


def _listening_test(model: presence.Model, scenes: real.RatedScenes) -> Table:
    # Each scene is shorter than a minute, so laid a minute apart they are one minute each.
    runs = [frames.delayed(60 * US * number) for number, frames in enumerate(scenes.frames)]
    minutes = Minutes.of(
        np.concatenate(analyse([Window([run], 60 * n, 60 * n + 60) for n, run in enumerate(runs)], model))
    )
    assert minutes is not None
    loudness, places = scenes.ratings["loudness"].to_numpy(), scenes.ratings["location"].to_numpy()

    def with_our_offset(base: Model) -> np.ndarray:
        def predict(rows: np.ndarray) -> np.ndarray:
            offset = fit_loudness_offset(minutes.l50_db[rows], loudness[rows])
            return replace(base, loudness_line=(EQ_2_14[0], offset)).rate(minutes)

        return by_places_left_out(places, predict)

    rated, printed = scenes.ratings["pleasantness"].to_numpy(), np.array(list(map(eq_2_10, scenes.frames)))
    predictions = {
        "Default: eq. 2.2 with our loudness offset, by places left out": with_our_offset(EQ_2_2),
        "Eq. 2.15 with our loudness offset, by places left out": with_our_offset(EQ_2_15),
        "Eq. 2.2 with eqs. 2.11 to 2.14 as printed": as_printed(EQ_2_2, minutes),
        "Eq. 2.8": eq_2_8(minutes.l50_db, minutes.presence[:, 2]),
        "Eq. 2.9": eq_2_9(minutes.l50_db, minutes.l10_db, minutes.l90_db),
        "Eq. 2.10 as printed": printed,
        "Eq. 2.10 with its offset fitted, by places left out": by_places_left_out(
            places, lambda rows: printed + (rated - printed)[rows].mean()
        ),
        "Eq. 2.15 with eqs. 2.11 to 2.14 as printed": as_printed(EQ_2_15, minutes),
        "ISD model": MODELS["isd"].rate(minutes),
    }
    rows = {name: _scores(predicted, rated) for name, predicted in predictions.items()}
    return Table(f"Listening test, {len(rated)} scenes, from their frames", rows | _from_ratings(scenes.ratings))


def _isd(survey: pl.DataFrame) -> Table:
    answers = isd_answers(survey)
    places, l50_db = answers["location"].to_numpy(), answers["l50_db"].to_numpy()
    rated, perceived = answers["pleasantness"].to_numpy(), answers.select(MAIN_SOURCES).to_numpy()
    default = MODELS[DEFAULT]
    predictions = {
        "ISD model, by places left out": by_places_left_out(
            places, lambda rows: fit_isd(answers.filter(rows)).from_ratings(l50_db, perceived)
        ),
        "The mean of the other places": by_places_left_out(
            places, lambda rows: np.full(len(rated), rated[rows].mean())
        ),
        "Default": default.from_measures(l50_db, perceived / 10),
        "Eq. 2.8": eq_2_8(l50_db, perceived[:, 2] / 10),
    }
    rows = {
        name: _scores(place_means(places, predicted), place_means(places, rated))
        for name, predicted in predictions.items()
    }
    return Table(f"ISD, means of {len(set(places))} places, from measured levels and rated sources", rows)
