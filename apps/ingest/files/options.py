import re
from dataclasses import dataclass
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

from ml.errors import InputError


@dataclass(frozen=True)
class Options:
    """What a file may leave open."""

    zone: ZoneInfo | None = None
    date_order: str | None = None  # dmy or mdy
    weighting: str | None = None  # A or Z
    only: str | None = None  # one of several sheets, files, sensors or channels
    stamps: str | None = None  # whether a stamp marks its frame's start or end
    dates_matter: bool = True  # false where the result takes only the time of day from them


def parse_zone(name: str) -> ZoneInfo:
    """A name such as Europe/Paris, or whole hours such as UTC+1 for a meter that keeps one time all year."""
    fixed = re.fullmatch(r"(?:UTC|GMT)?([+-]\d\d?)(?::?00)?", name.upper())
    try:
        return ZoneInfo(f"Etc/GMT{-int(fixed[1]):+}" if fixed else name)  # those names have the opposite sign
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"{name} is not a time zone. Use a name such as Europe/Paris, or UTC+1.") from None
