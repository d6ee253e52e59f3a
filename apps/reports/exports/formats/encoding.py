"""What the formats share: how a time and a point are written, and how a finished file is sent."""

from collections.abc import Iterator
from pathlib import Path

import polars as pl
import shapely

STAMP = "%Y-%m-%dT%H:%M:%SZ"


def points_wkb(rows: pl.DataFrame) -> pl.Series:
    places = rows.select("lon", "lat").unique()
    points = pl.Series("geometry", shapely.to_wkb(shapely.points(places.to_numpy())).tolist(), pl.Binary)
    return rows.select("lon", "lat").join(places.with_columns(points), ["lon", "lat"], maintain_order="left")[
        "geometry"
    ]


def pieces_of(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(2**20), b"")
