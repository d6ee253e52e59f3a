"""A text table, however it was saved, as columns of cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

import polars as pl

from ml.errors import InputError
from ml.errors import gettext_noop as _

SEPARATORS = ("\t", ";", "|", ",", " ")  # a comma comes late, since it may be a decimal mark
MAX_TITLE_LINES = 500
MAX_LINE_CHARS = 100_000
MAX_COLUMNS = 5000
CHUNK_CHARS = 4_000_000
MAX_CHUNK_CELLS = 20_000_000
LINE, CELLS, SURPLUS = "line", "cells", "surplus"
UNIT = r"\s?DB ?\(?[AZ]?\)?"  # typed beside a level
NO_VALUE = r"(?i)^(|nan|na|n/a|n\.a\.|#n/a|#nv|#value!|#div/0!|#num!|null|none|-?inf(inity)?|[-\u2013\u2014.,*_ ]+)$"
_SPLIT_STAMP = re.compile(r"(?<=\d) (?=\d\d?:\d\d)")


def read_head(file: TextIO) -> list[str]:
    """The lines in which the header must be, with their ends."""
    lines: list[str] = []
    size = 0
    while len(lines) < MAX_TITLE_LINES and size < CHUNK_CHARS and (line := file.readline(MAX_LINE_CHARS)):
        lines.append(line.lstrip("\ufeff"))
        size += len(line)
    # A spreadsheet keeps the line breaks of a wrapped name. Its row is made one line, and blank ones keep the count.
    for first in range(len(lines)):
        if _is_open(lines[first]):
            ends = range(first + 2, len(lines) + 1)
            if end := next((end for end in ends if not _is_open("".join(lines[first:end]))), None):
                whole = " ".join(line.rstrip("\n") for line in lines[first:end])
                lines[first:end] = [whole + "\n", *["\n"] * (end - first - 1)]
    return lines


def _is_open(text: str) -> bool:
    """Whether it ends inside a quoted cell. A quotation mark within a cell, as in `LAeq5"`, opens nothing."""
    return len(text) < MAX_LINE_CHARS and text.count('"') % 2 == 1 and bool(re.search(r'(?:^|[,;\t|])"[^"]*\Z', text))


def split(line: str, separator: str) -> list[str]:
    line = line.strip("\n").replace("\0", "")
    if separator == " ":
        line = _single_spaced(line)
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip() for cell in cells[:MAX_COLUMNS]]


def _single_spaced(line: str) -> str:
    """A date and its time stay one cell, as do the names `Date Time` and `1 kHz`."""
    line = _SPLIT_STAMP.sub("T", " ".join(line.split()))
    return re.sub(r"(?i)(?<=^date) (?=time\b)| (?=k?hz\b)", "", line) if line[:1].isalpha() else line


@dataclass(frozen=True)
class Chunk:
    """Whole lines. Their columns are called "0", "1"..., and `SURPLUS` for one beyond the header."""

    text: str
    separator: str
    width: int
    first_line: int

    def typed(self, texts: Iterable[str], numbers: Iterable[str]) -> pl.DataFrame | None:
        """The quick way, for rows that are all alike and hold a plain number in each of those columns."""
        types = dict.fromkeys(numbers, pl.Float32)
        try:
            rows = self._parse({*texts, *types}, types)
        except pl.exceptions.PolarsError:
            return None
        # A short row shows by itself where the last column is one of the numbers.
        usual = self.text[:MAX_LINE_CHARS].partition("\n")[0].count(self.separator)
        alike = str(self.width - 1) in types or self.text.count(self.separator) == len(rows) * usual
        return rows if alike and not any(rows[name].has_nulls() for name in types) else None

    def cells(self, columns: Iterable[str]) -> pl.DataFrame:
        """As text, with each row's number of `CELLS`."""
        try:
            rows = self._parse(set(columns), {})
        except pl.exceptions.PolarsError:
            raise InputError(
                _("After line %(line)s, a quotation mark is not closed."), line=self.first_line - 1
            ) from None
        # The parser fills a short row with empty cells, which would hide a level that slid to the wrong band.
        lines = pl.Series(self.text.removesuffix("\n").split("\n"))
        if len(lines) != len(rows):
            return rows.with_columns(pl.lit(None, pl.UInt32).alias(CELLS))
        if '"' in self.text:
            lines = lines.str.replace_all('"[^"]*"', "")
        return rows.with_columns((lines.str.count_matches(self.separator, literal=True) + 1).alias(CELLS))

    def _parse(self, columns: set[str], types: dict[str, type[pl.Float32]]) -> pl.DataFrame:
        names = [*map(str, range(self.width)), SURPLUS]
        quoted = '"' in self.text and re.search(rf'(?m)(^|{re.escape(self.separator)})"', self.text)
        # The first line sets the width, so that short and long rows both parse.
        rows = pl.scan_csv(
            (self.separator.join(names) + "\n" + self.text).encode(),
            separator=self.separator,
            schema={name: types.get(name, pl.String) for name in names},
            quote_char='"' if quoted else None,
            decimal_comma=self.separator != "," and "," in self.text[:2000] and "." not in self.text[:2000],
            truncate_ragged_lines=True,
        )
        return rows.select(*columns, SURPLUS).collect().with_row_index(LINE, self.first_line)


def chunks(head: list[str], file: TextIO, skipped: int, separator: str, width: int) -> Iterator[Chunk]:
    """Everything after the first `skipped` lines."""
    text, line = "".join(head[skipped:]), skipped + 1
    while text := text + file.read(CHUNK_CHARS):
        text += (rest := file.readline(MAX_LINE_CHARS))
        if len(rest) == MAX_LINE_CHARS:
            raise InputError(
                _("A line after line %(line)s is longer than %(count)s characters."),
                line=line - 1,
                count=f"{MAX_LINE_CHARS:,}",
            )
        if '"' in text and text.count('"') % 2:  # a note with line breaks stays in one chunk
            for line_after in islice(iter(lambda: file.readline(MAX_LINE_CHARS), ""), 20):
                text += line_after
                if line_after.count('"') % 2:
                    break
        if separator == " ":
            text = "\n".join(map(_single_spaced, text.split("\n")))
        count = text.count("\n")
        if count * width > MAX_CHUNK_CELLS:  # nearly empty lines, which the parser would fill out to the header
            lines, step = text.splitlines(keepends=True), MAX_CHUNK_CELLS // width
            for first in range(0, len(lines), step):
                yield Chunk("".join(lines[first : first + step]), separator, width, line + first)
        else:
            yield Chunk(text, separator, width, line)
        text, line = "", line + count


def numbers(cells: pl.DataFrame) -> pl.DataFrame:
    """Null where a cell is not one."""
    if pl.String not in cells.dtypes:
        return cells
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count().equals(cells.null_count()):
        return plain
    tidy = pl.all().str.replace_many([",", "\u2212"], [".", "-"]).str.strip_chars(" \t\xa0\u202f'\"\0")
    plain = cells.select(tidy.cast(pl.Float64, strict=False))
    if plain.null_count().equals(cells.null_count()):
        return plain
    return cells.select(tidy.str.normalize("NFKC").str.replace(rf"(?i){UNIT}$", "").cast(pl.Float64, strict=False))
