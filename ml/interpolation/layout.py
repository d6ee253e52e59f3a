"""Where to estimate, and from which sensors. It depends on positions only, so it serves every indicator and period.

A large network is split into patches of neighbouring sensors, each with a process of its own that also hears the
sensors around it. The cost then grows with the number of sensors, and not with its cube.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import shapely
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

from ml.interpolation import roads
from ml.interpolation.network import Network
from ml.interpolation.pieces import cut
from ml.interpolation.process import Places

REACH_M = 500  # no sensor says anything of a place farther than this
PIECE_M, MAX_PIECES = 25, 20_000
CELL_M, MAX_CELLS = 15, 30_000
PATCH_SENSORS, HEARD_SENSORS, SPARE_SENSORS = 32, 64, 256


@dataclass(frozen=True)
class Patch:
    targets: np.ndarray  # by number
    target_places: Places
    sensors: np.ndarray  # by number, the nearest first. The spare ones stand in for those that are silent.
    sensor_places: Places
    own: int  # how many of them are its own


@dataclass(frozen=True)
class Layout:
    sensors: np.ndarray  # (n, 2), in metres
    targets: np.ndarray  # (p, 2): where to estimate
    patches: list[Patch]


@dataclass(frozen=True)
class StreetLayout(Layout):
    pieces: np.ndarray  # the targets, as lines
    lines: np.ndarray  # the number of the line that each was cut from


@dataclass(frozen=True)
class SurfaceLayout(Layout):
    grids: list[tuple[np.ndarray, np.ndarray]]  # x and y of one for each group of sensors; the targets, row by row


def lay_out(sensors: np.ndarray, lines: np.ndarray, classes: np.ndarray) -> StreetLayout | SurfaceLayout:
    """Along the lines, in metres, that are within reach of the sensors; or, if none is, over the ground around them."""
    if not len(sensors):
        return SurfaceLayout(sensors, sensors, [], [])
    flow, tree = roads.flows(classes), shapely.STRtree(shapely.points(sensors))
    (near, _), distance_m = tree.query_nearest(lines, REACH_M, return_distance=True, all_matches=False)
    walked = (classes[near] != "rail") & (shapely.length(lines[near]) > 0)
    if not walked.any():
        return _over_surface(sensors)
    # In a large city paths and drives give way first, then the streets farthest from a sensor, and pieces get longer.
    order = np.lexsort([distance_m[walked], flow[near][walked] <= roads.FLOWS["service"]])
    chosen = np.sort(near[walked][order[: MAX_PIECES * 3 // 4]])
    lengths_m, piece_m = shapely.length(lines[chosen]), float(PIECE_M)
    while np.maximum(np.round(lengths_m / piece_m), 1).sum() > MAX_PIECES:
        piece_m *= 1.1
    pieces, line = cut(lines[chosen], piece_m)
    reached = np.sort(tree.query_nearest(pieces, REACH_M + 1, all_matches=False)[0])
    pieces, line = pieces[reached], chosen[line[reached]]

    network = Network(pieces, flow[line])
    exposure_db = roads.exposure_db(lines[near], flow[near], np.vstack([network.middles, sensors]))
    patches = _patches(sensors, network.middles, exposure_db, network.embed)
    return StreetLayout(sensors, network.middles, list(patches), pieces, line)


def _over_surface(sensors: np.ndarray) -> SurfaceLayout:
    tree = KDTree(sensors)
    count, group = connected_components(tree.sparse_distance_matrix(tree, 2 * REACH_M, p=np.inf), directed=False)
    boxes = np.array([(sensors[group == n].min(axis=0), sensors[group == n].max(axis=0)) for n in range(count)])
    middle, size = boxes.mean(axis=1), boxes[:, 1] - boxes[:, 0] + 2 * REACH_M
    cell_m = max(CELL_M, np.sqrt(size.prod(axis=1).sum() / MAX_CELLS))
    steps = np.ceil(size / cell_m / 2)
    grids = [
        (x + np.arange(-across, across + 1) * cell_m, y + np.arange(-up, up + 1) * cell_m)
        for (x, y), (across, up) in zip(middle, steps, strict=True)
    ]
    nodes = np.vstack([np.stack(np.meshgrid(x, y), axis=-1).reshape(-1, 2) for x, y in grids])
    unknown_db = np.full(len(nodes) + len(sensors), np.nan)
    patches = _patches(sensors, nodes, unknown_db, lambda targets, heard, _: (nodes[targets], heard))
    return SurfaceLayout(sensors, nodes, list(patches), grids)


def _patches(
    sensors: np.ndarray,
    targets: np.ndarray,
    exposure_db: np.ndarray,  # of the targets, then of the sensors
    embed: Callable[[np.ndarray, np.ndarray, int], tuple[np.ndarray, np.ndarray]],
) -> Iterator[Patch]:
    nearest, everyone = KDTree(sensors).query(targets)[1], np.arange(len(sensors))
    for own in [everyone] if len(sensors) <= HEARD_SENSORS else _halved(sensors, everyone):
        distance_m = cdist(sensors[own], sensors).min(axis=0)
        distance_m[own] = -1
        heard, mine = np.argsort(distance_m, kind="stable")[:SPARE_SENSORS], np.flatnonzero(np.isin(nearest, own))
        of_targets, of_sensors = embed(mine, sensors[heard], HEARD_SENSORS)
        sensor_places = Places(of_sensors, exposure_db[len(targets) + heard])
        yield Patch(mine, Places(of_targets, exposure_db[mine]), heard, sensor_places, len(own))


def _halved(points: np.ndarray, which: np.ndarray) -> list[np.ndarray]:
    if len(which) <= PATCH_SENSORS:
        return [which]
    order = which[np.argsort(points[which, np.ptp(points[which], axis=0).argmax()], kind="stable")]
    return [part for half in np.array_split(order, 2) for part in _halved(points, half)]
