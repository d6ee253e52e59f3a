"""RFC 4180. The file has no room for a description, so that is a document beside it, in the W3C's CSV on the Web."""

from collections.abc import Iterator
from typing import Any

import polars as pl

from apps.reports.exports.formats.encoding import STAMP
from apps.sensors.spreadsheets import as_text

SIDECAR = "{}-metadata.json"
# A proxy may hide that the connection broke. This has one field and an open quote, so it passes for no row.
BROKEN = b'"THIS EXPORT FAILED HERE AND IS INCOMPLETE'


def write(batches: Iterator[pl.DataFrame], description: dict[str, Any]) -> Iterator[bytes]:
    begun = False
    try:
        for rows in batches:
            typed = [
                pl.col(name).replace({cell: as_text(cell) for cell in rows[name].unique()})
                for name in ("sensor", "name")
            ]
            yield rows.with_columns(typed).write_csv(include_header=not begun, datetime_format=STAMP).encode()
            begun = True
    except Exception:
        if begun:
            yield BROKEN
        raise


def metadata(description: dict[str, Any], url: str) -> dict[str, Any]:
    columns = [
        {
            "name": column["name"],
            "titles": column["name"],
            "datatype": column["type"],
            "dc:description": column["description"],
            **({"schema:unitText": column["unit"]} if column["unit"] else {}),
        }
        for column in description["columns"]
    ]
    return {
        "@context": "http://www.w3.org/ns/csvw",
        "url": url,
        "dc:title": description["title"],
        "dc:description": description["method"],
        "dc:created": description["created"],
        "notes": [{name: value for name, value in description.items() if name != "columns"}],
        "tableSchema": {"columns": columns, "primaryKey": ["sensor", "start"]},
    }
