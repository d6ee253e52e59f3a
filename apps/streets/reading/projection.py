import re

import numpy as np
import shapely
from django.contrib.gis.gdal import CoordTransform, GDALException, OGRGeometry, SpatialReference, SRSException
from django.utils.translation import gettext as _

from ml.errors import InputError

NAMES_A_FILE = re.compile(r"(?:grids|init|file)\s*=[^\]]*[/\\]|PARAMETERFILE[^\]]*[/\\]", re.IGNORECASE)


def epsg_name(text: str) -> str:
    if not (found := re.fullmatch(r"(?:EPSG:)?\s*(\d{4,6})", text.strip(), re.IGNORECASE)):
        raise InputError(_("Give the projection as an EPSG code, such as EPSG:2154."))
    return f"EPSG:{found[1]}"


def to_degrees(geometries: np.ndarray, crs: str | None) -> np.ndarray:
    """In WGS 84, to about 10 cm. With no projection, they must be in degrees already."""
    geometries = shapely.transform(geometries, lambda points: _transformed(points, crs or "EPSG:4326").round(6))
    if not (np.abs(shapely.get_coordinates(geometries)) <= (180, 90)).all():
        raise InputError(_("Its coordinates are not degrees, and it names no other projection. Give its EPSG code."))
    return geometries


def _transformed(points: np.ndarray, crs: str) -> np.ndarray:
    if crs == "EPSG:4326" or not len(points):
        return points
    # GDAL would take any other text for the name of a file to open.
    if not re.fullmatch(r"[A-Z]+:\w+|[A-Z_]+\[.*\]", crs, re.DOTALL) or NAMES_A_FILE.search(crs):
        raise InputError(_("Its projection refers to another file. Give its EPSG code."))
    all_of_them = OGRGeometry(memoryview(shapely.linestrings(np.vstack([points, points[:1]])).wkb))
    try:
        all_of_them.transform(CoordTransform(SpatialReference(crs), SpatialReference(4326)))
    except (GDALException, SRSException):
        text = _("Its coordinates cannot be converted from %(projection)s. Give the right EPSG code.")
        raise InputError(text % {"projection": crs[:60]}) from None
    return shapely.get_coordinates(shapely.from_wkb(bytes(all_of_them.wkb)))[:-1]
