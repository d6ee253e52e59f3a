"""A small table as people save it, such as a list of sensors."""

import csv
import io
import re
from collections.abc import Callable, Iterable
from itertools import chain

from apps.ingest.files.packing import sheets
from apps.ingest.files.table import SEPARATORS, read_head, split
from ml.errors import InputError
from ml.errors import gettext_noop as _

MAX_ROWS = 100_000
Record = tuple[int, dict[str, str]]


def read_records(data: bytes, is_header: Callable[[list[str]], bool]) -> list[Record]:
    """The line number and cells of each row under the header. `Height (m)` is called `height_m`."""
    for sheet in sheets(io.BytesIO(data)):
        head = read_head(sheet.text)
        for above, line in enumerate(head, 1):
            for separator in sorted(SEPARATORS[:-1], key=line.count, reverse=True):
                names = [re.sub(r"[\W_]+", "_", cell.lower()).strip("_") for cell in split(line, separator)]
                if is_header(names):
                    return _records(chain(head[above:], sheet.text), separator, names, above)
    raise InputError(_("No header was found with the columns that are needed."))


def _records(lines: Iterable[str], separator: str, names: list[str], above: int) -> list[Record]:
    reader, records = csv.reader(lines, delimiter=separator, skipinitialspace=True), []
    try:
        for row in reader:
            line, cells = above + reader.line_num, [cell.strip() for cell in row]
            if reader.line_num > MAX_ROWS:
                raise InputError(_("The table has more than %(count)s rows."), count=f"{MAX_ROWS:,}")
            if any(cells[len(names) :]):
                raise InputError(
                    _("Line %(line)s has more cells than the header. Are decimal commas unquoted?"), line=line
                )
            if any(cells):
                records.append((line, dict(zip(names, cells + [""] * len(names), strict=False))))
    except csv.Error as error:
        raise InputError(_("Line %(line)s cannot be read: %(why)s."), line=above + reader.line_num, why=error) from None
    return records
