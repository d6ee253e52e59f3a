"""Dates, times of day and durations, as people and meters write them."""

import re

import polars as pl

from apps.ingest.files.table import UNIT
from ml.acoustics.frames import US

_WEEKDAY = r"(?:(?:MON|TUE|WED|THU|FRI|SAT|SUN)[A-Z]*\.?,? +)?"
_DATE = (
    r"(?:(?P<a>\d{1,4}|[A-Z]{3,9})(?:ST|ND|RD|TH)?[-/. ]+"
    r"(?P<b>\d\d?|[A-Z]{3,9})(?:ST|ND|RD|TH)?[-/., ]+(?P<c>\d{1,4})"
    r"|(?P<packed>20\d\d[01]\d[0-3]\d))"
)
_CLOCK = r"(?P<hour>\d\d?)[:H](?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,:]\d+)?))?\s*(?P<half>[AP]\.?M\.?)?"
# Those that mean one thing, in hours. CST and IST do not.
_NAMED_HOURS = {"Z": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "BST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3}
_NAMED_HOURS |= {"MEZ": 1, "MESZ": 2, "EST": -5, "EDT": -4, "MST": -7, "MDT": -6, "PST": -8, "PDT": -7}
_ZONE = rf"(?P<zone>{'|'.join(_NAMED_HOURS)})?\s*(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
_STAMP = rf"^'?{_WEEKDAY}{_DATE}(?:[T_,\s]+{_CLOCK}\s*{_ZONE})?$"
# After a date, a time may also be 10.30.00, 10-30-00 or 103000.
_OTHER_CLOCK = r"^(.{8,}[T_ ])(\d\d)[-.]?(\d\d)[-.]?(\d\d(?:[.,]\d+)?\s*(?:Z|[+-][\d:]+)?)$"
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
_USUAL = re.compile(
    r"(?:(?P<iso>\d{4})|\d\d?)(?P<mark>[-/.])\d\d?(?P=mark)(?(iso)\d\d|\d{4})(?P<gap>T| +)"
    r"\d\d?:\d\d(?P<seconds>:\d\d(?P<fraction>\.\d+)?)?(?P<zone>Z|[+-]\d\d:\d\d)?"
)
_FRACTIONS = {0: "", 4: ".%3f", 7: ".%6f"}
_DURATION = r"^(?:(?P<days>\d+)\s*(?:d|days?,?)\s*)?(?P<hours>\d+):(?P<minutes>\d\d):(?P<seconds>\d\d(?:[.,]\d+)?)$"
_NUMBER = re.compile(rf"'?[-+\u2212]?(\d+([.,]\d*)?|[.,]\d+)(E[-+]?\d+)?({UNIT})?")
DATE_IN_TEXT = re.compile(r"(?<![\d.])(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])\d\d?\3\d{4})(?![\d_])")
UNITS_S = {"ms": 0.001, "s": 1, "sec": 1, "min": 60, "mn": 60, "minutes": 60, "h": 3600, "hours": 3600}
NO_DATE = "1970-01-01"
SPREADSHEET_1970 = 25_569  # spreadsheets count days from the end of 1899
SPREADSHEET_DAYS = range(36_526, 73_050)  # the years 2000 to 2099


def kind(cell: str) -> str | None:
    """`number`, `stamp`, `date` or `clock`."""
    if _NUMBER.fullmatch(cell := cell[:80].upper()):
        return "number"
    if re.fullmatch(rf"'?{_CLOCK}\s*{_ZONE}", cell):
        return "clock"
    found = re.match(_STAMP, cell) or re.match(_STAMP, re.sub(_OTHER_CLOCK, r"\1\2:\3:\4", cell))
    if not found or any(not part.isdigit() and part[:3] not in _MONTHS for part in (found["a"], found["b"]) if part):
        return None
    return "stamp" if found["hour"] else "date"


def written_offset_s(text: str) -> int | None:
    """Of a zone such as `UTC`, `GMT-5` or `UTC+01:00` somewhere in the text."""
    text = re.sub("TIME|STAMP|DATE", " ", text.upper())  # as in `TimestampUTC`
    if not (found := re.search(r"(?<![A-Z])(?:UTC|GMT)(?![A-Z])(?: ?([+-])(\d\d?):?(\d\d)?)?", text)):
        return None
    return (int(found[2] or 0) * 3600 + int(found[3] or 0) * 60) * (-1 if found[1] == "-" else 1)


def stamp_parts(cells: pl.Series) -> pl.DataFrame:
    """The wall clock in microseconds, read day first (`dmy`) and month first (`mdy`), and `offset_s`; or nulls."""
    if usual := _USUAL.fullmatch(str(first := cells.first())):
        # Where every stamp has the first one's form and zone, as is usual, one quick parse reads them.
        # The parser is far quicker where the form has a fixed length.
        alike = cells.str.len_bytes().n_unique() == 1 and len(usual["fraction"] or "") in _FRACTIONS
        fraction = _FRACTIONS[len(usual["fraction"] or "")] if alike else "%.f"
        clock = f"{usual['gap']}%H:%M{':%S' + fraction if usual['seconds'] else ''}{usual['zone'] or ''}"
        walls = [
            cells.str.strptime(
                pl.Datetime("us"), usual["mark"].join(date) + clock, strict=False, cache=False
            ).to_physical()
            for date in ([("%Y", "%m", "%d")] if usual["iso"] else [("%d", "%m", "%Y"), ("%m", "%d", "%Y")])
        ]
        if not all(wall.has_nulls() for wall in walls):
            offset_s = _parse(pl.Series([first]))["offset_s"][0] if usual["zone"] else None
            return pl.DataFrame({"dmy": walls[0], "mdy": walls[-1]}).with_columns(offset_s=pl.lit(offset_s, pl.Int32))
    return _parse(cells)


def _parse(cells: pl.Series) -> pl.DataFrame:
    def number(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Int64, strict=False)

    def named(name: str) -> pl.Expr:
        return pl.col(name).str.head(3).replace_strict(_MONTHS, range(1, 13), default=None)

    def wall(day: str, month: str) -> pl.Expr:
        year = pl.when(number("c") < 100).then(number("c") + 2000).otherwise(number("c"))
        text = (
            pl.when(pl.col("packed").is_not_null())
            .then(pl.col("packed").str.replace(r"(....)(..)(..)", "$1-$2-$3"))
            .when((pl.col("a").str.len_chars() == 4) & number("a").is_not_null())
            .then(pl.format("{}-{}-{}", number("a"), pl.coalesce(named("b"), number("b")), number("c")))
            .when(named("a").is_not_null())
            .then(pl.format("{}-{}-{}", year, named("a"), number("b")))
            .when(named("b").is_not_null())
            .then(pl.format("{}-{}-{}", year, named("b"), number("a")))
            .otherwise(pl.format("{}-{}-{}", year, number(month), number(day)))
        )
        days = text.str.to_date("%Y-%m-%d", strict=False).cast(pl.Int64)
        return pl.when(valid).then((days * 86_400 + hour * 3600 + minute * 60) * US + micros)

    hour = (
        pl.when(pl.col("half").is_null())
        .then(number("hour"))
        .otherwise(number("hour") % 12 + 12 * pl.col("half").str.starts_with("P"))
        .fill_null(0)
    )
    minute = number("minute").fill_null(0)
    micros = (pl.col("second").str.replace("[,:]", ".").cast(pl.Float64).fill_null(0) * US).round().cast(pl.Int64)
    valid = (hour <= 24) & (minute < 60) & (micros <= 60 * US)
    sign = pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    offset = (number("hours") * 3600 + number("minutes").fill_null(0) * 60) * sign
    tidy = cells.str.replace_all(r"\s", " ").str.strip_chars().str.to_uppercase()
    groups = tidy.str.replace(_OTHER_CLOCK, "${1}${2}:${3}:${4}").str.extract_groups(_STAMP).struct.unnest()
    return groups.select(
        dmy=wall("a", "b"),
        mdy=wall("b", "a"),
        offset_s=pl.coalesce(offset, pl.col("zone").replace_strict(_NAMED_HOURS, default=None) * 3600).cast(pl.Int32),
    )


def durations_s(cells: pl.Series) -> pl.Series:
    """Of cells such as `00:05:00`, `00d 00:05:00.0` or `5 min`."""
    count, unit = cells.str.to_lowercase().str.extract_groups(r"^(\d+(?:\.\d+)?) ?([a-z]+)\.?$").struct.unnest()
    in_units = count.cast(pl.Float64) * unit.replace_strict(
        list(UNITS_S), list(map(float, UNITS_S.values())), default=None
    )
    parts = cells.str.strip_chars().str.extract_groups(_DURATION).struct.unnest()
    days, hours, minutes, seconds = (part.str.replace(",", ".").cast(pl.Float64) for part in parts)
    return (days.fill_null(0) * 86_400 + hours * 3600 + minutes * 60 + seconds).fill_null(in_units)
