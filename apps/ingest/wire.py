"""The two forms of a batch over HTTP: JSON and binary. docs/api.md describes both."""

import struct
import zlib
from datetime import UTC, datetime, timedelta
from itertools import chain
from typing import TypeGuard

import numpy as np
import orjson

from apps.sensors.stamps import parse_stamp
from ml.acoustics.bands import NOMINAL_HZ, STANDARD_HZ, band_number
from ml.acoustics.frames import MISSING, US, Frames, period_us
from ml.errors import InputError

BINARY_TYPE = "application/vnd.tierce.frames"
MAGIC = b"TRC1"
# Magic, start in microseconds since 1970, period in seconds, frames, weighting, bands.
_HEADER = struct.Struct("<4sqdIcB")
MAX_BODY_BYTES = 16 * 2**20  # as sent, and also once decompressed
MAX_FRAMES = 100_000
MAX_SPAN_DAYS = 31
_FIELDS = ("start", "period_s", "levels_db", "bands_hz", "weighting")


class TooLargeError(InputError):
    pass


def gunzip(body: bytes) -> bytes:
    inflater = zlib.decompressobj(wbits=31)
    try:
        inflated = inflater.decompress(body, MAX_BODY_BYTES + 1)
    except zlib.error as error:
        raise InputError(f"The body is not valid gzip: {error}.") from None
    if len(inflated) > MAX_BODY_BYTES:
        raise TooLargeError(f"The body is over {MAX_BODY_BYTES >> 20} MiB once decompressed. Send smaller batches.")
    if not inflater.eof or inflater.unused_data:
        raise InputError("The body is not one whole gzip stream.")
    return inflated


def read_json(body: bytes) -> Frames:
    batch = _parse_json(body)
    if unknown := [name for name in batch if name not in _FIELDS]:  # a misspelt `weighting` would change every level
        raise InputError(f"The field {unknown[0][:40]!r} is not known. The fields are {', '.join(_FIELDS)}.")
    if missing := [name for name in _FIELDS[:3] if name not in batch]:
        raise InputError(f"The field `{missing[0]}` is missing.")
    start, period_s, rows, bands_hz, weighting = map(batch.get, _FIELDS)
    if not isinstance(start, str):
        raise InputError("`start` must be an ISO 8601 time such as 2027-01-04T10:00:00Z.")
    if not _are_numbers([period_s]):
        raise InputError("`period_s` must be a number.")
    bands_hz = list(STANDARD_HZ) if bands_hz is None else bands_hz
    if not _are_numbers(bands_hz):
        raise InputError("`bands_hz` must be a list of numbers.")
    start_us = (parse_stamp(start, "start") - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)
    return _frames(
        start_us,
        batch["period_s"],
        bands_hz,
        str("Z" if weighting is None else weighting),
        _levels(rows, len(bands_hz)),
    )


def read_binary(body: bytes) -> Frames:
    if len(body) < _HEADER.size or not body.startswith(MAGIC):
        raise InputError(f"A binary batch starts with {MAGIC.decode()} and has a header of {_HEADER.size} bytes.")
    _, start_us, period_s, count, weighting, bands = _HEADER.unpack_from(body)
    if len(body) != (expected := _HEADER.size + bands + 2 * count * bands):
        raise InputError(f"{count} frames of {bands} bands make {expected} bytes, but the body has {len(body)}.")
    numbers = body[_HEADER.size : _HEADER.size + bands]
    if not numbers or max(numbers) >= len(NOMINAL_HZ):
        raise InputError(f"There must be at least one band, and band numbers run from 0 to {len(NOMINAL_HZ) - 1}.")
    if not 0 <= start_us < 2**62:
        raise InputError("The start must be in microseconds since 1970.")
    _check_count(count)
    tenths = np.frombuffer(body, "<i2", offset=_HEADER.size + bands).reshape(count, bands)
    levels_db = np.where(tenths == MISSING, np.nan, tenths * np.float32(0.1))
    return _frames(
        start_us, period_s, [NOMINAL_HZ[number] for number in numbers], weighting.decode("latin-1"), levels_db
    )


def write_binary(frames: Frames) -> bytes:
    """A batch of frames that follow each other at one period."""
    timing = int(frames.start_us[0]), frames.duration_us[0] / US, len(frames)
    header = _HEADER.pack(MAGIC, *timing, frames.weighting.encode(), len(frames.bands_hz))
    return header + bytes(map(band_number, frames.bands_hz)) + frames.tenths.astype("<i2").tobytes()


def _parse_json(body: bytes) -> dict[str, object]:
    # Counting brackets bounds both the nesting and the memory, before anything is built.
    if body.count(b"[") > MAX_FRAMES + 2 or body.count(b"{") > 64:
        raise TooLargeError(f"A batch holds at most {MAX_FRAMES} frames, as one object with lists of numbers.")
    try:
        batch = orjson.loads(body)
    except orjson.JSONDecodeError as error:
        if b"NaN" in body or b"Infinity" in body:
            raise InputError("The body holds NaN or Infinity. Levels must be finite numbers.") from None
        raise InputError(f"The body is not valid JSON: {error}.") from None
    if not isinstance(batch, dict):
        raise InputError("The body must be one JSON object, with `start`, `period_s` and `levels_db`.")
    return batch


def _are_numbers(values: object) -> TypeGuard[list[float]]:
    return isinstance(values, list) and set(map(type, values)) <= {int, float}


def _levels(rows: object, bands: int) -> np.ndarray:
    if not isinstance(rows, list) or set(map(type, rows)) - {list}:
        raise InputError("`levels_db` must be a list of frames, each a list of levels.")
    _check_count(len(rows))
    if set(map(len, rows)) != {bands}:
        index = next(index for index, row in enumerate(rows) if len(row) != bands)
        raise InputError(
            f"Row {index} of `levels_db` has {len(rows[index])} levels, but there are {bands} bands in `bands_hz`."
        )
    if not _are_numbers(values := list(chain.from_iterable(rows))):
        index = next(index for index, row in enumerate(rows) if not _are_numbers(row))
        raise InputError(f"Row {index} of `levels_db` holds something that is not a number.")
    return np.array(values, float).reshape(len(rows), bands)


def _check_count(count: int) -> None:
    if not count:
        raise InputError("`levels_db` is empty: the batch has no frames.")
    if count > MAX_FRAMES:
        raise TooLargeError(f"A batch holds at most {MAX_FRAMES} frames, not {count}.")


def _frames(start_us: int, period_s: object, bands_hz: object, weighting: str, levels_db: np.ndarray) -> Frames:
    assert isinstance(period_s, int | float) and isinstance(bands_hz, list)
    duration_us = period_us(period_s)
    if len(levels_db) * period_s > MAX_SPAN_DAYS * 86_400:
        raise TooLargeError(f"A batch spans at most {MAX_SPAN_DAYS} days.")
    return Frames.of(start_us, duration_us, bands_hz, weighting.upper(), levels_db)
