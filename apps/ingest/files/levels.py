"""Which of a table's columns hold each frame's levels: one block of bands, or else the broadband level."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import numpy as np

from apps.ingest.files import names, stamps
from apps.ingest.files.names import Label, Quantity
from apps.ingest.files.remarks import NoFramesError, which_one
from apps.ingest.files.table import NO_VALUE
from ml.acoustics.bands import Bands, band_number, nominal_bands
from ml.errors import InputError
from ml.errors import gettext_noop as _


@dataclass(frozen=True)
class Column:
    index: int
    name: str
    heading: str  # in the rows above, or spanning it from the left
    cells: tuple[str, ...] = ()  # those of its first rows that are not empty

    @property
    def has_numbers(self) -> bool:
        return any(stamps.kind(cell) == "number" for cell in self.cells)


@dataclass(frozen=True)
class LevelColumns:
    indices: list[int]
    bands_hz: Bands
    width: str  # as in `Frames`
    label: Label
    totals: dict[str, int]  # the broadband columns beside the bands, by weighting
    choices: tuple[str, ...] = ()  # for `only`: the LAeq column and these bands, if they are a part of the spectrum


@dataclass(frozen=True)
class _Block:
    label: Label
    title: str
    columns: list[Column]
    centres_hz: list[float]
    said_hz: bool

    def numbers(self) -> list[int]:
        """Of the centres that are a band's."""
        found = []
        for centre_hz in self.centres_hz:
            try:
                found.append(band_number(centre_hz))
            except InputError:
                continue
        return sorted(found)

    @property
    def is_bands(self) -> bool:
        """`L10`, `Marker 8` and `LAeq 2` hold numbers too, so a name that is not plainly a band's needs its series."""
        numbers, plain = self.numbers(), not self.label.words and self.label.quantity <= Quantity.UNSTATED
        if plain and (self.said_hz or max(self.centres_hz) >= 16):
            bare = self.label.quantity == Quantity.UNSTATED and not self.label.is_level
            return bool(numbers) or self.said_hz or (bare and len(self.columns) > 1)
        steps = np.diff(numbers)
        in_series = len(numbers) >= 3 and max(numbers) >= 20 and np.isin(steps, (1, 3)).mean() > 0.7
        return bool(in_series and len(numbers) > 0.8 * len(self.columns)) or (self.said_hz and bool(numbers))

    @property
    def width(self) -> str:
        numbers = self.numbers()
        steps = set(np.diff(numbers).tolist())
        octaves = 3 in steps and not any(step % 3 for step in steps) and len(numbers) >= 3
        return "octave" if self.label.fraction == 1 or (octaves and self.label.fraction is None) else "third"

    @property
    def is_partial(self) -> bool:
        """Too few to make up an LAeq, as where a bass band or two are logged beside it."""
        return len(self.columns) < 6 or min(self.centres_hz) > 130 or max(self.centres_hz) < 3900

    @property
    def rank(self) -> tuple[object, ...]:
        label = self.label
        few = len(self.columns) < 3
        return (
            few,
            label.quantity,
            label.weighting == "C",
            not label.per_row,
            self.width != "third",
            label.weighting == "A",
        )


def find_levels(columns: list[Column], only: str | None) -> LevelColumns | None:
    """`columns` are those that hold no time. None where no name is that of a level."""
    blocks = [block for block in _blocks(columns) if block.is_bands]
    in_blocks = {column.index for block in blocks for column in block.columns}
    others = [(column, names.label(column.name)) for column in columns if column.index not in in_blocks]
    # A vague name, such as `Noise source`, is a level's only over numbers.
    others = [(column, label) for column, label in others if not label.is_vague or column.has_numbers]
    others = [
        (column, label.within(names.label(column.heading)) if label.is_level else label) for column, label in others
    ]
    broadband = sorted(
        ((column, label) for column, label in others if label.is_level and label.quantity != Quantity.OTHER),
        key=lambda pair: _broadband_rank(pair[1]),
    )
    titled = _titled([pair for pair in broadband if pair[1].weighting in ("A", None)])
    usable = sorted((b for b in blocks if b.label.quantity != Quantity.OTHER), key=lambda block: block.rank)
    if usable and only not in titled:
        alike = [b for b in usable if b.rank == usable[0].rank and set(b.numbers()) & set(usable[0].numbers())]
        block = next((block for block in usable if block.title == only), None) or _one_block(alike or usable[:1])
        _check_none_is_lost(block, columns, blocks)
        totals = {label.weighting: column.index for column, label in reversed(broadband) if label.weighting}
        indices = [column.index for column in block.columns]
        in_doubt = block.is_partial and "A" in totals and only != block.title
        choices = (next(iter(titled)), block.title) if in_doubt else ()
        return LevelColumns(indices, nominal_bands(block.centres_hz), block.width, block.label, totals, choices)
    if titled:
        column, label = _one_column(titled, only)
        return LevelColumns([column.index], (1000,), "broadband", label, {})
    if blocks or any(label.is_level for _column, label in others):
        raise NoFramesError(
            _(
                "There is no column of equivalent levels, such as `LAeq` or `LZeq 1000 Hz`. Maxima, minima, "
                "percentiles and a total that is not A-weighted cannot stand for them."
            )
        )
    return None


def _blocks(columns: list[Column]) -> list[_Block]:
    groups: dict[tuple[Label, str, int], list[tuple[Column, names.Band]]] = defaultdict(list)
    seen: dict[tuple[Label, str, float], int] = defaultdict(int)
    for column, head in zip(columns, _heads(columns), strict=True):
        if not (band := names.band(column.name)):
            continue
        label = band.label.within(names.label(column.heading)).within(names.label(head))
        seen[label, column.heading, band.centre_hz] += 1
        groups[label, column.heading, seen[label, column.heading, band.centre_hz]].append((column, band))
    return [
        _Block(
            label,
            f"{heading} {members[0][0].name}".strip(),
            [column for column, _ in members],
            [band.centre_hz for _, band in members],
            any(band.said_hz for _, band in members),
        )
        for (label, heading, _), members in groups.items()
    ]


def _heads(columns: list[Column]) -> list[str]:
    """01dB heads each block with an empty column such as `LFeq 1/3`. Where the columns are reversed, it comes last."""
    bands = [names.band(column.name) for column in columns]
    marks = [index for index, column in enumerate(columns) if not bands[index] and names.label(column.name).fraction]
    places = [index for index, band in enumerate(bands) if band and band.said_hz]
    step = -1 if marks and places and places[0] < marks[0] and places[-1] + 1 == marks[-1] else 1
    heads, head = [], ""
    for column, band in zip(columns[::step], bands[::step], strict=True):
        head = head if band else column.name if names.label(column.name).fraction else ""
        heads.append(head)
    return heads[::step]


def _one_block(alike: list[_Block]) -> _Block:
    if len({block.title for block in alike}) < len(alike) or len({len(block.columns) for block in alike}) > 1:
        nominal_bands(centre for block in alike for centre in block.centres_hz)  # names the band that is there twice
    if len(alike) > 1:
        raise which_one("There are several sets of bands, which begin with the columns", (b.title for b in alike))
    return alike[0]


def _check_none_is_lost(block: _Block, columns: list[Column], blocks: list[_Block]) -> None:
    """Other columns are passed over, unless one may be a band, whose loss would change every level."""
    first, last, numbers = block.columns[0].index, block.columns[-1].index, block.numbers()
    apart = [other for other in blocks if other is block or len(other.columns) >= min(len(block.columns), 3)]
    known = {column.index for other in apart for column in other.columns}
    step = 3 if block.width == "octave" else 1
    has_hole = len(numbers) <= (numbers[-1] - numbers[0]) // step
    for column in columns:
        label, band = names.label(column.name), names.band(column.name)
        if column.index in known or label.quantity == Quantity.OTHER or not (column.name or column.has_numbers):
            continue
        beside = first - 1 <= column.index <= last + 1
        if band and band.centre_hz > 12 and band.centre_hz not in block.centres_hz:
            doubtful = band.said_hz or (beside and bool(re.search(r"(?<![A-Za-z\d])\d\d", column.name)))
        else:
            doubtful = beside and column.index > 0 and not label.is_level and bool(re.fullmatch(NO_VALUE, column.name))
        if doubtful or (first < column.index < last and has_hole and not label.is_level):
            raise InputError(
                _("Column %(number)s, %(name)s, may be a band, but is not named like the others."),
                number=column.index + 1,
                name=repr(column.name[:40]),
            )


def _broadband_rank(label: Label) -> tuple[object, ...]:
    """A `Leq` whose weighting must be asked for comes before an A-weighted reading at an instant."""
    stands = label.weighting == "A" or label.quantity == Quantity.EQUIVALENT
    doubt = not stands, label.quantity == Quantity.SAMPLED, label.weighting != "A"
    return *doubt, label.quantity, bool(label.words), not label.per_row


def _titled(ranked: list[tuple[Column, Label]]) -> dict[str, tuple[Column, Label]]:
    """By what `only` calls them. Those with the same name are told apart by their place."""
    titles = [f"{column.heading} {column.name}".strip() for column, _ in ranked]
    counts = Counter(titles)
    return {
        title if counts[title] == 1 else f"{title} (column {column.index + 1})": (column, label)
        for title, (column, label) in zip(titles, ranked, strict=True)
    }


def _one_column(titled: dict[str, tuple[Column, Label]], only: str | None) -> tuple[Column, Label]:
    if only in titled:
        return titled[only]
    first = next(iter(titled.values()))
    best = [title for title, (_, label) in titled.items() if _broadband_rank(label) == _broadband_rank(first[1])]
    if len(best) > 1:
        raise which_one("Several columns may hold the level", best)
    return first
