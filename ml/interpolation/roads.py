"""What a road's class says about a place before anything is measured there."""

import numpy as np
import shapely
from scipy.spatial import KDTree

from ml.interpolation.pieces import cut, middles

# Vehicles a day, by OpenStreetMap's classes. Only rough ratios matter: the sensors decide how much they count.
PATH_FLOW, USUAL_FLOW = 30, 700
FLOWS = {
    **dict.fromkeys(("motorway", "motorway_link"), 40_000),
    **dict.fromkeys(("trunk", "trunk_link"), 25_000),
    **dict.fromkeys(("primary", "primary_link"), 15_000),
    **dict.fromkeys(("secondary", "secondary_link"), 8000),
    **dict.fromkeys(("tertiary", "tertiary_link"), 4000),
    **dict.fromkeys(("unclassified", "busway"), 1000),
    **dict.fromkeys(("residential", "road"), USUAL_FLOW),
    "rail": 500,
    **dict.fromkeys(("living_street", "service"), 200),
    **dict.fromkeys(("pedestrian", "footway", "path", "steps", "cycleway", "track", "bridleway"), PATH_FLOW),
    **dict.fromkeys(("corridor", "platform", "access_ramp"), PATH_FLOW),
}
EARSHOT_M = 200
KERB_M = 12  # nobody listens from the middle of the road
MAX_EMITTERS, HEARD_EMITTERS = 100_000, 128


def flows(classes: np.ndarray) -> np.ndarray:
    return np.array([FLOWS.get(name, USUAL_FLOW) for name in classes], float)


def exposure_db(lines: np.ndarray, flow: np.ndarray, points: np.ndarray) -> np.ndarray:
    """The level, less a constant, that the roads' usual traffic would make at (n, 2) points in the open.

    NaN beyond the area that the roads cover, where there may be others.
    """
    emitters, line = cut(lines, max(25, shapely.length(lines).sum() / MAX_EMITTERS))
    centres, lengths_m = middles(emitters), shapely.length(emitters)
    chords = np.subtract(*(shapely.get_coordinates(shapely.get_point(emitters, end)) for end in (-1, 0)))
    tree, bearings, energy = KDTree(centres), np.exp(-1j * np.arctan2(chords[:, 1], chords[:, 0])), []
    for some in np.array_split(points, len(points) // 2000 + 1):
        _, heard = tree.query(some, HEARD_EMITTERS, distance_upper_bound=EARSHOT_M)
        point, rank = np.nonzero(heard < len(centres))
        heard = heard[point, rank]
        # Each emitter is a line, heard by the angle that it fills. As points, they would make the middles of the
        # streets' pieces louder than the sensors between them.
        offset = (some[point] - centres[heard]) @ [1, 1j] * bearings[heard]
        aside_m, length_m = np.hypot(offset.imag, KERB_M), lengths_m[heard]
        angle = np.arctan2(length_m * aside_m, aside_m**2 + offset.real**2 - length_m**2 / 4)
        energy.append(np.bincount(point, flow[line[heard]] * angle / aside_m, len(some)))
    covered = shapely.buffer(shapely.convex_hull(shapely.geometrycollections(lines)), 2 * KERB_M)
    # A town is never quieter than a path makes it.
    level_db = 10 * np.log10(np.maximum(np.concatenate(energy), PATH_FLOW * np.pi / KERB_M))
    return np.where(shapely.contains_xy(covered, points), level_db, np.nan)
