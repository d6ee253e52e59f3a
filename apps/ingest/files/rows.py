"""The rows under a header: which are frames, and their times and levels."""

import re
from collections import Counter
from typing import IO

import numpy as np
import polars as pl

from apps.ingest.files import names, spilling, stamps
from apps.ingest.files.layout import Layout
from apps.ingest.files.remarks import NoFramesError, which_one
from apps.ingest.files.table import CELLS, LINE, NO_VALUE, SURPLUS, Chunk, numbers
from apps.ingest.files.times import is_time_name
from ml.acoustics.bands import a_weights_db
from ml.acoustics.frames import MAX_DB, MIN_DB, MISSING
from ml.errors import InputError
from ml.errors import gettext_noop as _

MAX_LINES = 25_000_000
MAX_LEVELS = 750_000_000
NO_LEVEL = _("rows with no level")
NO_TIME = _("rows with no time")
SUMMARY = _("summary rows")
CUT_SHORT = _("last rows that were cut short")
OTHER_SENSOR = _("rows of other sensors")
EMPTY_BANDS = _("bands with no level")
EMPTY_CELLS = _("cells with no level")

_TIMED = (
    r"(?i)^'?([-+]?[\d.,]|(mon|tue|wed|thu|fri|sat|sun|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)\w*\W.*\d:\d)"
)
_SUMMARY = r"(?i)^\s*(total|overall|summary|average|mean)\s*$"
_SAMPLED_ROWS = 200  # of each chunk, for the check against the broadband column


class Rows:
    """Levels wait in `spool` until the times are settled, which tells their order and which of them are frames."""

    def __init__(self, layout: Layout, spool: IO[bytes], only: str | None) -> None:
        self.layout, self.spool, self.only = layout, spool, only
        self.left_out: Counter[str] = Counter()
        self.samples: list[tuple[np.ndarray, np.ndarray]] = []  # of bands and of totals, in dB
        self._bands = [str(index) for index in layout.levels.indices]
        self._totals = [str(index) for index in layout.levels.totals.values()]
        self._texts = {str(index) for index in (*layout.times.indices, layout.source) if index is not None}
        self._times: list[pl.DataFrame] = []
        self._real = np.zeros(len(self._bands), bool)  # whether each column has a level
        self._absurd: dict[int, int] = {}  # a column's first line with an impossible level among real ones
        self._only_last: tuple[int, str] | None = None  # a fault, unless no frame follows it
        self._summary_next = self._has_holes = False

    def add(self, chunk: Chunk) -> None:
        if chunk.first_line > MAX_LINES or chunk.first_line * len(self._bands) > MAX_LEVELS:
            raise InputError(
                _("It has more than %(lines)s lines or %(levels)s levels. Split it into several."),
                lines=f"{MAX_LINES:,}",
                levels=f"{MAX_LEVELS:,}",
            )
        first = set() if "0" in self._bands + self._totals else {"0"}
        rows = chunk.typed(self._texts | first, self._bands + self._totals)
        if rows is None:
            rows = chunk.cells({*self._texts, *first, *self._bands, *self._totals})
        rows = rows.with_columns(time=self.layout.times.stamp.text().fill_null(""))
        rows, levels_db = self._frames(self._without_summaries(rows, chunk))
        if not len(rows):
            return
        if self._only_last and rows[LINE][-1] > self._only_last[0]:
            raise InputError(self._only_last[1], line=self._only_last[0])
        tenths, measured = self._tenths(levels_db, rows[LINE])
        self.spool.write(np.ascontiguousarray(tenths).data)
        self._times.append(self._time_columns(rows).with_columns(rows[LINE], measured=measured))
        if self._totals:
            sampled = np.flatnonzero(measured)[:: max(len(rows) // _SAMPLED_ROWS, 1)]
            self.samples.append((tenths[sampled], numbers(rows[sampled].select(self._totals)).to_numpy()))

    def take_times(self) -> tuple[pl.DataFrame, np.ndarray | None]:
        """The columns of `Moment.parse`, and the rows that they are of, if not all."""
        if not self._times:
            raise NoFramesError(_("There are no frames under the header."))
        times, self._times = pl.concat(self._times, rechunk=False), []
        if not self._real.any():
            raise NoFramesError(_("Every level is a placeholder, such as 0, so there is nothing measured."))
        if lone := sorted((line, column) for column, line in self._absurd.items() if self._real[column]):
            line, band = lone[0][0], self.layout.levels.bands_hz[lone[0][1]]
            raise InputError(
                _("Line %(line)s has a level at %(band)s Hz that is not from %(least)s to %(most)s dB."),
                line=line,
                band=f"{band:g}",
                least=MIN_DB,
                most=MAX_DB,
            )
        if "source" not in times or times["source"].n_unique() == 1:
            return times, None
        if (chosen := (times["source"] == (self.only or "")).fill_null(False)).any():
            self.left_out[OTHER_SENSOR] += len(times) - int(chosen.sum())
            return times.filter(chosen), chosen.to_numpy()
        when = pl.col("number") if "number" in times else pl.coalesce("dmy", "mdy")
        spans = (
            times.drop_nulls("source").group_by("source").agg(first=when.min(), last=when.max()).sort("first", "source")
        )
        if (spans["first"] < spans["last"].cum_max().shift()).any():
            raise which_one("The rows are of several sensors at once", spans["source"])
        return times, None

    def real_columns(self) -> np.ndarray:
        """In order of frequency, without those that hold only a placeholder."""
        order = np.argsort(self.layout.levels.bands_hz)
        return order[self._real[order]]

    def take_levels(self, places: np.ndarray) -> np.ndarray:
        """`places` holds each row's place among the frames, or -1."""
        columns, width = self.real_columns(), len(self._bands)
        as_written = not self._has_holes and np.array_equal(columns, range(width)) and places[0] == 0
        if as_written and len(places) * width > spilling.MAX_IN_MEMORY and (np.diff(places) == 1).all():
            return spilling.levels_in(self.spool, len(places), width)
        tenths = spilling.empty_levels(int(places.max()) + 1, len(columns))
        self.spool.seek(0)
        for first in range(0, len(places), 2**16):
            to = places[first : first + 2**16]
            block = np.frombuffer(self.spool.read(2 * width * len(to)), np.int16).reshape(-1, width)
            if to.min() < 0:
                block, to = block[to >= 0], to[to >= 0]
            if not np.array_equal(columns, range(width)):
                block = block[:, columns]
            tenths[to] = block
            spilling.release(tenths)
            self.left_out[EMPTY_CELLS] += int(np.count_nonzero(block == MISSING))
        self.left_out[EMPTY_BANDS] += width - len(columns)
        return tenths

    def _without_summaries(self, rows: pl.DataFrame, chunk: Chunk) -> pl.DataFrame:
        summary = pl.lit(False)
        if rows.schema["0"] == pl.String and 0 not in self.layout.times.indices:
            summary = pl.col("0").str.contains(_SUMMARY).fill_null(False)
        if CELLS in rows and rows.schema["0"] == pl.String:  # a lone row under such a word
            timed = pl.col("time").str.contains(_TIMED)
            word = pl.col("0").str.contains(_SUMMARY) & pl.all_horizontal(pl.col(self._bands).is_null())
            summary |= (word.shift() & timed & ~timed.shift(-1, fill_value=False)).fill_null(False)
        if (mark := self.layout.maker.summary_after) and (self._summary_next or mark in chunk.text):
            for line, text in enumerate(chunk.text.split("\n"), chunk.first_line):
                if mark in text or not re.search(r"\w", text):
                    self._summary_next |= mark in text
                elif self._summary_next:
                    self._summary_next = False
                    summary |= (pl.col(LINE) == line) & pl.col("time").str.contains(_TIMED)
        if not (found := rows.select(summary.alias("summary")).to_series()).any():
            return rows
        self.left_out[SUMMARY] += int(found.sum())
        return rows.filter(~found)

    def _frames(self, rows: pl.DataFrame) -> tuple[pl.DataFrame, np.ndarray]:
        """The rows that have a time, and their levels. Empty rows, notes and repeated headers are not frames."""
        levels_db, time = numbers(rows.select(self._bands)).to_numpy(), rows["time"]
        blank = ~np.isfinite(levels_db)
        timed, filled = time.str.contains(_TIMED).to_numpy(), ~blank.all(axis=1)
        if not timed.all():
            self._note_untimed(rows.filter(~timed), filled[~timed])
        # A row with a time and empty cells is a gap, which still tells the period; a line of text is a note.
        keep = timed & filled
        if len(gaps := np.flatnonzero(timed & ~filled)):
            read = self.layout.times.stamp.parse(time[gaps])
            keep[gaps] = read.select(pl.any_horizontal(pl.all().is_not_null())).to_series().to_numpy()
        if len(long := rows.filter(keep & filled).filter(pl.col(SURPLUS).str.strip_chars() != "")):
            raise InputError(
                _("Line %(line)s has more cells than the header. Are decimal commas unquoted?"), line=long[LINE][0]
            )
        if CELLS in rows:
            short = keep & filled & (rows[CELLS] <= max(self.layout.levels.indices)).fill_null(False).to_numpy()
            if short.any():
                self._unless_last(rows[LINE][int(short.argmax())], _("Line %(line)s has fewer cells than the header."))
                self.left_out[CUT_SHORT] += int(short.sum())
            keep &= ~short
            self._refuse_text(rows.filter(keep), blank[keep])
        return (rows, levels_db) if keep.all() else (rows.filter(keep), levels_db[keep])

    def _refuse_text(self, rows: pl.DataFrame, blank: np.ndarray) -> None:
        """A word in a row with no level, such as `PAUSE`, is a note. Among levels, or with digits, it is a slip."""
        for index in np.flatnonzero(blank.any(axis=0)):
            cells = rows[self._bands[index]].str.strip_chars().filter(blank[:, index])
            suspect = cells.str.contains(r"\d") | pl.Series(~blank[blank[:, index]].all(axis=1))
            if (wrong := (suspect & ~cells.str.contains(NO_VALUE)).fill_null(False)).any():
                line = rows[LINE].filter(blank[:, index]).filter(wrong)[0]
                raise InputError(
                    _("Line %(line)s has %(cell)s where a level should be."),
                    line=line,
                    cell=repr(cells.filter(wrong)[0][:40]),
                )

    def _note_untimed(self, rows: pl.DataFrame, filled: np.ndarray) -> None:
        header, column = self.layout.header, self.layout.times.stamp.indices[0]
        words = rows[str(column)].str.strip_chars().fill_null("")
        again = words.is_in(
            [word for word in words.unique().head(1000) if is_time_name(word) or word == header[column] != ""]
        )
        for row in rows.filter(again).unique(self._bands, maintain_order=True).head(100).iter_rows(named=True):
            cells = [str(row[name]) for name in self._bands if row[name] is not None]
            is_header = cells and all(
                names.label(cell).is_level or (len(cells) > 1 and names.band(cell)) for cell in cells
            )
            if is_header and not all(_same_name(row[name], header[int(name)]) for name in self._bands):
                raise InputError(
                    _("Line %(line)s begins a table with other columns. Save each table by itself."), line=row[LINE]
                )
        rows = rows.filter(filled & ~again.to_numpy())
        self.left_out[NO_TIME] += len(rows)
        if len(bare := rows.filter(pl.col("time") == "")):
            self._unless_last(bare[LINE][0], _("Line %(line)s has levels but no time."))

    def _unless_last(self, line: int, fault: str) -> None:
        self._only_last = min(self._only_last or (line, fault), (line, fault))

    def _tenths(self, levels_db: np.ndarray, lines: pl.Series) -> tuple[np.ndarray, np.ndarray]:
        """And whether each row has a level. A whole column or row of 0, or of an impossible level, has none."""
        tenths = np.rint(levels_db * 10)
        if not ((valid := (levels_db >= MIN_DB) & (levels_db <= MAX_DB)).all()):
            tenths[~valid], self._has_holes = MISSING, True
        tenths = tenths.astype(np.int16)
        real = valid & (tenths != 0)
        self._real |= real.any(axis=0)
        lone_band = len(self._bands) == 1 and self.layout.levels.width != "broadband"
        measured = np.asarray((valid if lone_band else real).any(axis=1))
        if not valid.all():
            absurd = ~valid & np.isfinite(levels_db) & measured[:, None]
            if "A" in (self.layout.weighting, self.layout.maker.weighting):
                # In a quiet place, the weighting takes the lowest bands under the valid range. They carry no energy.
                absurd &= (levels_db > 0) | (levels_db < MIN_DB + a_weights_db(self.layout.levels.bands_hz))
            absurd &= ~np.isclose(levels_db, self.layout.maker.placeholder or np.nan)
            for column in np.flatnonzero(absurd.any(axis=0)).tolist():
                self._absurd.setdefault(column, lines[int(absurd[:, column].argmax())])
        return tenths, measured

    def _time_columns(self, rows: pl.DataFrame) -> pl.DataFrame:
        times = self.layout.times
        columns = times.stamp.parse(rows["time"])
        if times.stop:
            stops = times.stop.parse(rows.select(times.stop.text()).to_series())
            columns = columns.hstack(stops.select(pl.all().name.prefix("stop_")))
        if times.duration:
            cells = rows.select(times.duration.text().alias("duration"))
            lengths = (
                numbers(cells)["duration"] if times.duration.form == "number" else stamps.durations_s(cells["duration"])
            )
            columns = columns.with_columns(duration=lengths)
        if self.layout.source is not None:
            columns = columns.with_columns(source=rows[str(self.layout.source)].str.strip_chars().cast(pl.Categorical))
        return columns


def _same_name(cell: object, name: str) -> bool:
    """The quick parse has made numbers of the names that are."""
    if isinstance(cell, float):
        return bool((band := names.band(name)) and np.isclose(cell, band.centre_hz))
    return str(cell or "").strip() == name
