"""An estimate over a surface, as filled bands that fade in steps, and the lines between them."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
import shapely
from contourpy import ContourGenerator, contour_generator
from shapely.geometry.base import BaseGeometry

from ml.interpolation.estimate import Estimate
from ml.interpolation.layout import SurfaceLayout

SUPPORT_STEPS = (0.01, 0.25, 0.5, 0.75, 1.01)
MOST_BANDS = 12


def contours(layout: SurfaceLayout, estimate: Estimate, finest: float) -> Iterator[tuple[BaseGeometry, dict]]:
    """Shapes in metres, with their properties: the bands, then the lines. No band is narrower than `finest`."""
    supported = estimate.values[0, estimate.support > 0]
    if not len(supported):
        return
    levels = _round_levels(supported.min(), supported.max(), finest)
    ends = np.cumsum([len(x) * len(y) for x, y in layout.grids])[:-1]
    lines: dict[float, list[BaseGeometry]] = {level: [] for level in levels[1:-1]}
    bands: dict[tuple[float, float, float], list[BaseGeometry]] = {}
    grids = zip(layout.grids, np.split(estimate.values[0], ends), np.split(estimate.support, ends), strict=True)
    for (x, y), value, support in grids:
        of_value, of_support = (
            contour_generator(x, y, z.reshape(len(y), -1), fill_type="ChunkCombinedOffsetOffset", line_type="Separate")
            for z in (value, support)
        )
        rings = {round(min(high, 1), 2): _filled(of_support, low, high) for low, high in pairwise(SUPPORT_STEPS)}
        for low, high in pairwise(levels):
            if not (band := _filled(of_value, low, high)).is_empty:
                for fade, ring in rings.items():
                    bands.setdefault((low, high, fade), []).append(shapely.intersection(band, ring))
        inner = _filled(of_support, SUPPORT_STEPS[1], SUPPORT_STEPS[-1])
        for level in lines:
            if found := [shapely.linestrings(line) for line in of_value.lines(level)]:
                lines[level].append(shapely.intersection(shapely.multilinestrings(found), inner))
    for (low, high, fade), shapes in bands.items():
        if len(parts := _parts(shapes, 2)):
            properties = {"from": low, "to": high, "value": round((low + high) / 2, 6), "support": fade}
            yield shapely.multipolygons(parts), properties
    for level, shapes in lines.items():
        yield from ((line, {"contour": level}) for line in _parts(shapes, 1))


def _round_levels(lowest: float, highest: float, finest: float) -> list[float]:
    least = max((highest - lowest) / MOST_BANDS, finest)
    steps = np.array([1, 2, 5, 10]) * 10 ** np.floor(np.log10(least))
    step = steps[steps >= least * 0.999][0]
    return (np.arange(np.floor(lowest / step), np.floor(highest / step) + 2) * step).round(6).tolist()


def _filled(generator: ContourGenerator, low: float, high: float) -> BaseGeometry:
    """Where low <= z < high. The generator's own rule is the opposite, which would leave out a share of 0."""
    (points,), (rings,), (polygons,) = generator.filled(low - 1e-9, high - 1e-9)  # type: ignore[misc]
    if points is None:
        return shapely.MultiPolygon()
    shape = shapely.multipolygons(shapely.from_ragged_array(shapely.GeometryType.POLYGON, points, (rings, polygons)))
    return shape if shape.is_valid else shapely.make_valid(shape, method="structure", keep_collapsed=False)


def _parts(shapes: list[BaseGeometry], dimensions: int) -> np.ndarray:
    parts = shapely.get_parts(np.array(shapes, object))
    return parts[(shapely.get_dimensions(parts) == dimensions) & ~shapely.is_empty(parts)]
