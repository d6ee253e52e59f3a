"""Finding a table's header, under any title lines, and what its columns are."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, takewhile, zip_longest
from zoneinfo import ZoneInfo

from apps.ingest.files import makers, names, stamps
from apps.ingest.files.levels import Column, LevelColumns, find_levels
from apps.ingest.files.makers import Maker
from apps.ingest.files.options import parse_zone
from apps.ingest.files.remarks import NoFramesError
from apps.ingest.files.table import SEPARATORS, split
from apps.ingest.files.times import TimeColumns, find_times, is_time_name, tidy
from ml.errors import InputError
from ml.errors import gettext_noop as _

SAMPLE_ROWS = 20
MAX_CANDIDATES = 200
_MARKED_LINES, _MARKED_CHARS = 40, 1000  # where a maker's marks and a title's facts are looked for
_SOURCE = re.compile(
    r"((measurement|monitoring) )?(sensor|station|site|device|meter|position|location|point|channel|node|microphone"
    r"|monitor|logger|instrument|serial|entity|capteur|messpunkt)( ?(id|name|no\.?|number))?"
)
_OF_BANDS = re.compile(r"(?im)^.*(?:\bband|octave|spectr).*")
_WEIGHTED = re.compile(r"(?i)(\bno[tn]\W)?\b(?:([AZC])[- ]weighted|unweighted)")
_HINT_OF_A = re.compile(r"(?i)\bA[- ](weight|bewert)|dB ?\(?A\b|\bLA[FS]?eq|(weight|pond.r|bewert)\w*\W+A\b")
_BAND_COLUMN = re.compile(r"((band|cent(re|er)) )?(freq(uency)?|fréquence|band|hz)(\W+hz\W*)?")
_ZONE_LINE = re.compile(r"(?i)time ?zone(?!\W*\((?:UTC|GMT)[^)]*\) *\w).*|\btime(?:stamp)?s (?:are |in )+\S+")


@dataclass(frozen=True)
class Layout:
    maker: Maker
    separator: str
    skipped: int  # lines before the first row
    header: list[str]  # its main row, as written
    times: TimeColumns
    levels: LevelColumns
    weighting: str | None  # where the file says it
    offset_s: int | None  # of stamps with no zone, where the file says it
    zone: ZoneInfo | None  # the same, where it gives a name
    source: int | None  # a column that names each row's sensor

    def given_footer(self, text: str) -> "Layout":
        """A note under the table, like a title, may put a plain file's weighting in doubt."""
        return replace(self, maker=makers.UNKNOWN) if self.maker is makers.PLAIN and _HINT_OF_A.search(text) else self


class _Line:
    def __init__(self, number: int, cells: list[str]) -> None:
        self.number, self.cells = number, cells

    @cached_property
    def kinds(self) -> set[str | None]:
        return set(map(stamps.kind, self.cells))

    @property
    def has_stamp(self) -> bool:
        return bool(self.kinds - {None, "number"})

    @property
    def is_text(self) -> bool:
        return self.kinds == {None}


def find_layout(head: list[str], only: str | None) -> Layout:
    """Of the rows that could be a header, the one with a table under it; a summary may come before that."""
    problems: list[InputError] = []
    for separator in SEPARATORS:
        if not any(separator in line for line in head):
            continue
        lines = [_Line(number, cells) for number, line in enumerate(head) if any(cells := split(line, separator))]
        found: dict[tuple[str, ...], tuple[tuple[int, ...], Layout | InputError]] = {}
        for main, first in islice(_candidates(lines), MAX_CANDIDATES):
            rows = [line.cells for line in islice(takewhile(lambda line: not line.is_text, lines[first:]), SAMPLE_ROWS)]
            meant = sum(is_time_name(cell) or _names_level(cell) for cell in lines[main].cells)
            if not rows:
                problems.append(NoFramesError(_("There are no frames under the header.")))
                continue
            try:
                if layout := _layout(lines[:first], main, rows, separator, only):
                    score = min(len(rows), 3), layout.levels.width != "broadband", -first, meant
                    found.setdefault(tuple(lines[main].cells), (score, replace(layout, skipped=lines[first].number)))
            except NoFramesError as error:
                problems.append(error)
            except InputError as error:
                found.setdefault(tuple(lines[main].cells), ((min(len(rows), 3), True, -first, meant), error))
            if found and len(rows) == SAMPLE_ROWS and main + 1 == first:
                break
        if found:
            if isinstance(best := max(found.values(), key=lambda pair: pair[0])[1], InputError):
                raise best
            return best
    if problems:
        raise problems[0]
    raise NoFramesError(
        _("No header was found with a time and levels under it, such as `time,20,25,31.5,...` or `Date;Time;LAeq`.")
    )


def _names_level(cell: str) -> bool:
    return bool(names.band(cell)) or names.label(cell).is_level


def _candidates(lines: list[_Line]) -> Iterator[tuple[int, int]]:
    """The place of a row of names, and that of the first row of values, after any units or notes."""
    for main, line in enumerate(lines):
        if len(line.cells) > 1 and not line.has_stamp:
            first = main + 1 + len(list(takewhile(lambda below: below.is_text, lines[main + 1 : main + 6])))
            if first == len(lines) and any(map(is_time_name, line.cells)) and any(map(_names_level, line.cells)):
                yield main, first
            if first < len(lines) and (lines[first].has_stamp or None in line.kinds):
                yield main, first


def _layout(top: list[_Line], main: int, rows: list[list[str]], separator: str, only: str | None) -> Layout | None:
    near = top[:_MARKED_LINES] + top[_MARKED_LINES:][-_MARKED_LINES:]
    maker = makers.recognise("\n".join("\t".join(line.cells)[:_MARKED_CHARS] for line in near))
    title = "\n".join(" ".join(line.cells)[:_MARKED_CHARS] for line in near if line.number < top[main].number)
    columns = [
        replace(
            column,
            name=maker.names.get(column.name.lower(), column.name),
            cells=tuple(cell for row in rows for cell in row[column.index : column.index + 1] if cell),
        )
        for column in _columns(top, main)
    ]
    if not (times := find_times(columns, title)):
        return None
    if not (levels := find_levels([column for column in columns if column.index not in times.indices], only)):
        return None
    if separator == " " and (len(rows[0]) != len(columns) or not columns[levels.indices[0]].has_numbers):
        return None  # prose
    weighting = levels.label.weighting
    if levels.width != "broadband" and not weighting:
        weighting = _weighting_in(title, maker)
    if maker is makers.UNKNOWN and _is_plain(times, levels, title):
        maker = makers.PLAIN
    # Windows names a zone by its winter offset, as in `(UTC+01:00) Paris`, which is not the offset of every stamp.
    zones = [times.stamp.name, *_ZONE_LINE.findall(title)]
    zones += [c.cells[0] for c in columns if c.cells and tidy(c.name) in (maker.zone_column, "time zone", "timezone")]
    offset_s = next((offset for zone in zones if (offset := stamps.written_offset_s(zone)) is not None), None)
    source = _source([c for c in columns if c.index not in {*times.indices, *levels.indices}], rows, times)
    header = top[main].cells + [""] * (len(columns) - len(top[main].cells))
    return Layout(maker, separator, 0, header, times, levels, weighting, offset_s, _named_zone(zones), source)


def _weighting_in(title: str, maker: Maker) -> str | None:
    """What a title says of the bands, if it says one thing only."""
    if maker.weighting_in_title:
        return said[1].upper() if (said := re.search(maker.weighting_in_title, title)) else None
    mentions = _WEIGHTED.findall("\n".join(_OF_BANDS.findall(title)))
    letters = {None if denied else (letter or "Z").upper() for denied, letter in mentions}
    return letters.pop() if len(letters) == 1 else None


def _named_zone(texts: list[str]) -> ZoneInfo | None:
    for name in re.findall(r"\b[A-Z][a-z]+(?:/[A-Z][\w-]+)+", " ".join(texts)):
        with suppress(InputError):
            return parse_zone(name)
    return None


def _source(columns: list[Column], rows: list[list[str]], times: TimeColumns) -> int | None:
    """The column that tells several series apart, by its name or because its words take turns at each time."""
    moments = [tuple(cell for i in times.stamp.indices for cell in row[i : i + 1]) for row in rows]
    repeating = [c for c in columns if len(c.cells) == len(rows) and len(set(c.cells)) < len(rows)]
    if 4 * len(set(moments)) <= 3 * len(rows):
        if bands := next((c for c in columns if _BAND_COLUMN.fullmatch(tidy(c.name)) and len(set(c.cells)) > 1), None):
            raise InputError(
                _("Each row holds one band, as the column %(name)s says. Give each band a column."),
                name=repr(bands.name),
            )
        for column in repeating:
            if not column.has_numbers and len(set(zip(moments, column.cells, strict=True))) == len(rows):
                return column.index
    named = [c for c in columns if _SOURCE.fullmatch(tidy(c.name))]
    named += [c for c in repeating if tidy(c.name) == "id"]
    return max(named, key=lambda column: len(set(column.cells)) > 1).index if named else None


def _columns(top: list[_Line], main: int) -> list[Column]:
    """Rows under the main one add to a name. Rows just above it are headings, which span to the right."""

    def is_heading(line: _Line) -> bool:
        said = [cell for cell in line.cells if cell]
        about_columns = any(names.label(cell).is_level or is_time_name(cell) for cell in said)
        return about_columns and not line.has_stamp and any(line.cells[1:]) and "number" not in line.kinds

    own = [top[main].cells, *(line.cells for line in top[main + 1 :] if any(line.cells[1:]))]
    above = [line.cells for line in takewhile(is_heading, reversed(top[max(main - 2, 0) : main]))]
    columns, spanning = [], [""] * len(above)
    for index, cells in enumerate(zip_longest(*own, *above, fillvalue="")):
        name, over = " ".join(filter(None, dict.fromkeys(cells[: len(own)]))), cells[len(own) :]
        if cells[0]:
            spanning = [cell or last for cell, last in zip(over, spanning, strict=True)]
        else:
            name, spanning = " ".join(filter(None, [*over, name])), [""] * len(above)
        columns.append(Column(index, name, " ".join(filter(None, spanning))))
    return columns


def _is_plain(times: TimeColumns, levels: LevelColumns, title: str) -> bool:
    """Our own layout, whose bands are unweighted by definition."""
    named = re.fullmatch(r"time\W*(s\W*)?", times.stamp.name) and levels.label == names.Label()
    return bool(named) and levels.width == "third" and not _HINT_OF_A.search(title)
