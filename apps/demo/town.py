"""The plan of the invented town, in metres east and north of its centre."""

from dataclasses import dataclass
from functools import cache

import numpy as np
import shapely
from shapely import LineString, Point, Polygon
from shapely.geometry.base import BaseGeometry

CENTRE = (-27.0, 46.0)  # in the open ocean, so that it can be taken for no real place
AVENUES = (
    "West Road",
    "Mill Street",
    "Tanners Lane",
    "High Street",
    "Bell Lane",
    "Orchard Street",
    "Lark Lane",
    "East Road",
)
STREETS = ("South Road", "Ropewalk", "Wharf Street", "Market Street", "School Lane", "North Road")
MAIN_ROADS = {"West Road": "primary", "North Road": "primary", "High Street": "secondary", "Wharf Street": "secondary"}
SENSORS = 40


@dataclass(frozen=True)
class Part:
    kind: str
    geometry: BaseGeometry
    name: str = ""
    subkind: str = ""


@dataclass(frozen=True)
class Spot:
    """Where a sensor stands."""

    name: str
    ambiance: str
    point: Point
    level_db: float  # of the background, by day


def to_degrees(geometry: BaseGeometry) -> BaseGeometry:
    scale = np.array([1 / np.cos(np.radians(CENTRE[1])), 1]) / 111_320
    return shapely.transform(geometry, lambda metres: (metres * scale + CENTRE).round(6))


@cache
def plan() -> tuple[list[Part], list[Spot]]:
    rng = np.random.default_rng(3)
    river = _line((-1.6, 1.9), (1, 1.6), (3, 1.35), (5, 1.5), (6.3, 0.7), (8.8, 0.2)).buffer(26)
    park, square = _area(4, 3, 6, 5), _area(2, 3, 3, 3.6)
    pond = shapely.buffer(_line((5.1, 4.2), (5.5, 4.45)), 30)
    streets = [_street(name, _line((x, -0.5), (x, 5.5)), park, river) for x, name in enumerate(AVENUES)]
    streets += [_street(name, _line((-0.6, y), (7.6, y)), park, river) for y, name in enumerate(STREETS)]
    paths = [_line((4, 3), (4.6, 3.9), (4.7, 4.5), (5, 5)), _line((4, 4), (4.6, 3.9), (5.4, 3.7), (6, 4))]
    parts = [
        Part("water", river, "River Tierce"),
        Part("park", park.buffer(-9) - pond, "Linnet Park"),
        Part("water", pond),
    ]
    open_ground = shapely.union_all(
        [river.buffer(14), park, square, *(street.geometry.buffer(13) for street in streets)]
    )
    parts += [Part("building", lot) for lot in _buildings(_area(-0.5, -0.45, 7.5, 5.45) - open_ground, rng)]
    parts += [*streets, *(Part("street", path, subkind="footway") for path in paths)]

    spots = [Spot(f"Linnet Park, {where}", "park", _point(x, y), level_db) for where, x, y, level_db in _PARK_SPOTS]
    spots += [Spot(name, "square", _point(x, y), level_db) for name, x, y, level_db in _SQUARE_SPOTS]
    while len(spots) < SENSORS:
        street = streets[rng.integers(len(streets))]
        point = street.geometry.interpolate(rng.uniform(0.08, 0.92), normalized=True)
        if min(point.distance(spot.point) for spot in spots) > 105 and not river.contains(point):
            ambiance, level_db = _BY_ROAD[street.subkind]
            number = 1 + round(street.geometry.project(point) / 12)
            spots.append(Spot(f"{number} {street.name}", ambiance, point, level_db + rng.normal(0, 2)))
    return parts, spots


_PARK_SPOTS = (("pond", 5.5, 4.05, 40), ("old oaks", 4.45, 4.55, 42), ("lawn", 5.1, 3.4, 41), ("gate", 4.2, 3.3, 45))
_SQUARE_SPOTS = (
    ("Market Square", 2.5, 3.3, 56),
    ("Café terraces", 1.6, 3, 54),
    ("School gate", 1.5, 4, 50),
    ("Quayside", 4.4, 1.75, 49),
)
_BY_ROAD = {
    "primary": ("very_noisy_street", 67),
    "secondary": ("noisy_street", 59),
    "residential": ("quiet_street", 46),
}


def _bend(grid: np.ndarray) -> np.ndarray:
    """Blocks of a regular grid to metres, with the crookedness of an old town."""
    x, y = (grid - (3.5, 2.5)).T
    return np.column_stack(
        [170 * x + 14 * y + 24 * np.sin(0.9 * y + 0.5 * x), 150 * y + 30 * np.sin(0.65 * x + 1) - 2.5 * x * y]
    )


def _point(x: float, y: float) -> Point:
    return shapely.transform(Point(x, y), _bend)


def _line(*points: tuple[float, float]) -> LineString:
    corners = np.array(points, float)
    for _ in range(3):  # Chaikin's corner cutting
        cuts = np.stack([0.75 * corners[:-1] + 0.25 * corners[1:], 0.25 * corners[:-1] + 0.75 * corners[1:]], axis=1)
        corners = np.vstack([corners[:1], *cuts, corners[-1:]])
    return shapely.transform(LineString(corners).segmentize(0.25), _bend)


def _area(*bounds: float) -> Polygon:
    return shapely.transform(shapely.box(*bounds).segmentize(0.25), _bend)


def _street(name: str, line: LineString, park: Polygon, river: Polygon) -> Part:
    road = MAIN_ROADS.get(name, "residential")
    geometry = line - park.buffer(-3)
    if name.endswith("Lane"):  # these have no bridge
        geometry -= river.buffer(8)
    return Part("street", geometry, name, road)


def _buildings(ground: BaseGeometry, rng: np.random.Generator) -> list[Polygon]:
    """Houses line each block's edge, around a courtyard."""
    lots = []
    for block in shapely.get_parts(ground):
        rim = block - block.buffer(-rng.uniform(17, 26), join_style="mitre")
        steps = np.cumsum(rng.uniform(18, 42, 40))
        doors = [block.exterior.interpolate(step) for step in steps[steps < block.exterior.length]]
        if len(doors) > 2:
            cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(doors), extend_to=block))
            lots += [(cell & rim).buffer(-1.2, join_style="mitre").simplify(1) for cell in cells if rng.random() < 0.9]
    return [lot for lot in lots if lot.area > 90]
