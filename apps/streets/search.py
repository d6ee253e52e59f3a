"""Streets, parks and other named shapes, found by name."""

import difflib
import time
from functools import lru_cache
from typing import Any

import numpy as np
import shapely
from django.db.models import QuerySet

from apps.maps.listing import Listed, listed
from apps.maps.models import Shape
from apps.sensors.models import Sensor, placement_at
from apps.streets.shapes import Edition, geometries
from apps.streets.words import folded
from ml.interpolation.plane import Plane

MOST_FOUND, MOST_WORDS, MOST_PARTS = 8, 12, 1000
NEAREST_SENSORS, NEAR_M = 3, 1000
APART_M = 300  # shapes of one name that lie farther apart are different streets
SHORT_FORMS = {"bd": ("boulevard",), "blvd": ("boulevard",), "rd": ("road",), "st": ("saint",), "ste": ("sainte",)}


def search(edition: Edition, sensors: QuerySet[Sensor], text: str) -> list[dict[str, Any]]:
    words = folded(text[:200]).split()[:MOST_WORDS]
    if not words:
        return []
    names = _names(edition)
    matches = _matches(names, words) or _matches(names, _corrected(edition, words))
    standing, found = listed(sensors) if matches else [], []
    for name, kind in matches:
        shapes, _ = geometries(Shape.objects.filter(pk__in=edition.shapes.filter(name=name, kind=kind)[:MOST_PARTS]))
        found += [{"name": name, "kind": kind, **each} for each in _described(shapes, standing)] if len(shapes) else []
    return found[:MOST_FOUND]


@lru_cache(16)
def _names(edition: Edition) -> list[tuple[str, str, str]]:
    return [(f" {folded(n)} ", n, k) for n, k in edition.shapes.exclude(name="").values_list("name", "kind").distinct()]


@lru_cache(16)
def _vocabulary(edition: Edition) -> dict[str, list[str]]:
    """By first letter, which people seldom get wrong."""
    words: dict[str, list[str]] = {}
    for word in {word for key, _, _ in _names(edition) for word in key.split()}:
        words.setdefault(word[0], []).append(word)
    return words


def _matches(names: list[tuple[str, str, str]], words: list[str]) -> list[tuple[str, str]]:
    """Those in which each word is found: as a whole word at best, or else starting one, or else inside one."""
    for word in words:
        forms = [word if len(word) > 2 or not word.isascii() else f" {word}", *SHORT_FORMS.get(word, ())]
        names = [row for row in names if any(form in row[0] for form in forms)]

    def rank(row: tuple[str, str, str]) -> tuple[int, bool, int, str]:
        key, name, kind = row
        return -sum((f" {w} " in key) + (f" {w}" in key) for w in words), kind != Shape.Kind.STREET, len(key), name

    return [(name, kind) for _, name, kind in sorted(names, key=rank)[:MOST_FOUND]]


def _corrected(edition: Edition, words: list[str]) -> list[str]:
    known = _vocabulary(edition)
    return [next(iter(difflib.get_close_matches(word, known.get(word[0], []), 1, 0.75)), word) for word in words]


def _described(shapes: np.ndarray, standing: list[Listed]) -> list[dict[str, Any]]:
    plane = Plane(*shapely.get_coordinates(shapes[0])[0])
    flat = shapely.transform(shapes, plane.metres)
    positions = [placement_at(sensor.places, time.time()).spot[:2] for sensor in standing]
    sensors = shapely.points(plane.metres(np.reshape(positions, (-1, 2))))
    areas, found = shapely.get_parts(shapely.union_all(shapely.buffer(flat, APART_M / 2, quad_segs=2))), []
    for area in sorted(areas, key=lambda area: -area.area)[:MOST_FOUND]:
        inside = shapely.intersects(flat, area)
        whole, geometry = shapely.union_all(flat[inside]), shapely.union_all(shapes[inside])
        distance_m = shapely.distance(sensors, whole)
        nearest = [number for number in np.argsort(distance_m)[:NEAREST_SENSORS] if distance_m[number] <= NEAR_M]
        centre = shapely.get_coordinates(shapely.shortest_line(whole, whole.centroid))[0]
        found.append(
            {
                "bounds": geometry.bounds,
                "centre": plane.degrees(centre).tolist(),
                "geometry": shapely.geometry.mapping(geometry),
                "sensors": [
                    {"sensor": standing[n].slug, "name": standing[n].name, "distance_m": round(distance_m[n])}
                    for n in nearest
                ],
            }
        )
    return found
