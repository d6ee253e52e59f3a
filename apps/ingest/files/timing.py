"""A file's time columns to the start and duration of each frame, in UTC."""

from dataclasses import dataclass, field
from zoneinfo import ZoneInfo

import numpy as np
import polars as pl

from apps.ingest.files import pace
from apps.ingest.files.layout import Layout
from apps.ingest.files.options import Options
from apps.ingest.files.remarks import OpenQuestionError
from apps.ingest.files.stamps import NO_DATE, SPREADSHEET_1970, SPREADSHEET_DAYS
from apps.ingest.files.table import LINE
from apps.ingest.files.times import Moment
from ml.acoustics.frames import MAX_PERIOD_S, US
from ml.errors import InputError, Remark
from ml.errors import gettext_noop as _
from ml.indicators.clock import Offsets, zone_offsets

EPOCH_FROM_S = 946_684_800  # a larger `time_s` is no offset in a recording but a Unix time
LATEST_S = 6_974_000_000
DAY_US = 86_400 * US


@dataclass
class Clock:
    kind: str = "absolute"  # or `local`, a wall clock in an unknown zone; or `relative`, from a recording's start
    offsets: Offsets | None = None  # what gives the time of day, where anything does
    zone_used: bool = False  # the stamps have no zone, and were read in that of the options
    marks_end: bool = False
    order_open: bool = False  # day and month may be swapped, which was said not to matter
    remarks: list[Remark] = field(default_factory=list)


def date_order_question() -> OpenQuestionError:
    return OpenQuestionError(
        "The dates can be read day first or month first. Say which with --date-order dmy or mdy.",
        "date_order",
        ("dmy", "mdy"),
    )


def frame_times(rows: pl.DataFrame, layout: Layout, options: Options) -> tuple[np.ndarray, np.ndarray, Clock]:
    """Each row's start and duration. `rows` are those of `Rows.take_times`, and are emptied to save memory."""
    times, clock = layout.times, Clock()
    left_open = not times.stop and "start" not in times.stamp.name
    clock.marks_end = times.marks_end or (left_open and "end" in (layout.maker.stamps, options.stamps))
    stamps_us, lengths_us = (_from_numbers if "number" in rows else _from_stamps)(rows, layout, options, clock)
    if lengths_us is None and times.duration:
        lengths_us = _stated_durations(rows["duration"], times.duration, stamps_us, clock.marks_end)
    if lengths_us is None and layout.maker.period_s:
        lengths_us = np.full(len(stamps_us), round(layout.maker.period_s * US))
    if lengths_us is not None and (wrong := (lengths_us < 0) | (lengths_us > MAX_PERIOD_S * US)).any():
        raise InputError(
            _("Line %(line)s ends before it starts, or lasts longer than a day."), line=rows[LINE][int(wrong.argmax())]
        )
    if lengths_us is not None and not lengths_us.all():
        # A run's last row may be too short for the clock's digits. It is still a frame.
        lengths_us = np.where(lengths_us, lengths_us, min(lengths_us.max(), US) // 2) if lengths_us.any() else None
    for name in set(rows.columns) - {"measured"}:
        rows.drop_in_place(name)
    if times.short_year:
        clock.remarks.append(Remark(_("The year has two digits, and is taken to come last."), {}))
    if lengths_us is None and len(stamps_us) > 3 and _mostly_shared(stamps_us):
        clock.remarks.append(Remark(_("Several rows share each time, so they divide it among them."), {}))
    starts_us, durations_us = pace.frames(stamps_us, lengths_us, clock.marks_end)
    return starts_us, durations_us, clock


def _mostly_shared(stamps_us: np.ndarray) -> bool:
    if (stamps_us[1:] < stamps_us[:-1]).any():
        stamps_us = np.sort(stamps_us)
    return 2 * int(np.count_nonzero(stamps_us[1:] != stamps_us[:-1])) <= len(stamps_us)


def _from_numbers(
    rows: pl.DataFrame, layout: Layout, options: Options, clock: Clock
) -> tuple[np.ndarray, np.ndarray | None]:
    values, moment = rows["number"].to_numpy(), layout.times.stamp
    if not (known := np.isfinite(values) & (np.abs(values) < 5e18)).all():
        raise InputError(
            _("The time on line %(line)s is not a number of seconds."), line=rows[LINE][int(known.argmin())]
        )
    largest, unit_s = np.abs(values).max(), moment.unit_s or 1
    in_days = not moment.unit_s and int(values.min()) in SPREADSHEET_DAYS and int(largest) in SPREADSHEET_DAYS
    if in_days := in_days and len(values) > 1 and ("date" in moment.name or np.median(np.abs(np.diff(values))) < 0.05):
        unit_s = 86_400
    elif largest > 1e10:  # since 1970, milliseconds and each finer unit have sizes of their own
        unit_s = 1000.0 ** -np.ceil(np.log10(largest / 1e10) / 3)
    if largest * unit_s > LATEST_S or (largest > 1e10 and values.min() * unit_s < EPOCH_FROM_S):
        raise InputError(_("The times are too large to be seconds, and are not milliseconds since 1970."))

    def to_us(numbers: np.ndarray) -> np.ndarray:
        return np.rint(numbers * (unit_s * US)).astype(np.int64)

    has_stops = "stop_number" in rows and not rows["stop_number"].has_nulls()
    lengths_us = to_us(rows["stop_number"].to_numpy() - values) if has_stops else None
    if in_days:
        wall_us = to_us(values - SPREADSHEET_1970).round(-3)
        return _from_wall(wall_us, layout, rows[LINE], options.zone, clock), lengths_us
    if values.min() * unit_s < EPOCH_FROM_S:
        clock.kind = "relative"
    elif options.zone:
        clock.offsets = zone_offsets(options.zone)
    return to_us(values), lengths_us


def _from_stamps(
    rows: pl.DataFrame, layout: Layout, options: Options, clock: Clock
) -> tuple[np.ndarray, np.ndarray | None]:
    times, order = layout.times, _date_order(rows, layout, options, clock)
    wall_us, lengths_us = rows[order].to_numpy(), None
    if wall_us.min() < 0 or wall_us.max() > LATEST_S * US:
        line = rows[LINE][int(wall_us.argmin() if wall_us.min() < 0 else wall_us.argmax())]
        raise InputError(_("The date on line %(line)s is not in the years 1970 to 2190."), line=line)
    if times.stop and f"stop_{order}" in rows:
        if rows[f"stop_{order}"].has_nulls():
            raise InputError(
                _("The end on line %(line)s is not a date or a time."), line=_first_null(rows, f"stop_{order}")
            )
        lengths_us = rows[f"stop_{order}"].to_numpy() - wall_us
        if times.stop.form == "clock":
            lengths_us = (lengths_us + 3600 * US) % DAY_US - 3600 * US  # it may step back by an hour in autumn
    if times.stamp.form == "clock":
        wall_us = wall_us + np.cumsum(np.diff(wall_us, prepend=wall_us[0]) < -DAY_US // 2) * DAY_US
        if times.stamp.date == NO_DATE:
            # From about midnight, these are more likely a stopwatch's times than a clock's.
            first_s, clock.kind = int(wall_us[0]) // US, "relative"
            clock.offsets = (lambda asked_s: np.full_like(asked_s, first_s)) if first_s > 1 else None
            return wall_us - first_s * US, lengths_us
    if rows["offset_s"].null_count() == len(rows):
        utc_us = _from_wall(wall_us, layout, rows[LINE], options.zone, clock)
        if lengths_us is not None and (clock.zone_used or layout.zone) and clock.offsets:
            lengths_us = _across_clock_changes(utc_us, lengths_us, clock.offsets)
        return utc_us, lengths_us
    if rows["offset_s"].has_nulls():
        raise InputError(
            _("The time on line %(line)s has no zone, but others have one."), line=_first_null(rows, "offset_s")
        )
    written_s = rows["offset_s"].to_numpy()
    utc_us = wall_us - written_s * np.int64(US)
    clock.offsets = zone_offsets(options.zone) if options.zone else _written_offsets(utc_us, written_s)
    if lengths_us is not None:
        lengths_us -= (rows["stop_offset_s"] - rows["offset_s"]).fill_null(0).to_numpy() * np.int64(US)
    return utc_us, lengths_us


def _from_wall(
    wall_us: np.ndarray, layout: Layout, lines: pl.Series, zone: ZoneInfo | None, clock: Clock
) -> np.ndarray:
    if (offset_s := layout.offset_s) is None and layout.zone:
        zone = layout.zone
        clock.remarks.append(Remark(_("The times are in %(zone)s, as the file says."), {"zone": zone.key}))
    clock.offsets = zone_offsets(zone) if zone else lambda asked_s: np.full_like(asked_s, offset_s or 0)
    if offset_s is not None:
        return wall_us - offset_s * US
    if zone is None:
        clock.kind = "local"
        return wall_us
    clock.zone_used = layout.zone is None
    return _localise(wall_us, zone, lines, clock)


def _first_null(rows: pl.DataFrame, column: str) -> int:
    return int(rows.filter(pl.col(column).is_null())[LINE][0])


def _date_order(rows: pl.DataFrame, layout: Layout, options: Options, clock: Clock) -> str:
    readable = [order for order in ("dmy", "mdy") if not rows[order].has_nulls()]
    if not readable:
        line = max(_first_null(rows, order) for order in ("dmy", "mdy"))
        raise InputError(_("The time on line %(line)s is not a date and time such as 2027-01-04T10:00:00Z."), line=line)
    if rows["dmy"].equals(rows["mdy"]) or options.date_order in readable:
        return options.date_order or "dmy"
    if len(readable) == 1 and not options.date_order:
        return readable[0]
    # Read the wrong way, a log that runs through midnight jumps by a month there.
    apart = (rows["dmy"] - rows["mdy"]).diff().fill_null(0) != 0
    through = [order for order in readable if rows[order].diff().filter(apart).is_between(1, DAY_US // 24).any()]
    if len(told := readable if len(readable) == 1 else through or ["dmy"] * layout.times.dotted) == 1:
        day_first, month_first = (
            _("The dates are read day first."),
            _("The dates are read month first."),
        )
        clock.remarks.append(Remark(day_first if told[0] == "dmy" else month_first, {}))
        return told[0]
    if options.dates_matter or apart.any() or (options.zone and not _same_offsets(rows, options.zone)):
        raise date_order_question()
    clock.order_open = True
    return "dmy"


def _same_offsets(rows: pl.DataFrame, zone: ZoneInfo) -> bool:
    """Whether the zone's offset is one and the same around the rows, in either reading."""
    around_s = [
        int(rows[order][end]) // US + day_s
        for order in ("dmy", "mdy")
        for end in (0, -1)
        for day_s in (-86_400, 86_400)
    ]
    offsets = zone_offsets(zone)(np.array(around_s)).reshape(2, -1)
    zoned = not rows["offset_s"].has_nulls()
    return not np.ptp(offsets, axis=None if zoned else 1).any()


def _written_offsets(times_us: np.ndarray, offsets_s: np.ndarray) -> Offsets:
    order = times_us.argsort(kind="stable") if np.ptp(offsets_s) else np.zeros(1, int)
    changes = order[np.flatnonzero(np.diff(offsets_s[order], prepend=2**30))]
    since_s, values_s = times_us[changes[1:]] // US, offsets_s[changes].astype(int)
    return lambda asked_s: values_s[since_s.searchsorted(asked_s, "right")]


def _localise(wall_us: np.ndarray, zone: ZoneInfo, lines: pl.Series, clock: Clock) -> np.ndarray:
    """In the hour that autumn repeats, the rows after the clock steps back are its second passing."""
    # Offsets change on quarter hours, so only those need looking up.
    quarters = pl.Series(wall_us // (900 * US)).rle().struct.unnest()
    counts, wall = quarters["len"].to_numpy(), quarters["value"] * (900 * US)
    early, late = (
        wall.cast(pl.Datetime("us")).dt.replace_time_zone(zone.key, ambiguous=side, non_existent="null").to_physical()
        - wall
        for side in ("earliest", "latest")
    )
    if early.has_nulls():
        line = lines[int(early.is_null().to_numpy().repeat(counts).argmax())]
        raise OpenQuestionError(
            f"The time on line {line} does not exist in {zone.key}: the clocks skip it. "
            "If the meter keeps one time all year, name that with --timezone, as in UTC+1.",
            "zone",
        )
    utc_us = early.to_numpy().repeat(counts)
    utc_us += wall_us
    repeated = (early != late).to_numpy()
    twice, delay_us = np.flatnonzero(repeated.repeat(counts)), (late - early).to_numpy().max()
    forward = 1 if wall_us[-1] >= wall_us[0] or len(twice) == len(wall_us) else -1
    for rows in np.split(twice, np.flatnonzero(np.abs(np.diff(wall_us[twice])) > DAY_US) + 1) if len(twice) else ():
        rows = rows[::forward]
        steps = np.diff(wall_us[rows])
        if len(steps) and (steps.min() < -60 * US or (len(rows) == 2 and steps[0] == 0)):
            utc_us[rows[steps.argmin() + 1 :]] += delay_us
        elif rows.min() == 0 and rows.max() < len(wall_us) - 1:
            utc_us[rows] += delay_us  # a log that begins in that hour, and runs on out of it
        elif rows.min() > 0 and rows.max() < len(wall_us) - 1:
            text = _(
                "The clocks of %(zone)s went back during this log, but its times do not. "
                "If the meter keeps one time all year, give that as the time zone."
            )
            clock.remarks.append(Remark(text, {"zone": zone.key}))
    return utc_us


def _across_clock_changes(starts_us: np.ndarray, on_wall_us: np.ndarray, offsets: Offsets) -> np.ndarray:
    """How long rows last whose start and stop are on a wall clock, which may have moved between them."""
    starts_s, lengths_us = starts_us // US, on_wall_us.copy()
    before_s = offsets(starts_s)
    for moved_s in (-3600, -1800, 0, 1800, 3600):  # the shortest that fits comes last
        length_us = on_wall_us - moved_s * US
        fits = (length_us > 0) & (offsets(starts_s + length_us // US) - before_s == moved_s)
        lengths_us[fits] = length_us[fits]
    return lengths_us


def _stated_durations(cells: pl.Series, column: Moment, stamps_us: np.ndarray, marks_end: bool) -> np.ndarray | None:
    """None where they do not fit between the stamps: `Elapsed` may be a running total, and `Period` a label."""
    if cells.has_nulls() or not cells.is_between(0, 1e9).all() or not cells.median():
        return None
    values, steps_us = cells.to_numpy(), np.abs(np.diff(stamps_us))
    unit_known = column.form == "clock" or column.unit_s
    for unit_s in [column.unit_s or 1] if unit_known else [1, 60, 0.001]:
        lengths_us = np.rint(values * (unit_s * US)).astype(np.int64)
        between_us = lengths_us[1:] if marks_end else lengths_us[:-1]
        if not len(steps_us):
            return lengths_us
        fit = (between_us <= steps_us * 1.5).mean() >= 0.9
        running = len(values) > 2 and np.allclose(np.diff(lengths_us), steps_us, rtol=0.1)
        if fit and not running and (unit_known or (between_us >= steps_us * 0.9).mean() >= 0.5):
            return lengths_us
    return None
