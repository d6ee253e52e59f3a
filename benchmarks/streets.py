"""The estimate between sensors in an invented city, beside scikit-learn's Gaussian process on straight distances.

`python -m benchmarks.streets [SENSORS]`
"""

import sys
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import shapely
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process.kernels import Matern, WhiteKernel
from threadpoolctl import threadpool_limits

from ml.interpolation.contours import contours
from ml.interpolation.estimate import errors, estimate
from ml.interpolation.layout import SurfaceLayout, lay_out
from ml.interpolation.pieces import cut
from ml.interpolation.scales import LEVEL

BLOCK_M = 100


def city(count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Sensors, their levels, streets and their classes: a grid with five blocks to a sensor."""
    rng, rows = np.random.default_rng(1), int(np.sqrt(5 * count))
    across = np.array([[(0, row), (rows - 1, row)] for row in range(rows)]) * BLOCK_M
    lines, street = cut(shapely.linestrings(np.vstack([across, across[:, :, ::-1]])), BLOCK_M)
    main, homes = street % 6 == 0, rng.choice(len(lines), count, replace=False)
    sensors = shapely.get_coordinates(shapely.line_interpolate_point(lines[homes], rng.uniform(0, BLOCK_M, count)))
    levels_db = 52 + 12 * main[homes] + 3 * np.sin(sensors / 400).sum(axis=1) + rng.normal(0, 1.5, count)
    return sensors, levels_db, lines, np.where(main, "primary", "residential").astype(object)


def timed(name: str, work: Callable[[], Any]) -> Any:
    began = time.process_time()
    result = work()
    print(f"| {name} | {time.process_time() - began:.2f} |", flush=True)
    return result


def main(count: int) -> None:
    sensors, levels_db, lines, classes = city(count)
    print(f"| {count:,} sensors, {shapely.length(lines).sum() / 1000:,.0f} km of streets | CPU-seconds |\n|---|--:|")
    layout = timed("Laying out, once for each base map and set of sensors", lambda: lay_out(sensors, lines, classes))
    timed(
        f"An estimate of {len(layout.targets):,} pieces, with its fit, intervals and leave-one-out error",
        lambda: errors(sensors, levels_db, estimate(layout, levels_db, LEVEL).left_out),
    )
    peer = GaussianProcessRegressor(Matern(300, nu=0.5) + WhiteKernel(0.3), optimizer=None, normalize_y=True)
    timed(
        "scikit-learn on the same pieces, with intervals, a fixed kernel and no error",
        lambda: [peer.fit(sensors, levels_db), *(peer.predict(p, True) for p in np.array_split(layout.targets, 10))],
    )
    surface = lay_out(sensors, lines[:0], classes[:0])
    assert isinstance(surface, SurfaceLayout)
    timed("Contours, with no streets", lambda: list(contours(surface, estimate(surface, levels_db, LEVEL), 1)))


if __name__ == "__main__":
    with threadpool_limits(1):
        main(int(sys.argv[1]) if sys.argv[1:] else 2000)
