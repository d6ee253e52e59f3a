"""A GeoJSON track as a text table, with a row for each feature's properties."""

import csv
import io
from typing import TextIO

import orjson

from ml.errors import InputError
from ml.errors import gettext_noop as _

MAX_CHARS = 128 * 2**20
MAX_PROPERTIES = 200


def as_table(file: TextIO) -> str:
    """Other JSON gives an empty table."""
    text = file.read(MAX_CHARS + 1)
    if '"features"' not in text:
        return ""
    if len(text) > MAX_CHARS:
        raise InputError(_("A GeoJSON track is at most %(size)s MiB."), size=MAX_CHARS >> 20)
    try:
        rows = [dict(feature["properties"] or {}) for feature in orjson.loads(text.lstrip("\ufeff"))["features"]]
    except (ValueError, TypeError, KeyError) as error:
        raise InputError(_("It is not valid GeoJSON: %(why)s."), why=error) from None
    names = list(dict.fromkeys(name for row in rows for name in row))
    if len(names) > MAX_PROPERTIES:
        raise InputError(_("The features have more than %(count)s different properties."), count=MAX_PROPERTIES)
    table = io.StringIO()
    writer = csv.DictWriter(table, names, delimiter="\t", lineterminator="\n")
    writer.writeheader()
    writer.writerows(filter(None, rows))
    return table.getvalue()
