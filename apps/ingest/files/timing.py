"""A file's time column to the start and duration of each frame."""

import re
from dataclasses import dataclass
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from ml.acoustics.frames import US, period_us
from ml.errors import InputError
from ml.indicators.clock import Offsets, zone_offsets

_CLOCK = r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?\s*(?P<half>[AP]M)?"
_ZONE = r"(?P<zone>Z|UTC|GMT)?(?:(?P<sign>[+-])(?P<hours>\d\d):?(?P<minutes>\d\d)?)?"
_STAMP = rf"^(?P<a>\d{{1,4}})[-/. ]+(?P<b>\d\d?|[A-Z]{{3,9}})[-/. ]+(?P<c>\d{{1,4}})(?:[T_,\s]+{_CLOCK}\s*{_ZONE})?$"
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_ISO = re.compile(r"\d{4}-\d\d-\d\d([T ])\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)?")
EPOCH_FROM_S = 946_684_800  # a larger `time_s` is no offset in a recording but a Unix time


@dataclass(frozen=True)
class Timing:
    start_us: np.ndarray
    duration_us: np.ndarray
    clock: str  # `absolute`; `local`, a wall clock in an unknown zone; or `relative`, from the start of a recording
    offsets: Offsets | None  # what gives the time of day, where anything does


def stamp_parts(cells: pl.Series) -> pl.DataFrame:
    """The wall clock in microseconds, read day first (`dmy`) and month first (`mdy`), and `offset_s`; or nulls."""
    first = cells.drop_nulls().first()
    if iso := _ISO.fullmatch(str(first)):
        # Where every stamp has the first one's form and zone, as is usual, one quick parse reads them.
        zone = iso[3] or ""
        wall = cells.str.strptime(pl.Datetime("us"), f"%Y-%m-%d{iso[1]}%H:%M:%S%.f{zone}", strict=False).to_physical()
        if wall.null_count() == cells.null_count():
            offset_s = _parse_stamps(pl.Series([first]))["offset_s"][0]
            return pl.DataFrame({"dmy": wall, "mdy": wall}).with_columns(offset_s=pl.lit(offset_s, pl.Int64))
    return _parse_stamps(cells)


def _parse_stamps(cells: pl.Series) -> pl.DataFrame:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    def wall(day: pl.Expr, month: pl.Expr) -> pl.Expr:
        year = (
            pl.when(year_first)
            .then(number("a"))
            .when(number("c") < 100)
            .then(number("c") + 2000)
            .otherwise(number("c"))
        )
        month = pl.coalesce(named_month, pl.when(year_first).then(number("b")).otherwise(month))
        day = pl.when(year_first).then(number("c")).when(named_month.is_not_null()).then(number("a")).otherwise(day)
        date = pl.format("{}-{}-{}", year, month, day).str.to_date("%Y-%m-%d", strict=False)
        return pl.when(valid).then(date.cast(pl.Int64) * 86_400 * US + (hour * 3600 + minute * 60) * US + micros)

    year_first = pl.col("a").str.len_chars() == 4
    named_month = pl.col("b").str.head(3).replace_strict(_MONTHS, range(1, 13), default=None)
    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * (pl.col("half") == "PM"))
        .fill_null(0)
    )
    minute = number("minute").fill_null(0)
    micros = (pl.col("second").str.replace(",", ".").cast(pl.Float64).fill_null(0) * US).round().cast(pl.Int64)
    valid = (hour <= 24) & (minute < 60) & (micros <= 60 * US)
    offset = (number("hours") * 3600 + number("minutes").fill_null(0) * 60) * pl.when(pl.col("sign") == "-").then(
        -1
    ).otherwise(1)
    groups = cells.str.strip_chars().str.to_uppercase().str.extract_groups(_STAMP).struct.unnest()
    return groups.select(
        dmy=wall(number("a"), number("b")),
        mdy=wall(number("b"), number("a")),
        offset_s=pl.coalesce(offset, pl.when(pl.col("zone").is_not_null()).then(0)).cast(pl.Int64),
    )


def from_seconds(seconds: np.ndarray, zone: ZoneInfo | None) -> Timing:
    if np.abs(seconds).max() > 10**10:
        raise InputError("The times are too large to be seconds.")
    start_us, duration_us = _frames(np.rint(seconds * US).astype(np.int64))
    if seconds.min() < EPOCH_FROM_S:
        return Timing(start_us, duration_us, "relative", None)
    return Timing(start_us, duration_us, "absolute", zone_offsets(zone) if zone else None)


def from_stamps(parts: pl.DataFrame, zone: ZoneInfo | None, date_order: str | None) -> Timing:
    """`parts` has the columns of `stamp_parts`, and each row's `line`."""
    wall_us = _choose_date_order(parts, date_order)
    if 0 < parts["offset_s"].null_count() < len(parts):
        raise InputError(f"The time on line {_first_null(parts, 'offset_s')} has no zone, but others have one.")
    if not parts["offset_s"].null_count():
        written_s = parts["offset_s"].to_numpy()
        utc_us = wall_us - written_s * US
        return Timing(
            *_frames(utc_us), "absolute", zone_offsets(zone) if zone else _written_offsets(utc_us // US, written_s)
        )
    if zone is None:
        return Timing(*_frames(wall_us), "local", np.zeros_like)
    return Timing(*_frames(_localise(wall_us, zone, parts["line"])), "absolute", zone_offsets(zone))


def _first_null(parts: pl.DataFrame, column: str) -> int:
    return int(parts.filter(pl.col(column).is_null())["line"][0])


def _choose_date_order(parts: pl.DataFrame, date_order: str | None) -> np.ndarray:
    orders = [date_order] if date_order else ["dmy", "mdy"]
    readable = [order for order in orders if not parts[order].null_count()]
    if not readable:
        line = max(_first_null(parts, order) for order in orders)
        raise InputError(f"The time on line {line} is not a date and time such as 2027-01-04T10:00:00Z.")
    if len(readable) == 2 and not parts["dmy"].equals(parts["mdy"]):
        raise InputError("The dates can be read day first or month first. Say which with --date-order dmy or mdy.")
    return parts[readable[0]].to_numpy()


def _written_offsets(times_s: np.ndarray, offsets_s: np.ndarray) -> Offsets:
    order = times_s.argsort(kind="stable")
    changes = order[np.flatnonzero(np.diff(offsets_s[order], prepend=2**31))]
    since_s, values_s = times_s[changes[1:]], offsets_s[changes]
    return lambda asked_s: values_s[since_s.searchsorted(asked_s, "right")]


def _localise(wall_us: np.ndarray, zone: ZoneInfo, lines: pl.Series) -> np.ndarray:
    """In the hour that autumn repeats, the rows after the clock steps back are its second passing."""
    wall = pl.Series(wall_us).cast(pl.Datetime("us"))
    early, late = (
        wall.dt.replace_time_zone(zone.key, ambiguous=side, non_existent="null").to_physical()
        for side in ("earliest", "latest")
    )
    if early.null_count():
        raise InputError(
            f"The time on line {lines.filter(early.is_null())[0]} does not exist in {zone.key}: "
            "the clocks skip it. Is --timezone right?"
        )
    utc_us, twice = early.to_numpy().copy(), np.flatnonzero((early != late).to_numpy())
    forward = 1 if wall_us[-1] >= wall_us[0] or len(twice) == len(wall_us) else -1
    for rows in np.split(twice, np.flatnonzero(np.abs(np.diff(wall_us[twice])) > 86_400 * US) + 1):
        rows = rows[::forward]
        steps = np.diff(wall_us[rows])
        if len(steps) and (steps.min() < -60 * US or (len(rows) == 2 and steps[0] == 0)):
            second = rows[steps.argmin() + 1 :]
            utc_us[second] = late.to_numpy()[second]
    return utc_us


def _frames(stamps_us: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The start and duration of each row, in the rows' own order."""
    order = stamps_us.argsort(kind="stable")
    stamps = stamps_us[order]
    firsts = np.flatnonzero(np.diff(stamps, prepend=stamps[0] - 1))
    if len(firsts) < 2:
        raise InputError("The frame period cannot be told: that takes at least two different times.")
    rows_per_stamp = np.diff(firsts, append=len(stamps))
    period = _usual_step(np.diff(stamps[firsts]))
    if (sharing := int(np.median(rows_per_stamp))) > 1:
        # A spreadsheet dropped the stamps' last digits, so the rows that share one divide its time.
        period = round(period / sharing)
        rank = np.arange(len(stamps)) - firsts.repeat(rows_per_stamp)
        rank[: firsts[1]] += max(sharing - firsts[1], 0)
        stamps = stamps + np.minimum(rank, sharing - 1) * period
    period_us(period / US)
    starts, durations = np.empty_like(stamps), np.empty_like(stamps)
    durations[order] = own = _durations(stamps, period)
    starts[order] = _steady(stamps, own)
    return starts, durations


def _usual_step(steps: np.ndarray) -> int:
    """The mean of the steps near the median, or the round period that jitter and rounding hide behind it."""
    median = np.quantile(steps, 0.5, method="lower")
    near = steps[np.abs(steps - median) <= median / 3]
    mean, doubt = near.mean(), max(near.std() * 3 / len(near) ** 0.5, near.mean() * 5e-4)
    rounded = [US / round(US / mean)] if mean < US else [round(mean / US) * US]
    return round(next((period for period in (*rounded, round(mean, -3)) if abs(period - mean) <= doubt), mean))


def _durations(stamps: np.ndarray, period: int) -> np.ndarray:
    """The usual period, except where another step holds for several rows: a meter was set to another rate."""
    durations, steps = np.full(len(stamps), period), np.diff(stamps)
    odd = np.flatnonzero((np.abs(steps - period) > period / 3) & (steps > 0))
    breaks = (np.diff(odd) > 1) | (np.abs(np.diff(steps[odd])) > steps[odd[1:]] / 20)
    firsts = np.flatnonzero(np.append(True, breaks))
    lengths = np.diff(firsts, append=len(odd))
    for first, length in zip(firsts[lengths >= 5], lengths[lengths >= 5], strict=True):
        rows = odd[first : first + length]
        durations[rows] = step = min(_usual_step(steps[rows]), 86_400 * US)
        if (after := rows[-1] + 1) == len(steps) or steps[after] >= step:
            durations[after] = step
    return durations


def _steady(stamps: np.ndarray, durations: np.ndarray) -> np.ndarray:
    """Frames follow each other exactly, for as long as that keeps them within half a frame of their stamps."""
    elapsed = np.cumsum(durations) - durations
    slip = stamps - elapsed
    first, reach = 0, 64
    while first < len(stamps):
        ahead = slice(first, first + reach)
        off = 2 * np.abs(slip[ahead] - slip[first]) >= durations[ahead]
        count = int(off.argmax()) if off.any() else len(off)
        slip[first : first + count] = slip[first]
        if count == reach:
            first, reach = first + count - 1, min(reach * 4, 2**20)
        else:
            first, reach = first + count, 64
    return slip + elapsed
