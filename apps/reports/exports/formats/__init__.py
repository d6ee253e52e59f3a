"""The file formats. A writer turns at least one batch of rows, and their description, into a stream of bytes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import polars as pl
from django.utils.translation import gettext_lazy as _

from apps.reports.exports.formats import csv, geojson, geopackage, parquet

if TYPE_CHECKING:
    from django_stubs_ext import StrOrPromise


@dataclass(frozen=True)
class Format:
    label: str
    media_type: str
    write: Callable[[Iterator[pl.DataFrame], dict[str, Any]], Iterator[bytes]]
    cell_bytes: float  # roughly, to refuse at once a file that would be too large
    purpose: "StrOrPromise"


FORMATS = {
    "csv": Format("CSV", "text/csv; charset=utf-8", csv.write, 8, _("For spreadsheets and any program")),
    "gpkg": Format("GeoPackage", "application/geopackage+sqlite3", geopackage.write, 11, _("For QGIS and ArcGIS")),
    "geojson": Format("GeoJSON", "application/geo+json", geojson.write, 28, _("For web maps")),
    "parquet": Format(
        "Parquet", "application/vnd.apache.parquet", parquet.write, 1.2, _("For Python, R and DuckDB; the smallest")
    ),
}
