"""The sheets of an xlsx workbook, as text tables."""

import io
import tempfile
from collections.abc import Iterator
from typing import TextIO
from zipfile import ZipFile

import polars as pl

from ml.errors import InputError
from ml.errors import gettext_noop as _

MAX_CELLS = 20_000_000
MAX_XML_BYTES = 2**30
MAX_TEXT_BYTES = 2**29


def check_size(archive: ZipFile) -> None:
    """The parser makes room for every cell up to the farthest, so one stray cell could take all the memory."""
    too_large = InputError(
        _("A sheet reaches over more than %(count)s cells. Save the table as CSV."), count=f"{MAX_CELLS:,}"
    )
    if sum(member.file_size for member in archive.infolist()) > MAX_XML_BYTES:
        raise too_large
    for member in archive.infolist():
        rows, columns, rest = 0, 0, b""
        with archive.open(member) as file:
            while block := file.read(2**22):
                xml, rest = (rest + block).decode("latin-1"), block[-64:]
                places = pl.Series([xml]).str.extract_all(r"""\sr\s*=\s*["'][A-Za-z]*\d+""").explode()
                digits = places.str.extract(r"(\d+)").cast(pl.Float64).drop_nulls()
                rows = max(rows, digits.to_numpy().max(initial=0))
                for letters in places.str.extract(r"""["']([A-Za-z]+)""").drop_nulls().unique():
                    number = sum(26**place * (ord(letter) & 31) for place, letter in enumerate(letters[:4][::-1]))
                    columns = max(columns, number)
                if rows * columns > MAX_CELLS:
                    raise too_large


def as_tables(data: bytes) -> Iterator[tuple[str, TextIO]]:
    import fastexcel

    try:
        book = fastexcel.read_excel(data)
        for title in book.sheet_names:
            cells = book.load_sheet(title, header_row=None, skip_rows=0, dtypes="string").to_polars()
            if cells.estimated_size() > MAX_TEXT_BYTES:
                raise InputError(_("The sheet %(sheet)s holds too much text. Save the table as CSV."), sheet=title)
            if cells.is_empty():
                continue
            # A cell that holds only a time of day comes with the spreadsheet's day zero.
            cells = cells.select(pl.all().str.strip_prefix("1899-12-31 ").str.replace_all(r"[\r\n]+", " "))
            with tempfile.TemporaryFile() as file:
                if cells.width == 1:  # a CSV that was opened with the wrong separator
                    cells.write_csv(file, include_header=False, quote_style="never")
                else:
                    cells.write_csv(file, include_header=False, separator="\t")
                del cells
                file.seek(0)
                yield title, io.TextIOWrapper(file, "utf_8")
    except fastexcel.FastExcelError as error:
        raise InputError(_("The workbook cannot be read: %(why)s"), why=str(error).splitlines()[0]) from None
