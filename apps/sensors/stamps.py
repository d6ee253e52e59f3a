"""Times as the API reads and writes them."""

import re
from datetime import UTC, datetime

from ml.errors import InputError

YEARS = range(1970, 2200)


def parse_stamp(text: str, name: str) -> datetime:
    try:
        # An unescaped + in an address arrives as a space.
        stamp = datetime.fromisoformat(re.sub(r"(?<=:\d\d)(\.\d+)? (?=\d\d(:?\d\d)?$)", r"\1+", text).upper())
    except ValueError:
        raise InputError(
            f"`{name}` must be an ISO 8601 time such as 2027-01-04T10:00:00Z, not {text[:40]!r}."
        ) from None
    if stamp.tzinfo is None:
        raise InputError(f"`{name}` has no time zone. End it with Z, or with an offset such as +01:00.")
    if stamp.year not in YEARS:
        raise InputError(f"`{name}` is in the year {stamp.year}, which is not from {YEARS[0]} to {YEARS[-1]}.")
    return stamp


def iso(time_s: float) -> str:
    return datetime.fromtimestamp(time_s, UTC).isoformat().replace("+00:00", "Z")
