"""What each feature is. Its own fields decide, then its layer's name; a line that says nothing is a street."""

import re
from collections import Counter
from dataclasses import dataclass, field

import numpy as np
import shapely
from django.utils.translation import gettext as _
from shapely.geometry.base import BaseGeometry

from apps.streets.reading.layers import Layer
from apps.streets.reading.projection import to_degrees
from apps.streets.words import folded
from ml.errors import InputError
from ml.interpolation.roads import FLOWS

RAILS = {"rail", "light_rail", "tram", "narrow_gauge"}
WATERWAYS = {"river", "canal", "stream"}
AREAS = {
    **dict.fromkeys(("water", "sea", "dock", "riverbank", "reservoir", "basin", "lake", "pond"), "water"),
    **dict.fromkeys(("park", "garden", "grass", "forest", "wood", "meadow", "cemetery", "pitch", "scrub"), "park"),
    **dict.fromkeys(("playground", "village_green", "recreation_ground", "allotments", "grassland"), "park"),
    "building": "building",
}
LAYER_WORDS = {
    "building": r"building|\bbati|gebaude|edifici",
    "water": r"water|\beaux?\b|hydro|river|\blakes?\b",
    "park": r"\bpar[kc]s?\b|green|garden|jardin|\bverts?\b|vegetation",
    "rail": r"\brail|ferree",
    "street": r"road|street|\brues?\b|route|voirie|\bvoies?\b|strassen",
}
OSM_KEYS = ("highway", "railway", "waterway", "natural", "leisure", "landuse")
CLASS_FIELDS = ("subkind", "fclass", "kind", "road_class", "class", "type")
NAME_FIELDS = ("name", "nom", "nom_voie", "nom_rue", "nom_1_g", "street", "streetname", "name1", "libelle", "nome")


@dataclass(frozen=True)
class Options:
    """What a file may leave open."""

    kind: str = ""
    crs: str = ""
    name_field: str = ""
    class_field: str = ""


@dataclass
class Found:
    rows: list[tuple[str, str, str]] = field(default_factory=list)  # kind, subkind and name
    geometries: list[BaseGeometry] = field(default_factory=list)  # single lines and polygons, in degrees
    left_out: Counter[str] = field(default_factory=Counter)  # by layer

    def add(self, layer: Layer, options: Options) -> None:
        try:
            parts, owners = _simple_parts(to_degrees(layer.geometries, options.crs or layer.crs))
            names = _column(layer, options.name_field, NAME_FIELDS)
            classes = [_column(layer, options.class_field, ())] if options.class_field else []
        except InputError as error:
            raise InputError(f"{layer.name}: {error}") from None
        classes += [layer.fields[name] for name in (*OSM_KEYS, *CLASS_FIELDS) if name in layer.fields]
        words = folded(layer.name.rpartition(":")[2]), folded(layer.name)
        by_name = next((kind for w in words for kind, pattern in LAYER_WORDS.items() if re.search(pattern, w)), "")
        # A layer that uses OpenStreetMap's tags has other things too, which only lack the right tags.
        tagged = layer.is_osm or any(layer.fields.get(key) for key in OSM_KEYS)
        kept, coasts = set(), []
        for part, number, is_line in zip(parts, owners, shapely.get_dimensions(parts) == 1, strict=True):
            tags = {key: str(layer.fields.get(key, {}).get(number, "")) for key in ("building", "tunnel", "kind")}
            values = [str(column[number]).strip().lower() for column in classes if number in column]
            said = values, tags, "" if layer.is_osm else options.kind, "" if tagged else by_name
            kind, subkind = _line(*said, tagged) if is_line else _area(*said)
            if is_line and "coastline" in values:
                coasts.append(part)
            elif kind:
                name = " ".join(str(names.get(number, "")).replace("\0", "").split())[:200]
                self.rows.append((kind, subkind, name.encode(errors="replace").decode()))
                self.geometries.append(part)
                kept.add(number)
        for sea in _seas(coasts, parts):
            self.rows.append(("water", "sea", ""))
            self.geometries.append(sea)
        if not layer.is_osm and (unused := len(layer.geometries) - len(kept)):
            self.left_out[layer.name] += unused


def _line(values: list[str], tags: dict[str, str], given: str, by_name: str, tagged: bool) -> tuple[str, str]:
    if tags["tunnel"] in ("yes", "T", "culvert") or "subway" in values:  # neither seen nor heard
        return "", ""
    if given in ("building", "park"):
        return "", ""
    road = next((value for value in values if value in FLOWS), "rail" if RAILS.intersection(values) else "")
    if given == "water" or (not given and not road and (WATERWAYS.intersection(values) or by_name == "water")):
        return "water", ""
    if road or given or (not tagged and by_name in ("", "street", "rail")):
        return "street", road or ("rail" if by_name == "rail" else "")
    return "", ""


def _area(values: list[str], tags: dict[str, str], given: str, by_name: str) -> tuple[str, str]:
    known = next((value for value in values if value in AREAS), "")
    own = "building" if tags["building"] not in ("", "no") else AREAS.get(tags["kind"] or known, "")
    kind = given or own or by_name
    return (kind, "" if kind == "building" else known) if kind in AREAS.values() else ("", "")


def _column(layer: Layer, given: str, usual: tuple[str, ...]) -> dict[int, object]:
    if given and given.lower() not in layer.fields:
        text = _("It has no field %(field)s. It has: %(fields)s.")
        raise InputError(text % {"field": given, "fields": ", ".join(list(layer.fields)[:50])})
    return next((layer.fields[name] for name in (given.lower(), *usual) if layer.fields.get(name)), {})


def _simple_parts(geometries: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Valid single lines and polygons, and the feature that each is a part of."""
    parts, owners = geometries.copy(), np.arange(len(geometries))
    broken = ~shapely.is_valid(parts)
    parts[broken] = shapely.make_valid(parts[broken], method="structure", keep_collapsed=False)
    while (shapely.get_type_id(parts) >= shapely.GeometryType.MULTIPOINT).any():
        parts, index = shapely.get_parts(parts, return_index=True)
        owners = owners[index]
    drawn = shapely.length(parts) > 0
    return parts[drawn], owners[drawn]


def _seas(coasts: list[BaseGeometry], others: np.ndarray) -> list[BaseGeometry]:
    """OpenStreetMap draws no sea, only coasts that have it on their right. They must reach the edges of the map."""
    if not coasts:
        return []
    merged = shapely.get_parts(shapely.line_merge(shapely.multilinestrings(coasts), directed=True))
    west, south, east, north = shapely.total_bounds(others)
    # Pull in the frame's nearest side to each loose end, so that the coast cuts the frame in two.
    frame = np.array([west, south, east, north])
    for line in merged[~shapely.is_closed(merged)]:
        for end in np.array(line.coords)[[0, -1]]:
            inside = (np.tile(end, 2) - frame) * (1, 1, -1, -1)
            if (inside > 0).all():
                frame[inside.argmin()] = end[inside.argmin() % 2]
    box = shapely.box(*frame)
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all([box.exterior, *merged])]))
    wet, dry = (shapely.union_all(shapely.offset_curve(merged, side * 1e-6)) for side in (-1, 1))
    return [f for f in faces if box.covers(f.point_on_surface()) and (f & wet).length > 9 * (f & dry).length]
