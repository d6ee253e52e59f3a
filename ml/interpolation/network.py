"""Distance along the streets, in a form that a Gaussian process can use.

A covariance of shortest paths is not positive definite on a network with loops, and can give negative variances. So the
pieces get coordinates, in many dimensions, whose straight distances come near their shortest paths (landmark
multidimensional scaling). Any covariance that is valid in space is valid on those.
"""

import numpy as np
import shapely
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra
from scipy.spatial import Delaunay
from scipy.spatial.distance import cdist

from ml.interpolation.pieces import middles

TOUCHING_M = 3  # lines meet where they cross or nearly touch, since few files but OpenStreetMap's share vertices
DETOUR, WALL_M = 3, 50  # sound also goes over roofs and water, as if by a way this much longer
MARGIN_M = 200  # how far outside a patch a path may go
SPREAD_LANDMARKS, DIMENSIONS = 48, 48
WEAKEST_AXIS = 0.3  # of the strongest negative one. Weaker axes describe the misfit, and would magnify it.


class Network:
    def __init__(self, pieces: np.ndarray, flow: np.ndarray) -> None:
        self.pieces, self.middles = pieces, middles(pieces)
        self.tree = shapely.STRtree(pieces)
        one, other = self.tree.query(pieces, "dwithin", distance=TOUCHING_M)
        # Turning into another class of road changes the sound more than going on does.
        stretch = 1 + np.abs(np.log(flow[one] / flow[other]))
        length_m = np.hypot(*(self.middles[one] - self.middles[other]).T) * stretch + 0.01
        shape = (len(pieces), len(pieces))
        # Closeness, since of two ways between the same pieces the shorter must stay, and no way at all is 0.
        self.graph = csr_array((1 / length_m, (one, other)), shape=shape)
        if len(pieces) > 3:
            starts, other = Delaunay(self.middles, qhull_options="QJ").vertex_neighbor_vertices
            one = np.repeat(np.arange(len(pieces)), np.diff(starts))
            length_m = DETOUR * np.hypot(*(self.middles[one] - self.middles[other]).T) + WALL_M
            self.graph = self.graph.maximum(csr_array((1 / length_m, (one, other)), shape=shape))
        self.graph.data = 1 / self.graph.data

    def embed(self, pieces: np.ndarray, sensors: np.ndarray, near: int) -> tuple[np.ndarray, np.ndarray]:
        """Coordinates for some pieces, by number, and for sensors at (n, 2), of which the first `near` matter most."""
        points = np.vstack([self.middles[pieces], sensors[:near]])
        area = shapely.buffer(shapely.convex_hull(shapely.multipoints(points)), MARGIN_M)
        nodes = np.union1d(self.tree.query(area, "intersects"), pieces)
        if not len(nodes):
            return np.empty((0, 2)), sensors
        where, own = self.middles[nodes], np.searchsorted(nodes, pieces)
        homes = shapely.STRtree(self.pieces[nodes]).nearest(shapely.points(sensors))
        wanted = np.union1d(own, homes[:near])
        landmarks = np.union1d(homes[:near], wanted[_spread(where[wanted], SPREAD_LANDMARKS)])

        paths = dijkstra(self.graph[nodes][:, nodes], indices=landmarks)
        squared = np.minimum(paths, DETOUR * cdist(where[landmarks], where) + WALL_M) ** 2  # (landmarks, nodes)
        centring = np.eye(len(landmarks)) - 1 / len(landmarks)
        spread, axes = np.linalg.eigh(-centring @ squared[:, landmarks] @ centring / 2)
        kept = np.flatnonzero(spread > max(-spread[0] * WEAKEST_AXIS, 1))[-DIMENSIONS:]
        placed = (squared.T - squared[:, landmarks].mean(axis=1)) @ (axes[:, kept] / np.sqrt(spread[kept]) / 2)
        # Two more axes hold how far a sensor stands from its piece.
        return np.pad(placed[own], ((0, 0), (0, 2))), np.hstack([placed[homes], sensors - where[homes]])


def _spread(points: np.ndarray, count: int) -> list[int]:
    """Some of the points, each as far as can be from those before it."""
    chosen, distance = [], np.full(len(points), np.inf)
    for _ in range(min(count, len(points))):
        chosen.append(int(distance.argmax()))
        distance = np.minimum(distance, np.hypot(*(points - points[chosen[-1]]).T))
    return chosen
