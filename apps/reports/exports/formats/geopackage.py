"""One layer of points, with the description in GeoPackage's metadata and schema extensions."""

import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from apps.reports.exports.formats.encoding import pieces_of, points_wkb

LAYER = "summaries"
GDAL_UTC = 100
# GDAL writes these tables for fields that have comments, and pyogrio has no way to give it one.
SCHEMA_EXTENSION = """
CREATE TABLE gpkg_data_columns (
    table_name TEXT NOT NULL, column_name TEXT NOT NULL, name TEXT, title TEXT, description TEXT, mime_type TEXT,
    constraint_name TEXT, CONSTRAINT pk_gdc PRIMARY KEY (table_name, column_name),
    CONSTRAINT gdc_tn UNIQUE (table_name, name));
CREATE TABLE gpkg_data_column_constraints (
    constraint_name TEXT NOT NULL, constraint_type TEXT NOT NULL, value TEXT, min NUMERIC, min_is_inclusive BOOLEAN,
    max NUMERIC, max_is_inclusive BOOLEAN, description TEXT,
    CONSTRAINT gdcc_ntv UNIQUE (constraint_name, constraint_type, value));
INSERT INTO gpkg_extensions SELECT name, NULL, 'gpkg_schema', 'http://www.geopackage.org/spec/#extension_schema',
    'read-write' FROM sqlite_master WHERE type = 'table' AND name LIKE 'gpkg_data_column%';
"""


def write(batches: Iterator[pl.DataFrame], description: dict[str, Any]) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory(prefix="tierce-export-") as folder:
        path = Path(folder, "export.gpkg")
        for rows in batches:
            _append(path, rows, description)
        with closing(sqlite3.connect(path)) as database, database:
            database.executescript(SCHEMA_EXTENSION)
            database.executemany(
                "INSERT INTO gpkg_data_columns (table_name, column_name, description) VALUES (?, ?, ?)",
                [
                    (LAYER, column["name"], column["description"] + (f" [{column['unit']}]" if column["unit"] else ""))
                    for column in description["columns"]
                ],
            )
        yield from pieces_of(path)


def _append(path: Path, rows: pl.DataFrame, description: dict[str, Any]) -> None:
    from pyogrio import raw  # slow to load

    metadata = {name: v if isinstance(v, str) else orjson.dumps(v).decode() for name, v in description.items()}
    raw.write(
        path,
        points_wkb(rows).to_numpy(),
        [(column.fill_null(0) if column.dtype.is_integer() else column).to_numpy() for column in rows],
        rows.columns,
        field_mask=[column.is_null().to_numpy() for column in rows],
        layer=LAYER,
        driver="GPKG",
        geometry_type="Point",
        crs="EPSG:4326",
        append=path.exists(),
        layer_metadata=None if path.exists() else metadata,
        # A few places repeat many times, so an index would find nothing out. Older GIS programs warn of 1.4.
        layer_options={"SPATIAL_INDEX": "NO", "DESCRIPTION": description["title"]},
        dataset_options={"VERSION": "1.2"},
        gdal_tz_offsets={name: [GDAL_UTC] * len(rows) for name in ("start", "end")},
    )
