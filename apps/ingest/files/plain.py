"""The plain frames file: a column of times, then a column for each band."""

import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from apps.ingest.files import timing
from apps.ingest.files.table import CELLS, LINE, SURPLUS, Table, open_file, open_table
from ml.acoustics.bands import Bands, nominal_bands
from ml.acoustics.frames import MAX_DB, MIN_DB, MISSING, Frames
from ml.errors import InputError
from ml.indicators.clock import Offsets

_BAND = re.compile(r"(?:(\d\d?)[.,'\s](\d{3})|(\d+(?:[.,]\d+)?(?:e[-+]?\d+)?)\s*(k?))\s*(?:hz)?", re.IGNORECASE)
_TIME = re.compile(r"(time|timestamp|date[ _]?time)([ _]?\(?s\)?)?", re.IGNORECASE)
_NO_VALUE = ["", "nan", "na", "n/a", "#n/a", "null", "none", "-", "--", "-inf"]
_ABSURD = -MISSING - 1  # while reading, a level outside the valid range


@dataclass(frozen=True)
class Options:
    """What a file may leave open."""

    zone: ZoneInfo | None = None
    date_order: str | None = None
    weighting: str | None = None


@dataclass(frozen=True)
class Recording:
    frames: Frames
    clock: str  # as in `Timing`
    offsets: Offsets | None
    left_out: dict[str, int]  # counts of what is not in the frames, by its description


def read(path: Path, options: Options = Options(), progress: Callable[[int], object] = int) -> Recording:
    """`progress` is given the bytes read so far."""
    try:
        with open_file(path) as raw:
            if (table := open_table(raw, _is_header)) is None:
                raise InputError("No header was found. It should be like `time_s,20,25,31.5,...` or `time,20,25,...`.")
            return _read_rows(table, options, lambda: progress(raw.tell()))
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def _is_header(cells: list[str]) -> bool:
    return any(map(_TIME.fullmatch, cells)) and any(map(_BAND.fullmatch, cells))


def _band_columns(header: list[str]) -> dict[str, float]:
    """Other columns are passed over, unless one may be a band, whose loss would change every level."""
    matches = {index: match for index, cell in enumerate(header) if (match := _BAND.fullmatch(cell))}
    for index, cell in enumerate(header):
        among_bands = min(matches) < index < max(matches) and cell and not _TIME.fullmatch(cell)
        if index not in matches and (among_bands or re.search(r"\b\d", cell)):
            raise InputError(f"The column {cell[:40]!r} may be a band, but its name is not a frequency such as 1000.")
    return {
        str(index): float(m[1] + m[2]) if m[1] else float(m[3].replace(",", ".")) * (1000 if m[4] else 1)
        for index, m in matches.items()
    }


def _read_rows(table: Table, options: Options, advanced: Callable[[], object]) -> Recording:
    named = _band_columns(table.header)
    bands_hz = nominal_bands(named.values())
    time_index = next(index for index, cell in enumerate(table.header) if _TIME.fullmatch(cell))
    left_out: Counter[str] = Counter()
    times, levels, in_seconds = [], [], None
    for rows in table.chunks():
        rows = rows.rename({str(time_index): "time"})
        rows, levels_db = _levels(rows, list(named), table.header[time_index], left_out)
        if len(rows):
            seconds = _numbers(rows.select("time"))["time"]
            in_seconds = seconds[0] is not None if in_seconds is None else in_seconds
            times.append(
                (seconds.to_frame() if in_seconds else timing.stamp_parts(rows["time"])).with_columns(rows[LINE])
            )
            levels.append(levels_db)
        advanced()
    if not times:
        raise InputError("There are no frames under the header.")
    stamps = pl.concat(times)
    if in_seconds and len(unread := stamps.filter(~pl.col("time").is_finite().fill_null(False))):
        raise InputError(f"The time on line {unread[LINE][0]} is not a number of seconds.")
    if in_seconds:
        when = timing.from_seconds(stamps["time"].to_numpy(), options.zone)
    else:
        when = timing.from_stamps(stamps, options.zone, options.date_order)
    tenths, bands_hz = _without_placeholders(np.concatenate(levels), bands_hz, stamps[LINE])
    frames = Frames(when.start_us, when.duration_us, bands_hz, options.weighting or "Z", tenths).measured()
    if not len(frames):
        raise InputError("Every level is a placeholder, such as 0, so there is nothing measured.")
    left_out["rows with no level"] += len(tenths) - len(frames)
    left_out["bands with no level"] += len(named) - len(bands_hz)
    left_out["cells with no level"] += int((frames.tenths == MISSING).sum())
    if (np.diff(frames.start_us) < 0).any():
        frames = frames[frames.start_us.argsort(kind="stable")]
    return Recording(frames, when.clock, when.offsets, dict(+left_out))


def _numbers(cells: pl.DataFrame) -> pl.DataFrame:
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count().equals(cells.null_count()):
        return numbers
    return cells.select(
        pl.all().str.strip_chars().str.replace_many([",", "\u2212"], [".", "-"]).cast(pl.Float64, strict=False)
    )


def _levels(
    rows: pl.DataFrame, columns: list[str], time_name: str, left_out: Counter[str]
) -> tuple[pl.DataFrame, np.ndarray]:
    """The rows that are frames, and their levels in tenths. Empty rows, notes and repeated headers are not frames."""
    levels_db = _numbers(rows.select(columns)).to_numpy(order="c")
    time = rows["time"].str.strip_chars().fill_null("")
    blank = np.isnan(levels_db) | (levels_db == -np.inf)
    timed, filled = time.str.contains(r"^[-+]?[\d.,]").to_numpy(), ~blank.all(axis=1)
    if len(untimed := rows.filter(filled & (time == "").to_numpy())):
        raise InputError(f"Line {untimed[LINE][0]} has levels but no time.")
    left_out["rows with no time"] += int((filled & ~timed & (time != time_name).to_numpy()).sum())
    # A row with a time and empty cells is a gap, which still tells the period; a line of text is a note.
    keep = timed & (filled | ~time.str.contains(r"[^\dTZ:+.,/ -]").to_numpy())
    if not keep.all():
        rows, levels_db, blank = rows.filter(keep), levels_db[keep], blank[keep]
    if len(long := rows.filter(pl.col(SURPLUS).str.strip_chars() != "")):
        raise InputError(f"Line {long[LINE][0]} has more cells than the header. Are decimal commas unquoted?")
    if len(short := rows.filter(~blank.all(axis=1)).filter(pl.col(CELLS) <= int(columns[-1]))):
        raise InputError(f"Line {short[LINE][0]} has fewer cells than the header.")
    for index in np.flatnonzero(blank.any(axis=0)):
        text = pl.col(columns[index]).str.strip_chars().str.to_lowercase()
        if len(wrong := rows.filter(blank[:, index]).filter(~text.is_in(_NO_VALUE))):
            raise InputError(f"Line {wrong[LINE][0]} has {wrong[columns[index]][0][:40]!r} where a level should be.")
    tenths = np.where((levels_db < MIN_DB) | (levels_db > MAX_DB), _ABSURD, np.rint(levels_db * 10))
    tenths[blank] = MISSING
    return rows, tenths.astype(np.int16)


def _without_placeholders(tenths: np.ndarray, bands_hz: Bands, lines: pl.Series) -> tuple[np.ndarray, Bands]:
    """A whole column or row of 0, or of an impossible level, is a meter's way to say "no value"."""
    absurd, missing = tenths == _ABSURD, tenths == MISSING
    empty = absurd | missing | (tenths == 0)
    columns = ~empty.all(axis=0)
    if absurd.any():
        rows = (absurd | missing)[:, columns].all(axis=1)
        if len(lone := np.argwhere(absurd & columns & ~rows[:, None])):
            line, band = lines[int(lone[0, 0])], bands_hz[lone[0, 1]]
            raise InputError(f"Line {line} has a level at {band:g} Hz that is not from {MIN_DB} to {MAX_DB} dB.")
        tenths[absurd] = MISSING
    order = [index for index in np.argsort(bands_hz) if columns[index]]
    return tenths if order == list(range(len(bands_hz))) else tenths[:, order], tuple(
        bands_hz[index] for index in order
    )
