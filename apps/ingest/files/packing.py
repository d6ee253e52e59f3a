"""The text tables inside a file, whether it is plain, gzip, zip, a workbook or GeoJSON. Its name plays no part."""

import gzip
import io
import shutil
import tempfile
import zipfile
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import IO, Any, TextIO

import charset_normalizer

from apps.ingest.files import dnms, geojson, workbook
from ml.errors import InputError
from ml.errors import gettext_noop as _

MAX_UNPACKED_BYTES = 8 * 2**30
MAX_RATIO, FREE_BYTES = 300, 64 * 2**20  # tables of levels pack to about a fifth; only bombs come near this
MAX_DEPTH = 3
MAX_SHEETS = 2000
_HEAD_BYTES = 16_384


@dataclass(frozen=True)
class Sheet:
    name: str  # within an archive or a workbook
    text: TextIO
    left_out: Counter[str] = field(default_factory=Counter)


@dataclass
class _Allowance:
    """What is left for all of one file's layers together."""

    size: int
    sheets: int = MAX_SHEETS

    def spend(self, size: int = 0, sheets: int = 0) -> None:
        self.size, self.sheets = self.size - size, self.sheets - sheets
        if self.size < 0:
            raise InputError(
                _("It unpacks to more than %(ratio)s times its size, or to more than %(size)s GiB."),
                ratio=MAX_RATIO,
                size=MAX_UNPACKED_BYTES >> 30,
            )
        if self.sheets < 0:
            raise InputError(_("It holds more than %(count)s files or sheets."), count=MAX_SHEETS)


class _Counted(io.RawIOBase):
    def __init__(self, stream: Any, allowance: _Allowance) -> None:
        self.stream, self.allowance = stream, allowance

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        with _unpacking():
            count: int = self.stream.readinto(buffer)
        self.allowance.spend(count)
        return count


@contextmanager
def _unpacking() -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, NotImplementedError, UnicodeError) as error:
        raise InputError(_("It cannot be unpacked: %(why)s."), why=str(error).rstrip(".")) from None


def sheets(file: IO[bytes]) -> Iterator[Sheet]:
    """Each must be read before the next is asked for."""
    size = file.seek(0, io.SEEK_END)
    file.seek(0)
    with _unpacking():
        yield from _unpack(file, "", 0, _Allowance(min(size * MAX_RATIO + FREE_BYTES, MAX_UNPACKED_BYTES)))


def _unpack(file: Any, name: str, depth: int, allowance: _Allowance) -> Iterator[Sheet]:
    stream = io.BufferedReader(_Counted(file, allowance), _HEAD_BYTES)
    head = stream.peek(_HEAD_BYTES)
    if depth > MAX_DEPTH:
        raise InputError(_("It is packed more than %(count)s times over."), count=MAX_DEPTH)
    if head.startswith(b"\x1f\x8b"):
        yield from _unpack(gzip.GzipFile(fileobj=stream), name, depth + 1, allowance)
    elif head.startswith(b"PK\x03\x04") and not depth:
        yield from _unzip(file, name, depth, allowance)
    elif head.startswith(b"PK\x03\x04"):
        with tempfile.TemporaryFile() as copy:  # a zip's index is at its end
            shutil.copyfileobj(stream, copy)
            yield from _unzip(copy, name, depth, allowance)
    elif head[257:262] == b"ustar":
        raise InputError(_("A tar archive cannot be read. Pack the files as a zip."))
    elif head.startswith(b"\xd0\xcf\x11\xe0") and not name:
        raise InputError(
            _("A workbook in the old xls format, or with a password, cannot be read. Save it as xlsx or CSV.")
        )
    else:
        matches = charset_normalizer.from_bytes(head, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1)
        guess = next((match for match in matches if "utf_8" in match.could_be_from_charset), matches.best())
        text = io.TextIOWrapper(stream, guess.encoding if guess else "utf_8", errors="replace")
        yield _as_table(name, text, str(guess).lstrip("\ufeff \t\r\n"))


def _as_table(name: str, text: TextIO, beginning: str) -> Sheet:
    """A file that is no table with a header is made into one."""
    left_out: Counter[str] = Counter()
    if beginning.startswith("{"):
        text = io.StringIO(geojson.as_table(text))
    elif dnms.ROW.match(beginning):
        text = dnms.as_table(text, left_out)
    return Sheet(name, text, left_out)


def _unzip(file: IO[bytes], name: str, depth: int, allowance: _Allowance) -> Iterator[Sheet]:
    archive, prefix = zipfile.ZipFile(file), f"{name}/" if name else ""
    members = [member for member in archive.infolist() if not member.is_dir() and "__MACOSX" not in member.filename]
    allowance.spend(sheets=len(members))
    if any(member.flag_bits & 1 for member in members):
        raise InputError(_("It is locked with a password."))
    if any(member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for member in members):
        raise InputError(_("It is packed by an unusual method. Pack it as an ordinary zip."))  # these unpack unbounded
    if "xl/workbook.xml" in archive.namelist():
        allowance.spend(sum(member.file_size for member in members))
        workbook.check_size(archive)
        file.seek(0)
        for title, text in workbook.as_tables(file.read()):
            allowance.spend(sheets=1)
            yield Sheet(prefix + title, text)
    elif "content.xml" in archive.namelist() and not name:
        raise InputError(_("An OpenDocument file cannot be read. Save it as xlsx or CSV."))
    else:
        for member in sorted(members, key=lambda member: member.filename):
            with archive.open(member) as packed:
                yield from _unpack(packed, prefix + member.filename, depth + 1, allowance)
