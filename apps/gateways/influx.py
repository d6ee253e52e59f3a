"""One line of InfluxDB's line protocol, as devices write it."""

import re
from typing import NamedTuple

from ml.errors import InputError

NANOSECONDS = {"ns": 1, "n": 1, "us": 10**3, "u": 10**3, "ms": 10**6, "s": 10**9}  # in a unit of each `precision`

_NAME = r"(?:[^\\,= ]|\\.)++"
_TAG = re.compile(rf",({_NAME})=({_NAME})")
# A DNMS on a Raspberry Pi pads `signal` with spaces after the =, which a strict parser refuses.
_FIELD = re.compile(rf'({_NAME})= *+("(?:[^"\\]|\\.)*+"|[^, "]++)')
_LINE = re.compile(
    rf"(?:[^\\, ]|\\.)++(?P<tags>(?:{_TAG.pattern})*+) ++"
    rf"(?P<fields>{_FIELD.pattern}(?:,{_FIELD.pattern})*+)(?: ++(?P<stamp>[0-9]{{1,19}}))?"
)


class Point(NamedTuple):
    tags: dict[str, str]
    fields: dict[str, str]
    stamp: int | None


def parse(line: str) -> Point:
    if (found := _LINE.fullmatch(line)) is None:
        raise InputError("It is not line protocol, such as `dnms,node=a DNMS_noise_LAeq=54.3 1700000000000000000`.")
    fields = {name: _plain(value) for name, value in _FIELD.findall(found["fields"])}
    return Point(dict(_TAG.findall(found["tags"])), fields, int(found["stamp"]) if found["stamp"] else None)


def _plain(value: str) -> str:
    """Without a string's quotes, or an integer's suffix."""
    return value[1:-1] if value[0] == '"' else value[:-1] if value[-1] in "iu" else value
