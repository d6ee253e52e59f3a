"""Which of a table's columns say when each frame was, and their cells as numbers."""

import re
from dataclasses import dataclass, replace

import polars as pl

from apps.ingest.files import stamps
from apps.ingest.files.levels import Column
from apps.ingest.files.table import numbers

_UNIT = r"(?:\W*(?:in )?(?P<unit>ms|s|sec|seconds|min|minutes|h|hours)\W*)?"
_TIME = re.compile(
    r"\W*(?:(?:start|end|stop|unix|utc|epoch|elapsed|s?time|date|stamp|ts|t|temps|zeit|seconds|offset)\W*?)+" + _UNIT
)
_DURATION = re.compile(r"(?:duration|elapsed(?: time)?|(?:measurement|run) ?time|period|interval|durée|dauer)" + _UNIT)
_STOP = re.compile(r"\b(stop|end|ende|fin|until|to|bis)(?:\b|time|date)")
_NOT_A_STAMP = re.compile(r"timer|max|min\b|peak|calib|creat|updat|receiv")
_PARTS = ("year", "month", "day", "hour", "minute", "second")
_SERIAL = r"[3-7]\d{4}"
_PACKED_DATE, _PACKED_CLOCK = r"20[0-3]\d[01]\d[0-3]\d", r"[0-2]\d[0-5]\d[0-5]\d"
_OTHER_DATE = re.compile(r"(?i)^(?!.*start).*(calib|export|print|creat|generat|\bend|\bstop)")


@dataclass(frozen=True)
class Moment:
    """One time for each row, in one column or several."""

    indices: tuple[int, ...]
    form: str  # `stamp`, `date and clock`, `clock`, `parts`, `packed` or `number`
    name: str
    date: str = stamps.NO_DATE  # of a clock
    clock_unit_s: int | None = None  # of a time of day that is a number: an hour, or a spreadsheet's day

    def text(self) -> pl.Expr:
        cells = [pl.col(str(index)).str.strip_chars().replace("", None) for index in self.indices]
        if self.form == "date and clock":
            # A spreadsheet's date cell comes with a midnight, or as a count of days.
            days = cells[0].str.extract(f"^({_SERIAL})$").cast(pl.Int32) - stamps.SPREADSHEET_1970
            date = pl.coalesce(days.cast(pl.Date).cast(pl.String), cells[0].str.strip_suffix(" 00:00:00"))
            if self.clock_unit_s:
                count = cells[1].str.replace(",", ".").cast(pl.Float64, strict=False)
                millis = (count * self.clock_unit_s * 1000).round().cast(pl.Int64, strict=False)
                clock = pl.when(millis.is_between(0, 86_399_999)).then(millis * 1_000_000).cast(pl.Time)
                cells[1] = pl.coalesce(clock.dt.to_string("%H:%M:%S%.3f"), cells[1])
            return pl.concat_str(date, cells[1], separator=" ", ignore_nulls=True)
        if self.form == "parts":
            padded = [cell.str.replace(r"^(\d)\b", "0$1") for cell in cells] + [pl.lit("00")] * 2
            return pl.format("{}-{}-{} {}:{}:{}", *padded[:6])
        if self.form == "packed":
            return cells[0].str.pad_end(14, "0").str.replace(r"^(\d{8})", "$1 ")
        return cells[0]

    def parse(self, text: pl.Series) -> pl.DataFrame:
        """A `number`, or the columns of `stamp_parts`."""
        if self.form == "number":
            return numbers(text.alias("number").to_frame())
        return stamps.stamp_parts(f"{self.date} " + text.str.strip_prefix("'") if self.form == "clock" else text)

    @property
    def unit_s(self) -> float | None:
        found = _TIME.fullmatch(self.name) or _DURATION.fullmatch(self.name)
        return stamps.UNITS_S.get(found["unit"], 1) if found and found["unit"] else None


@dataclass(frozen=True)
class TimeColumns:
    stamp: Moment
    marks_end: bool
    stop: Moment | None
    duration: Moment | None
    dotted: bool  # as in 01.02.2027
    short_year: bool  # as in 27-02-15, which may have it at either end

    @property
    def indices(self) -> set[int]:
        return {index for moment in (self.stamp, self.stop, self.duration) if moment for index in moment.indices}


def tidy(name: str) -> str:
    return " ".join(re.sub(r"\[[ymdhs:/. -]{5,}\]", "", name[:60].lower()).replace("_", " ").split())


def is_time_name(name: str) -> bool:
    return len(name) < 40 and bool(_TIME.fullmatch(tidy(name)))


def find_times(columns: list[Column], title: str) -> TimeColumns | None:
    """Stamps are known by their look, and only numbers need a name."""
    kinds = {column: kind for column in columns if (kind := _kind(column))}
    lengths = [c for c in columns if _names_duration(c) and kinds.get(c) not in ("stamp", "date")]
    timed = {c: kind for c, kind in kinds.items() if c not in lengths and not _NOT_A_STAMP.search(tidy(c.name))}
    stops = {c: kind for c, kind in timed.items() if _STOP.search(tidy(c.name)) or _STOP.match(tidy(c.heading))}
    starts = {c: kind for c, kind in timed.items() if c not in stops}
    start, stop = _moment(starts, title), _moment(stops, "")
    if marks_end := bool(stop and (not start or (set(starts.values()) == {"date"} and stop.form == "clock"))):
        start, stop = _moment(timed, title), None
    elapsed = {c: kinds[c] for c in lengths if c in kinds and "elapsed" in tidy(c.name)}
    if not (start := start or _moment(elapsed, "")):
        return None
    durations = (
        Moment((c.index,), "number" if kinds.get(c) == "number" else "clock", tidy(c.name))
        for c in lengths
        if c.index not in start.indices
    )
    date = start.date if start.form == "clock" else columns[start.indices[0]].cells[0]
    dotted, short_year = re.match(r"\d\d?\.\d\d?\.\d", date), re.match(r"[12]\d[-/][01]\d[-/][0-3]\d(?!\d)", date)
    return TimeColumns(start, marks_end, stop, next(durations, None), bool(dotted), bool(short_year))


def _kind(column: Column) -> str | None:
    kind, name = stamps.kind(column.cells[0]) if column.cells else None, tidy(column.name)
    if kind == "stamp" and all(cell.endswith(" 00:00:00") for cell in column.cells):
        return "date"
    if kind != "number":
        return kind
    if "date" in name and _all_match(column, f"{_SERIAL}|{_PACKED_DATE}"):
        return "date"
    return kind if is_time_name(name) or _names_duration(column) or name in _PARTS else None


def _all_match(column: Column, pattern: str) -> bool:
    return all(re.fullmatch(pattern, cell) for cell in column.cells)


def _names_duration(column: Column) -> bool:
    return bool(_DURATION.fullmatch(tidy(column.name)))


def _moment(kinds: dict[Column, str], title: str) -> Moment | None:
    def of(form: str, *columns: Column, date: str = stamps.NO_DATE) -> Moment:
        return Moment(tuple(c.index for c in columns), form, tidy(" ".join(c.name for c in columns)), date)

    # A stamp that never changes, such as that of the installation, gives way to one that does.
    ordered = sorted(kinds.items(), key=lambda pair: pair[1] == "stamp" and len(set(pair[0].cells)) == 1)
    first = {kind: column for column, kind in reversed(ordered) if kind != "number" or is_time_name(column.name)}
    if "date" in first and "number" in first and _all_match(first["number"], _PACKED_CLOCK):
        first.setdefault("clock", first["number"])
    parts = {tidy(column.name): column for column in kinds}
    if "stamp" in first:
        return of("stamp", first["stamp"])
    if "date" in first and "clock" in first:
        return of("date and clock", first["date"], first["clock"])
    if all(part in parts for part in _PARTS[:4]):
        return of("parts", *(parts[part] for part in _PARTS if part in parts))
    if "date" in first:
        # Hours that count from 1 to 24 may mark either end, so only those from 0 are taken.
        if "hour" in parts and "0" in parts["hour"].cells and "minute" not in parts:
            return replace(of("date and clock", first["date"], parts["hour"]), clock_unit_s=3600)
        if "time" in parts and _all_match(parts["time"], r"0([.,]\d+)?") and max(map(len, parts["time"].cells)) > 6:
            return replace(of("date and clock", first["date"], parts["time"]), clock_unit_s=86_400)
    if "clock" in first:
        # A title may hold other dates too, such as that of a calibration.
        lines = [line for line in title.splitlines() if not _OTHER_DATE.search(line)]
        dates = {found[0] for line in lines if (found := stamps.DATE_IN_TEXT.search(line))}
        if len(dates) == 1 or "number" not in first:
            return of("clock", first["clock"], date=dates.pop() if len(dates) == 1 else stamps.NO_DATE)
    if "number" in first:
        packed = _all_match(first["number"], _PACKED_DATE + r"[0-2]\d([0-5]\d){0,2}")
        return of("packed" if packed else "number", first["number"])
    return of("stamp", first["date"]) if "date" in first else None
