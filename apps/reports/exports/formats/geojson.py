"""RFC 7946, a feature a line, with the description as the collection's member `metadata`."""

from collections.abc import Iterator
from typing import Any

import orjson
import polars as pl

from apps.reports.exports.formats.encoding import STAMP


def write(batches: Iterator[pl.DataFrame], description: dict[str, Any]) -> Iterator[bytes]:
    head = {"type": "FeatureCollection", "name": description["name"], "description": description["title"]}
    opening, separator = orjson.dumps(head | {"metadata": description})[:-1] + b',"features":[', b"\n"
    for rows in batches:
        features = rows.with_columns(pl.col("start", "end").dt.strftime(STAMP)).select(
            type=pl.lit("Feature"),
            geometry=pl.struct(type=pl.lit("Point"), coordinates=pl.concat_list("lon", "lat")),
            properties=pl.struct(pl.all()),
        )
        if len(rows):
            yield opening + separator + features.write_ndjson().encode().rstrip().replace(b"\n", b",\n")
            opening, separator = b"", b",\n"
    yield opening + b"\n]}\n"
