"""A text table, however it was saved, as columns of cells."""

import csv
import io
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TextIO

import charset_normalizer
import polars as pl

from ml.errors import InputError

SEPARATORS = (",", ";", "\t", "|", " ")
MAX_TITLE_LINES = 200
MAX_LINE_CHARS = 100_000
CHUNK_CHARS = 8_000_000
LINE, CELLS, SURPLUS = "line", "cells", "surplus"


@dataclass
class Table:
    file: TextIO
    header: list[str]
    separator: str
    lines_read: int

    def chunks(self) -> Iterator[pl.DataFrame]:
        """Rows of text in columns "0", "1"..., with their `LINE`, their number of `CELLS`, and any `SURPLUS` cell."""
        schema = dict.fromkeys([*map(str, range(len(self.header))), SURPLUS], pl.String)
        while text := self.file.read(CHUNK_CHARS):
            text += self.file.readline(MAX_LINE_CHARS)
            if self.separator == " ":
                text = "\n".join(" ".join(line.split()) for line in text.split("\n"))
            try:
                # The first line sets the width, so that short and long rows both parse.
                rows = pl.read_csv(
                    (self.separator.join(schema) + "\n" + text).encode(),
                    separator=self.separator,
                    schema=schema,
                    truncate_ragged_lines=True,
                )
            except pl.exceptions.PolarsError:
                raise InputError(f"After line {self.lines_read}, a quotation mark is not closed.") from None
            # The parser fills a short row with empty cells, which would hide a level that slid to the wrong band.
            lines = pl.Series(text.removesuffix("\n").split("\n"))
            cells = lines.str.count_matches(self.separator, literal=True) + 1 if len(lines) == len(rows) else None
            yield rows.with_columns(pl.lit(cells, pl.UInt32).alias(CELLS)).with_row_index(LINE, self.lines_read + 1)
            self.lines_read += text.count("\n")


def open_table(raw: io.BufferedReader, is_header: Callable[[list[str]], bool]) -> Table | None:
    """Find the header, under any title lines, and the separator that it uses."""
    head = raw.read(16_384)
    raw.seek(0)
    guess = charset_normalizer.from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    file = io.TextIOWrapper(raw, guess.encoding if guess else "utf_8", errors="replace")
    for number, line in enumerate(islice(iter(lambda: file.readline(MAX_LINE_CHARS), ""), MAX_TITLE_LINES), 1):
        line = line.strip("\ufeff\n").replace("\0", "")
        splits = [(next(csv.reader([line], delimiter=s, skipinitialspace=True), []), s) for s in SEPARATORS]
        for cells, separator in splits:
            if is_header(header := [cell.strip() for cell in cells]):
                return Table(file, header, separator, number)
    return None


def open_file(path: Path) -> io.BufferedReader:
    try:
        return path.open("rb")
    except OSError as error:
        raise InputError(f"{error.strerror}.") from None
