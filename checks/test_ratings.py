"""A site's own pleasantness model, on real surveys. Rated sources stand in for predicted ones. `-s` prints scores."""

import numpy as np
import pytest

from ml.evaluation import real
from ml.evaluation.pleasantness import isd_answers
from ml.evaluation.report import rmse
from ml.indicators.pleasantness import DEFAULT, MODELS
from ml.ratings.fitting import MIN_ANSWERS, MIN_PLACES, Answers, fit, try_out
from ml.ratings.places import place_means
from ml.sources import MAIN_SOURCES

BASE = MODELS[DEFAULT]


def answers_of(table, place, l50_db):
    presence = table.select(MAIN_SOURCES).to_numpy() / 10
    return Answers(table[place].to_numpy(), l50_db, presence, table["pleasantness"].to_numpy())


@pytest.fixture(scope="module")
def isd(data):
    table = isd_answers(real.read_table(data / "eval" / "surveys" / "isd.csv"))
    return answers_of(table, "location", table["l50_db"].to_numpy())


def scores(name, answers):
    trial = try_out(answers, BASE)
    found = [score.places_rmse for score in (trial.own, trial.default, trial.constant)]
    print(f"\n{name}: {len(answers)} answers, {trial.places} places; own, default, constant:", np.round(found, 2))
    return found


def test_on_the_isd_it_beats_the_default_and_a_constant(isd):
    own, default, constant = scores("ISD", isd)
    assert own < min(0.8 * default, constant)


def test_on_cart_asur_it_beats_a_constant_and_does_not_spoil_the_default(data):
    table = real.read_table(data / "eval" / "surveys" / "cartasur.csv").drop_nulls()
    slope, offset = BASE.loudness_line  # it has no levels, so they are taken from its rated loudness
    own, default, constant = scores(
        "Cart-ASUR", answers_of(table, "place", (table["loudness"].to_numpy() - offset) / slope)
    )
    assert own < min(default + 0.05, constant)


def test_the_smallest_survey_that_is_allowed_usually_helps_at_other_places(isd):
    random, errors = np.random.default_rng(0), []
    for _ in range(300):
        known = np.isin(isd.place, places := random.choice(np.unique(isd.place), MIN_PLACES, replace=False))
        rows = [
            random.permutation(np.flatnonzero(isd.place == place))[: MIN_ANSWERS // MIN_PLACES + 1] for place in places
        ]
        rest, own = isd.only(~known), fit(isd.only(np.concatenate(rows)), BASE)
        misses = [model.from_measures(rest.l50_db, rest.presence) - rest.pleasantness for model in (own, BASE)]
        errors.append([rmse(place_means(rest.place, miss)) for miss in misses])
    own, default = np.transpose(errors)
    print(
        f"\nISD, 3 places: own {own.mean():.2f}, default {default.mean():.2f}, better in {np.mean(own < default):.0%}"
    )
    assert np.mean(own < default) > 0.7
