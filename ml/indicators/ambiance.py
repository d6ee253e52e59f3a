"""Which of the thesis's five kinds of place a minute sounds like: a logistic model, fitted with the presence model."""

import numpy as np

from ml.indicators.minutes import Minutes
from ml.presence.model import Model
from ml.scenes.ambiances import AMBIANCES

NAMES = tuple(AMBIANCES)


def features(minutes: Minutes) -> np.ndarray:
    return np.column_stack([(minutes.la50_db - 55) / 10, minutes.presence, minutes.share])


def classify(minutes: Minutes, model: Model) -> np.ndarray:
    """(minutes,) indices into `NAMES`."""
    fitted = model.card["ambiance"]
    return np.argmax(features(minutes) @ np.transpose(fitted["weights"]) + fitted["intercepts"], axis=1)
