"""A list of sensors, as a table or as GeoJSON points, into rows of text under our own names for the columns."""

import json
import re
from collections.abc import Iterable
from functools import lru_cache
from typing import Any, NamedTuple

from django.utils.text import slugify
from django.utils.translation import gettext as _

from apps.sensors.spreadsheets import from_text
from ml.errors import InputError

MAX_BYTES, MAX_ROWS, MAX_CELL_CHARS = 10 * 2**20, 20_000, 200
# Where a file has several of a column's names, the first here counts.
NAMES = {
    "id": ("sensor_id", "sensorid", "sensor", "id", "slug", "identifier", "identifiant", "capteur", "code"),
    "name": ("name", "sensor_name", "nom", "label"),
    "site": ("site",),
    "state": ("state", "etat"),
    "public": ("public",),
    "latitude": ("latitude", "lat", "latitude_deg", "y"),
    "longitude": ("longitude", "lon", "lng", "long", "longitude_deg", "x"),
    "height_m": ("height_m", "height", "hauteur_m", "hauteur"),
    "calibration_db": ("calibration_db", "calibration"),
    "since": ("since",),
}


class Row(NamedTuple):
    number: int  # of the line, or of the feature
    cells: dict[str, str]  # without those that are empty
    errors: list[str]


class Listing(NamedTuple):
    rows: list[Row]
    ignored: list[str]  # columns


def read(data: bytes) -> Listing:
    if len(data) > MAX_BYTES:
        raise InputError(_("A list is at most %(size)s MiB.") % {"size": MAX_BYTES >> 20})
    is_json = data[:200].lstrip(b"\xef\xbb\xbf\xff\xfe\0 \t\r\n").startswith((b"{", b"["))
    listing = _points(data) if is_json else _table(data)
    if not listing.rows:
        raise InputError(_("It lists no sensor."))
    return listing


def _table(data: bytes) -> Listing:
    from apps.ingest.files.records import read_records  # loads Polars, which the web server otherwise does without

    header: list[str] = []

    def is_header(names: list[str]) -> bool:
        if "id" in (found := _columns(names)) and len(found) > 1:
            header.extend(names)
        return bool(header)

    try:
        records = read_records(data, is_header)
    except InputError as error:
        hint = "" if header else " " + _("A list needs the column id, and others such as latitude and longitude.")
        raise InputError(error.remark.worded(_) + hint) from None
    _check_count(records)
    columns = _columns(header)
    if twice := [name for name in columns.values() if header.count(name) > 1]:
        raise InputError(_("The column %(name)s is there twice.") % {"name": twice[0]})
    rows = [
        _row(line, {ours: from_text(cells[theirs]) for ours, theirs in columns.items()})
        for line, cells in records
        if any(_plain(cells[name]) != _plain(name) for name in columns.values())  # joined lists repeat their header
    ]
    return Listing(rows, [name for name in header if name and name not in columns.values()])


def _points(data: bytes) -> Listing:
    try:
        document = json.loads(data, parse_float=str, parse_int=str, parse_constant=str)
        features = [document] if document["type"] == "Feature" else document["features"]
        _check_count(features)
        properties = [dict(feature.get("properties") or {}) for feature in features]
    except (ValueError, RecursionError) as error:
        raise InputError(_("It is not valid JSON: %(reason)s.") % {"reason": error}) from None
    except (TypeError, KeyError, AttributeError):
        raise InputError(_("It is JSON, but not a GeoJSON FeatureCollection.")) from None
    if document.get("crs") and not re.search(r"CRS84|\b4326\b|\b4979\b", str(document["crs"])):
        raise InputError(_("Its coordinates are not in degrees of WGS 84. Export it as EPSG:4326."))
    rows, ignored = [], dict[str, None]()
    for number, (feature, own) in enumerate(zip(features, properties, strict=True), 1):
        columns = _columns(own)
        ignored |= {name: None for name in own if name not in columns.values()}
        cells = {"id": feature.get("id")} | {ours: own[theirs] for ours, theirs in columns.items()}
        errors = []
        match feature.get("geometry"):
            # A GIS moves the point, and leaves any columns of coordinates as they were.
            case {"type": "Point", "coordinates": [x, y, *_rest]} | {
                "type": "MultiPoint",
                "coordinates": [[x, y, *_rest]],
            }:
                cells |= {"longitude": x, "latitude": y}
            case None:
                pass
            case _other:
                errors.append(_("Its geometry is not a point."))
        rows.append(_row(number, cells, errors))
    return Listing(rows, list(ignored)[:100])


def _check_count(rows: list[Any]) -> None:
    if len(rows) > MAX_ROWS:
        raise InputError(_("A list holds at most %(count)s sensors.") % {"count": MAX_ROWS})


@lru_cache(maxsize=256)
def _plain(name: str) -> str:
    return slugify(name.replace("_", " ")).replace("-", "_")


def _columns(names: Iterable[str]) -> dict[str, str]:
    """From our name to the file's."""
    plain = {_plain(name): name for name in names}
    found = {ours: next((plain[name] for name in known if name in plain), None) for ours, known in NAMES.items()}
    return {ours: theirs for ours, theirs in found.items() if theirs is not None}


def _row(number: int, cells: dict[str, Any], errors: Iterable[str] = ()) -> Row:
    texts = {name: text for name, cell in cells.items() if cell is not None and (text := str(cell).strip())}
    # No value is this long, nor holds what PostgreSQL cannot store.
    unfit = [name for name, text in texts.items() if len(text) > MAX_CELL_CHARS or re.search("[\0\ud800-\udfff]", text)]
    unfit += [name for name, cell in cells.items() if isinstance(cell, list | dict)]
    problems = [_("%(name)s is too long, or is not text.") % {"name": name} for name in unfit]
    return Row(number, {name: text for name, text in texts.items() if name not in unfit}, [*errors, *problems])
