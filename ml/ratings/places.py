"""Answers at one place resemble each other, so a model is judged on places that it has not seen."""

from collections.abc import Callable

import numpy as np


def by_places_left_out(places: np.ndarray, predict: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    """`predict` is given the rows that it may fit on, and answers for all."""
    predicted = np.zeros(len(places))
    for place in np.unique(places):
        predicted[places == place] = predict(places != place)[places == place]
    return predicted


def place_means(places: np.ndarray, values: np.ndarray) -> np.ndarray:
    """In the order of `np.unique(places)`."""
    _, place, counts = np.unique(places, return_inverse=True, return_counts=True)
    return np.bincount(place, values) / counts
