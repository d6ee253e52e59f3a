"""GeoParquet 1.1, with the description under the key `tierce` of the file's metadata."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import orjson
import polars as pl

from apps.reports.exports.formats.encoding import pieces_of, points_wkb

# With no `crs`, GeoParquet means longitude and latitude on WGS 84.
GEO = {
    "version": "1.1.0",
    "primary_column": "geometry",
    "columns": {"geometry": {"encoding": "WKB", "geometry_types": ["Point"]}},
}


def write(batches: Iterator[pl.DataFrame], description: dict[str, Any]) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory(prefix="tierce-export-") as folder:
        # Polars cannot append to a file, but it joins files without holding them in memory.
        parts, path = [], Path(folder, "export.parquet")
        for number, rows in enumerate(batches):
            parts.append(Path(folder, f"{number}.parquet"))
            rows.with_columns(points_wkb(rows)).write_parquet(parts[-1], compression="lz4", statistics=False)
        metadata = {"geo": orjson.dumps(GEO).decode(), "tierce": orjson.dumps(description).decode()}
        pl.scan_parquet(parts, glob=False).sink_parquet(path, metadata=metadata, row_group_size=65_536)
        yield from pieces_of(path)
