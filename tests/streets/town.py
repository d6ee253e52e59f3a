"""A grid of streets, in metres, and the same as files."""

import json

import numpy as np
import shapely

from ml.interpolation.plane import Plane

PLANE = Plane(-3.36, 47.75)


def grid(count=6, block_m=100):
    """Lines and their classes. The third of each direction is a main road."""
    end = (count - 1) * block_m
    lines = [[(n * block_m, 0), (n * block_m, end)] for n in range(count)]
    lines += [[(0, n * block_m), (end, n * block_m)] for n in range(count)]
    classes = ["primary" if n % count == 2 else "residential" for n in range(2 * count)]
    return shapely.linestrings(lines), np.array(classes, object)


def position(x, y):
    return tuple(PLANE.degrees(np.array([x, y], float)).tolist())


def feature(shape, **properties):
    geometry = json.loads(shapely.to_geojson(shapely.transform(shape, PLANE.degrees)))
    return {"type": "Feature", "geometry": geometry, "properties": properties}


def write_geojson(path, features, **members):
    path.write_text(json.dumps({"type": "FeatureCollection", **members, "features": features}))
    return path


NAMES = ["Rue de l'Église", "Boulevard Cœur-Volant", "Grand Rue", "Rue Saint-Éloi", "<b>Quai</b>", "Rue du Port"]


def streets():
    names = [*NAMES, *(f"Avenue {n}" for n in range(6))]
    return [feature(line, highway=road, name=name) for line, road, name in zip(*grid(), names, strict=True)]
