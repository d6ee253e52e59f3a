"""Which files there are, once unpacked, and which reader each gets."""

import gzip
import shutil
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from django.utils.translation import gettext as _

from apps.streets.reading import gdal, geojson
from apps.streets.reading.layers import MAX_BYTES, Layer
from ml.errors import InputError

COMPANIONS = (".dbf", ".shx", ".prj", ".cpg")  # of a Shapefile
CLUTTER = (".qix", ".sbn", ".sbx", ".qpj", ".qmd", ".qml", ".fix", ".shp.xml")
FORMATS = (".geojson", ".json", ".gpkg", ".shp", ".osm", ".pbf")
MAX_MEMBERS = 500


def read_files(paths: list[Path], folder: Path, progress: Callable[[float, str], None]) -> Iterator[Layer]:
    """GDAL sees only copies, in `folder`, so it finds nothing beside them that was not given."""
    found = list(_unpacked(paths, folder))
    if not found:
        raise InputError(_("None of this is a GeoJSON, GeoPackage, Shapefile (.shp) or OpenStreetMap file."))
    for number, path in enumerate(found):

        def alive(number: int = number, path: Path = path) -> None:
            progress(number / len(found), _("Reading %(file)s") % {"file": path.name})

        alive()
        try:
            yield from [geojson.read(path)] if path.suffix.endswith("json") else gdal.read(path, alive)
        except InputError as error:
            raise InputError(f"{path.name}: {error}".replace(f"{path.parent}/", "")) from None


def _unpacked(paths: list[Path], folder: Path) -> Iterator[Path]:
    room = _Room(folder)
    for number, path in enumerate(paths):
        name = path.name.lower()
        try:
            if name.endswith(".zip"):
                yield from _unzipped(path, room, f"zip-{number}")
            elif name.removesuffix(".gz").removesuffix(".xml").endswith(FORMATS) and not name.endswith(CLUTTER):
                plain = Path(path.stem if name.endswith((".gz", ".xml")) else path.name)
                with gzip.open(path) if name.endswith(".gz") else path.open("rb") as source:
                    copy = room.take(source, str(number), plain)
                # An upload's files lie apart, each in a folder of its own.
                for other in (*path.parent.iterdir(), *paths) if copy.suffix == ".shp" else ():
                    if other.stem == path.stem and other.suffix.lower() in COMPANIONS:
                        target = copy.with_suffix(other.suffix.lower())
                        if not target.exists():
                            shutil.copyfile(other, target)
                yield copy
            elif not name.endswith(COMPANIONS + CLUTTER):
                raise InputError(_("Its name must end in one of %(ends)s.") % {"ends": ", ".join((*FORMATS, ".zip"))})
        except (zipfile.BadZipFile, gzip.BadGzipFile, zlib.error, EOFError, RuntimeError) as error:
            raise InputError(f"{path.name}: " + _("It cannot be unpacked: %(why)s") % {"why": error}) from None
        except InputError as error:
            raise InputError(f"{path.name}: {error}") from None


def _unzipped(path: Path, room: "_Room", place: str) -> Iterator[Path]:
    with zipfile.ZipFile(path) as archive:
        members = {PurePosixPath(member.filename.replace("\\", "/")): member for member in archive.infolist()}
        # macOS adds a hidden twin of each file.
        wanted = [n for n in members if n.suffix.lower() in FORMATS + COMPANIONS and not n.name.startswith(".")]
        if len(wanted) > MAX_MEMBERS or sum(members[name].file_size for name in wanted) > room.left:
            raise _too_much()
        for name in wanted:
            with archive.open(members[name]) as source:
                copy = room.take(source, f"{place}-{zlib.crc32(str(name.parent).encode())}", Path(name.name))
            if copy.suffix in FORMATS:
                yield copy


class _Room:
    def __init__(self, folder: Path) -> None:
        self.folder, self.left = folder, MAX_BYTES

    def take(self, source: IO[bytes] | gzip.GzipFile, place: str, name: Path) -> Path:
        (self.folder / place).mkdir(exist_ok=True)
        # GDAL's callers read "!" as the way into an archive.
        copy = self.folder / place / f"{name.stem.replace('!', '')[:60]}{name.suffix.lower()}"
        with copy.open("wb") as target:
            while chunk := source.read(2**20):
                self.left -= target.write(chunk)
                if self.left < 0:
                    raise _too_much()
        return copy


def _too_much() -> InputError:
    text = _("Unpacked, this is over %(size)d GiB or %(count)d files. Cut out the town first.")
    return InputError(text % {"size": MAX_BYTES >> 30, "count": MAX_MEMBERS})
