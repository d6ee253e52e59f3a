"""GeoJSON. Not through GDAL, which would fetch any address that a file names as its projection."""

import json
import re
from pathlib import Path

import numpy as np
import orjson
import shapely
from django.utils.translation import gettext as _

from apps.streets.reading.layers import Layer
from ml.errors import InputError

MAX_GEOJSON_BYTES = 128 * 2**20  # it is read whole, into about ten times its size


def read(path: Path) -> Layer:
    if path.stat().st_size > MAX_GEOJSON_BYTES:
        text = _("GeoJSON is limited to %(size)d MiB. Save it as a GeoPackage.")
        raise InputError(text % {"size": MAX_GEOJSON_BYTES >> 20})
    try:
        document = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise InputError(_("This is not JSON: %(why)s") % {"why": error}) from None
    try:
        features = [document] if document["type"] == "Feature" else document["features"]
        texts = [orjson.dumps(f["geometry"]) if f.get("geometry") else None for f in features]
        geometries = shapely.from_geojson(np.array(texts, object), on_invalid="ignore")
        fields: dict[str, dict[int, object]] = {}
        for number, feature in enumerate(features):
            for name, value in (feature.get("properties") or {}).items():
                if value is not None:
                    fields.setdefault(name.lower(), {})[number] = value
        credit = document.get("attribution") or document.get("copyright") or ""
        credit = credit or "; ".join(each["text"] for each in document.get("credits", []))
    except (KeyError, TypeError, AttributeError) as error:
        raise InputError(_("This is not a GeoJSON FeatureCollection: %(why)s") % {"why": repr(error)}) from None
    for number, (given, geometry) in enumerate(zip(texts, geometries, strict=True), 1):
        if given and geometry is None:
            problem = _("Feature %(number)d has a broken geometry: coordinates must be numbers, and rings must close.")
            raise InputError(problem % {"number": number})
    return Layer(path.stem, geometries, fields, _projection(document.get("crs")), str(credit))


def _projection(member: object) -> str | None:
    """Today's GeoJSON names none, but QGIS still writes the member of 2008."""
    named = re.search(r"(?:EPSG\W+(?:[\d.]+[:/]+|properties\W+code\W+)?(\d{4,6})\b)|CRS:?84", str(member or "CRS84"))
    return None if not member or not named else f"EPSG:{named[1] or 4326}"
