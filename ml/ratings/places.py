"""Answers at one place resemble each other, so a model is judged on places that it has not seen."""

from collections.abc import Callable

import numpy as np
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from ml.interpolation.plane import Plane

SAME_PLACE_M = 20


def places_at(degrees: np.ndarray) -> np.ndarray:
    """A number for each of (n, 2) positions. Two sensors on one pole, or one whose marker was nudged, share it."""
    spots, spot = np.unique(degrees, axis=0, return_inverse=True)
    tree = KDTree(Plane.around(spots).metres(spots))
    near = tree.sparse_distance_matrix(tree, SAME_PLACE_M, output_type="coo_matrix")
    return connected_components(near, directed=False)[1][spot]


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
