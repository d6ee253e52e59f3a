"""The uncertainty of a difference between two periods, from how much their days vary.

The hours of a day share its weather and its traffic, so a day is one observation. Days are not independent either,
and a few weeks cannot say by how much: a plain estimate of their correlation is too low, and its interval too narrow.
So the interval is averaged over a grid of covariances, each weighted by its restricted likelihood (Harville 1974).
"""

from itertools import product

import numpy as np
from scipy.optimize import brentq
from scipy.special import softmax, stdtr

CONFIDENCE = 0.95
CORRELATIONS = (0, 0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9)  # of the lasting part, from one day to the next
PASSING_SHARES = (0.05, 0.35, 0.7)  # of the variance: what the next day does not inherit, and gaps make larger
SPREADS = (0.6, 1, 1 / 0.6)  # after against before, since a change may also make a place more regular, or less
_CORRELATION, _PASSING, _SPREAD = np.array(list(product(CORRELATIONS, PASSING_SHARES, SPREADS))).T[:, :, None]


def freedom(kind: np.ndarray) -> int:
    """The days that are left to measure variation by, once each kind of day and the change are fitted."""
    return len(kind) - len(np.unique(kind)) - 1


def half_width(
    day: np.ndarray, kind: np.ndarray, after: np.ndarray, weight: np.ndarray, departure: np.ndarray, filled: np.ndarray
) -> float:
    """Of the interval of the weighted mean after, less that before. `filled` is the share of each day that has data."""
    design = np.column_stack([kind[:, None] == np.unique(kind), after]).astype(float)
    spread = _SPREAD**after
    lasting = ((1 - _PASSING) * _CORRELATION ** np.arange(np.ptp(day) + 1))[:, abs(day[:, None] - day)]
    covariance = (lasting + (_PASSING / filled)[:, None] * np.eye(len(day))) * spread[:, None] * spread[:, :, None]

    # (covariances, columns, columns). The factor's last diagonal entry is the norm of the residuals.
    columns = np.column_stack([design, departure])
    products = columns.T @ np.linalg.solve(covariance, columns)
    products[:, -1, -1] += 1e-12 * (1 + products[:, -1, -1])  # days that do not vary at all
    diagonal = np.linalg.cholesky(products).diagonal(axis1=1, axis2=2)
    residual, degrees = diagonal[:, -1], freedom(kind)
    likelihood = softmax(
        -np.linalg.slogdet(covariance)[1] / 2 - np.log(diagonal[:, :-1]).sum(axis=1) - degrees * np.log(residual)
    )
    contrast = np.where(after, weight, -weight)
    error = residual * np.sqrt(covariance @ contrast @ contrast / degrees)
    return brentq(lambda width: likelihood @ stdtr(degrees, width / error) - (1 + CONFIDENCE) / 2, 0, 20 * error.max())
