"""The list of a corpus's clips. docs/model.md gives its columns."""

import csv
import hashlib
import math
import re
from dataclasses import dataclass
from pathlib import Path

from ml.errors import InputError
from ml.sources import STEMS

MIXED_CLASS = "scene"
AUDIO = (".wav", ".flac", ".ogg", ".opus", ".mp3", ".aif", ".aiff")


@dataclass(frozen=True)
class Entry:
    """A row of a corpus's manifest."""

    path: str
    label: str
    subclass: str = ""
    kind: str = "event"
    group: str = ""
    split: str = "train"
    bandwidth_hz: float = 20_000
    licence: str = ""

    @property
    def source(self) -> str:
        return self.label if self.label in STEMS else "other"

    @property
    def is_permissive(self) -> bool:
        return bool(re.fullmatch(r"CC0.*|Public domain|CC BY( [\d.]+)?", self.licence, re.IGNORECASE))


def read_manifest(folder: Path) -> list[Entry]:
    manifest = folder / "manifest.csv"
    if not manifest.is_file():
        return _by_folder(folder)
    lines = manifest.read_text("utf-8-sig", errors="replace").splitlines(keepends=True)
    for above, line in enumerate(lines[:200]):
        reader = csv.reader(lines[above:], delimiter=max(",;\t", key=line.count))
        header = [re.sub(r"\W+", "_", name.strip().lower()) for name in next(reader)]
        if {"path", "class"} <= set(header):
            rows = (dict(zip(header, map(str.strip, cells), strict=False)) for cells in reader)
            return [_entry(row, folder, above + reader.line_num) for row in rows if any(row.values())]
    raise InputError("manifest.csv has no header with the columns `path` and `class`.")


def _by_folder(folder: Path) -> list[Entry]:
    """With no manifest, each recording is in a folder that is named after its source."""
    paths = [path.relative_to(folder) for path in sorted(folder.glob("*/**/*")) if path.suffix.lower() in AUDIO]
    paths = [path for path in paths if not any(part.startswith(".") for part in path.parts)]
    if not paths:
        raise InputError(f"{folder} has no manifest.csv, and no audio in folders such as traffic, voices and birds.")
    if unknown := sorted({path.parts[0] for path in paths if path.parts[0].lower() not in STEMS}):
        raise InputError(f"{folder / unknown[0]} is not named after a source. The names are {', '.join(STEMS)}.")
    return [_entry({"path": str(path), "class": path.parts[0]}, folder, 0) for path in paths]


def _entry(row: dict[str, str], folder: Path, line: int) -> Entry:
    where = f"Line {line} of manifest.csv"
    if not row.get("path") or not row.get("class"):
        raise InputError(f"{where} needs a `path` and a `class`.")
    if not (folder / row["path"]).is_file():
        raise InputError(f"{where} names {row['path']}, which is not in {folder}.")
    group = row.get("group") or row["path"]
    by_chance = "test" if hashlib.sha256(group.encode()).digest()[0] < 38 else "train"  # 15 %
    split, kind = row.get("split", "").lower() or by_chance, row.get("kind", "").lower() or "event"
    if split not in ("train", "test") or kind not in ("event", "background", MIXED_CLASS):
        raise InputError(f"{where}: `split` must be train or test, and `kind` event or background.")
    try:
        bandwidth_hz = float(row.get("source_bandwidth_hz") or Entry.bandwidth_hz)
    except ValueError:
        bandwidth_hz = math.nan
    if not 100 <= bandwidth_hz <= 1e6:
        raise InputError(f"{where}: `source_bandwidth_hz` must be a plain number of hertz, such as 8000.")
    licence = row.get("licence") or row.get("license", "")
    return Entry(row["path"], row["class"].lower(), row.get("subclass", ""), kind, group, split, bandwidth_hz, licence)
