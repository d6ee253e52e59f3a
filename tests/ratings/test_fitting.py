import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from ml.indicators.pleasantness import DEFAULT, MODELS, Model
from ml.ratings.fitting import Answers, fit, try_out
from ml.ratings.places import places_at

BASE = MODELS[DEFAULT]
TRUE = Model.of_weights([11, -0.08, -2.5, -0.5, 2])


def survey(model, places, each, seed=0, noise=1.5):
    random = np.random.default_rng(seed)
    place = np.arange(places).repeat(each)
    l50_db = random.uniform(52, 78, places)[place] + random.normal(0, 3, len(place))
    presence = (random.random((places, 3))[place] + random.normal(0, 0.2, (len(place), 3))).clip(0, 1)
    return Answers(place, l50_db, presence, model.from_measures(l50_db, presence) + random.normal(0, noise, len(place)))


@given(st.sampled_from(list(MODELS)), st.floats(20, 110), st.tuples(*[st.floats(0, 1)] * 3))
def test_a_model_is_the_same_by_its_weights(name, l50_db, presence):
    measures = np.array([l50_db]), np.array([presence])
    assert Model.of_weights(MODELS[name].weights).from_measures(*measures) == approx(
        MODELS[name].from_measures(*measures)
    )


def test_many_answers_give_the_town_s_own_weights_and_a_smaller_error():
    trial = try_out(survey(TRUE, 40, 50), BASE)
    assert trial.model.weights[1] == approx(-0.08, abs=0.02)
    assert trial.model.weights[2:] == approx(TRUE.weights[2:], abs=0.4)
    assert trial.own.places_rmse < min(trial.default.places_rmse, trial.constant.places_rmse) / 2
    assert trial.model.uncertainty == approx(trial.own.places_rmse, abs=0.05)


def test_answers_that_agree_with_the_default_leave_it_as_it_is():
    assert fit(survey(BASE, 5, 10, noise=0), BASE).weights == approx(BASE.weights, abs=1e-3)


def test_what_the_answers_cannot_show_stays_as_in_the_default():
    answers = survey(TRUE, 6, 20)
    answers.presence[:, 2] = 0
    assert fit(answers, BASE).weights[4] == approx(BASE.weights[4])


def test_a_flood_at_one_place_does_not_outvote_the_others():
    honest = survey(BASE, 12, 20)
    flood = np.full(5000, 99), np.full(5000, 65.0), np.full((5000, 3), 0.5), np.zeros(5000)
    flooded = Answers(*map(np.concatenate, zip(vars(honest).values(), flood, strict=True)))
    measures = honest.l50_db, honest.presence
    assert np.abs(fit(flooded, BASE).from_measures(*measures) - BASE.from_measures(*measures)).mean() < 0.7


def test_a_place_is_scored_by_a_model_that_never_saw_its_answers():
    answers = survey(BASE, 4, 20, noise=0)
    answers.pleasantness[answers.place == 0] += 3
    assert try_out(answers, BASE).own.by_place[0] == approx(-3, abs=0.01)


def test_sensors_a_few_steps_apart_are_one_place_so_neither_is_scored_on_the_other():
    degrees = np.array([[-3.36, 47.75], [-3.3601, 47.75], [-3.36, 47.7505], [-3.36, 47.75]])  # 7 m and 56 m away
    assert places_at(degrees).tolist() == [0, 0, 1, 0]


def test_few_places_are_refused_or_claim_no_more_than_the_default():
    assert [survey(TRUE, *size).are_enough for size in ((2, 500), (30, 4), (3, 16), (3, 17))] == [False] * 3 + [True]
    assert try_out(survey(BASE, 3, 20, noise=0), BASE).model.uncertainty == BASE.uncertainty
