"""A Bayesian linear model with a default as its prior, and an offset for each place that it does not keep."""

from dataclasses import dataclass

import numpy as np

from ml.indicators.pleasantness import Model
from ml.ratings.places import by_places_left_out, place_means

# Standard deviations in points of pleasantness. They are assumed, and tuned on no survey.
ANSWER_SD = 2  # between people who hear the same
PLACE_SD = 1  # between places that measure the same: their looks, their use, who goes there
PRIOR_SD = np.array([2, 0.05, 1.5, 1.5, 1.5])  # from the default: overall, for a dB, and for each source always heard

MIN_ANSWERS = 50
MIN_PLACES, FEW_PLACES = 3, 8
MIN_AT_A_PLACE = 5  # for its mean to be worth predicting
MAX_FOLDS = 30


@dataclass(frozen=True)
class Answers:
    place: np.ndarray
    l50_db: np.ndarray
    presence: np.ndarray  # (answers, 3): traffic, voices, birds, from 0 to 1
    pleasantness: np.ndarray

    def __len__(self) -> int:
        return len(self.place)

    def only(self, rows: np.ndarray) -> "Answers":
        return Answers(self.place[rows], self.l50_db[rows], self.presence[rows], self.pleasantness[rows])

    @property
    def scored(self) -> np.ndarray:
        """For each place, whether it has enough answers for its mean to count in an error."""
        return np.unique(self.place, return_counts=True)[1] >= MIN_AT_A_PLACE

    @property
    def are_enough(self) -> bool:
        return len(self) >= MIN_ANSWERS and int(self.scored.sum()) >= MIN_PLACES


@dataclass(frozen=True)
class Score:
    by_place: np.ndarray  # the mean error at each scored place
    answers_rmse: float

    @property
    def places_rmse(self) -> float:
        return _rms(self.by_place)

    @property
    def bias(self) -> float:
        return float(self.by_place.mean())


@dataclass(frozen=True)
class Trial:
    model: Model  # fitted on every answer
    own: Score  # of the same fitting, on places left out
    default: Score
    constant: Score  # of the mean of the other places, which knows nothing of the sound

    @property
    def places(self) -> int:
        return len(self.own.by_place)

    @property
    def closer_places(self) -> int:
        return int((np.abs(self.own.by_place) < np.abs(self.default.by_place)).sum())


def fit(answers: Answers, default: Model) -> Model:
    inputs = np.column_stack([np.ones(len(answers)), answers.l50_db, answers.presence])
    centre = np.append(0, inputs[:, 1:].mean(axis=0))  # so that the constant's prior is about a usual moment
    table = np.column_stack([inputs - centre, answers.pleasantness - inputs @ default.weights])
    # Generalised least squares: with this share of its place's mean taken off, each answer is independent.
    # So a thousand answers at one place say little more about other places than twenty do.
    _, place, counts = np.unique(answers.place, return_inverse=True, return_counts=True)
    shared = 1 - ANSWER_SD / np.sqrt(ANSWER_SD**2 + counts * PLACE_SD**2)
    table -= np.column_stack([shared * place_means(place, column) for column in table.T])[place]
    x, y = table[:, :-1], table[:, -1]
    change = np.linalg.solve(x.T @ x + np.diag((ANSWER_SD / PRIOR_SD) ** 2), x.T @ y)
    change[0] -= centre @ change
    return Model.of_weights((default.weights + change).round(4).tolist())


def try_out(answers: Answers, default: Model) -> Trial:
    """For answers that `are_enough`."""
    measures, rated, scored = (answers.l50_db, answers.presence), answers.pleasantness, answers.scored
    place = np.unique(answers.place, return_inverse=True)[1]

    def score(predicted: np.ndarray) -> Score:
        return Score(place_means(place, predicted - rated)[scored], _rms(predicted - rated))

    folds = place % MAX_FOLDS
    own = score(by_places_left_out(folds, lambda rows: fit(answers.only(rows), default).from_measures(*measures)))
    constant = score(by_places_left_out(folds, lambda rows: np.full(len(rated), rated[rows].mean())))
    # A few places can agree by luck, and that must not pass for precision.
    uncertainty = max(own.places_rmse, default.uncertainty if scored.sum() < FEW_PLACES else 0.1)
    model = Model.of_weights(fit(answers, default).weights.tolist(), uncertainty=round(uncertainty, 1))
    return Trial(model, own, score(default.from_measures(*measures)), constant)


def _rms(errors: np.ndarray) -> float:
    return float(np.linalg.norm(errors) / np.sqrt(len(errors)))
