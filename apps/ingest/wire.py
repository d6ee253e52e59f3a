"""The two forms of a batch over HTTP: JSON and binary. docs/api.md describes both."""

import zlib
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from itertools import chain
from typing import TypeGuard

import numpy as np
import orjson

from apps.ingest.refusals import TooLargeError, UnsupportedError
from apps.sensors.stamps import parse_stamp
from ml.acoustics.bands import NOMINAL_HZ, STANDARD_HZ
from ml.acoustics.binary import BINARY_TYPE, HEADER, MAGIC, MAGIC_WITH_WIDTH
from ml.acoustics.binary import write_binary as write_binary
from ml.acoustics.frames import MAX_DB, MIN_DB, MISSING, WIDTHS, Frames, period_us
from ml.errors import InputError

MAX_BODY_BYTES = 16 * 2**20  # as sent, and also once decompressed
MAX_FRAMES = 100_000
MAX_SPAN_DAYS = 31
MAX_GZIP_MEMBERS = 10_000
_FIELDS = ("start", "period_s", "levels_db", "bands_hz", "weighting", "width")
_GZIP_STEP = 2**14  # each member's end copies what is left of this much input


def read_body(body: bytes, content_type: str, content_encoding: str, limit: int = MAX_BODY_BYTES) -> Frames:
    readers = {"application/json": read_json, BINARY_TYPE: read_binary}
    media_type, encoding = content_type.partition(";")[0].strip().lower(), content_encoding.lower() or "identity"
    if media_type not in readers:
        raise UnsupportedError(f"Content-Type must be {' or '.join(readers)}.")
    if encoding not in ("identity", "gzip"):
        raise UnsupportedError("Content-Encoding must be gzip, or absent.")
    return readers[media_type](gunzip(body, limit) if encoding == "gzip" else body)


def gunzip(body: bytes, limit: int = MAX_BODY_BYTES) -> bytes:
    """A file that was appended to has several members."""
    inflated, offset = bytearray(), 0
    for _ in range(MAX_GZIP_MEMBERS):
        inflater = zlib.decompressobj(wbits=31)
        while not inflater.eof:
            if not (piece := body[offset : offset + _GZIP_STEP]):
                raise InputError("The body is not one whole gzip stream.")
            try:
                inflated += inflater.decompress(piece, limit + 1 - len(inflated))
            except zlib.error as error:
                raise InputError(f"The body is not valid gzip: {error}.") from None
            if len(inflated) > limit:
                raise TooLargeError(f"The body is over {limit >> 20} MiB once decompressed. Send smaller batches.")
            offset += len(piece) - len(inflater.unused_data)
        if offset == len(body):
            return bytes(inflated)
    raise TooLargeError(f"The body has over {MAX_GZIP_MEMBERS} gzip members. Send smaller batches.")


def read_json(body: bytes) -> Frames:
    batch = _parse_json(body)
    if unknown := [name for name in batch if name not in _FIELDS]:  # a misspelt `weighting` would change every level
        raise InputError(f"The field {unknown[0][:40]!r} is not known. The fields are {', '.join(_FIELDS)}.")
    if missing := [name for name in _FIELDS[:3] if name not in batch]:
        raise InputError(f"The field `{missing[0]}` is missing.")
    start, period_s, rows, bands_hz, weighting, width = map(batch.get, _FIELDS)
    if not isinstance(start, str):
        raise InputError("`start` must be an ISO 8601 time such as 2027-01-04T10:00:00Z.")
    if not _are_numbers(periods_s := [period_s]):
        raise InputError("`period_s` must be a number.")
    if not all(text is None or isinstance(text, str) for text in (weighting, width)):
        raise InputError(f"`weighting` must be A or Z, and `width` one of {', '.join(WIDTHS)}.")
    width = WIDTHS[0] if width is None else str(width)
    usual_hz, usual_weighting = ([1000], "A") if width == "broadband" else (list(STANDARD_HZ), "Z")
    bands_hz = usual_hz if bands_hz is None else bands_hz
    if not _are_numbers(bands_hz) or len(bands_hz) > len(NOMINAL_HZ):
        raise InputError(f"`bands_hz` must be a list of at most {len(NOMINAL_HZ)} numbers.")
    start_us = (parse_stamp(start, "start") - datetime.fromtimestamp(0, UTC)) // timedelta(microseconds=1)
    levels_db = _levels(rows, len(bands_hz))
    layout = tuple(bands_hz), usual_weighting if weighting is None else str(weighting).upper()
    return Frames.of(start_us, _duration_us(periods_s[0], len(levels_db)), *layout, levels_db, width)


def read_binary(body: bytes) -> Frames:
    numbers_at = HEADER.size + body.startswith(MAGIC_WITH_WIDTH)
    if len(body) < numbers_at or not body.startswith((MAGIC, MAGIC_WITH_WIDTH)):
        raise InputError(f"A binary batch starts with {MAGIC.decode()} and has a header of {HEADER.size} bytes.")
    _, start_us, period_s, count, weighting, bands = HEADER.unpack_from(body)
    if len(body) != (expected := numbers_at + bands + 2 * count * bands):
        raise InputError(f"{count} frames of {bands} bands make {expected} bytes, but the body has {len(body)}.")
    width = body[HEADER.size] if numbers_at > HEADER.size else 0
    layout, order = _layout(body[numbers_at : numbers_at + bands], weighting, width)
    if not 0 <= start_us < 2**62:
        raise InputError("The start must be in microseconds since 1970.")
    _check_count(count)
    duration_us = _duration_us(period_s, count)
    tenths = np.frombuffer(body, "<i2", offset=numbers_at + bands).reshape(count, bands).take(order, axis=1)
    if tenths.min() < 10 * MIN_DB or tenths.max() > 10 * MAX_DB:  # a band with no value, or a level to refuse
        levels_db = np.where(tenths == MISSING, np.nan, tenths * np.float32(0.1))
        return Frames.of(start_us, duration_us, layout.bands_hz, layout.weighting, levels_db, layout.width)
    starts_us = np.arange(count) * duration_us + start_us
    return Frames(starts_us, np.full(count, duration_us), layout.bands_hz, layout.weighting, tenths, layout.width)


@lru_cache(maxsize=256)
def _layout(numbers: bytes, weighting: bytes, width: int) -> tuple[Frames, np.ndarray]:
    """No frames, of this layout once it is checked; and the order that makes the bands ascend."""
    if not numbers or max(numbers) >= len(NOMINAL_HZ):
        raise InputError(f"There must be at least one band, and band numbers run from 0 to {len(NOMINAL_HZ) - 1}.")
    if width >= len(WIDTHS):
        raise InputError(f"The width must be from 0 to {len(WIDTHS) - 1}, for {', '.join(WIDTHS)}.")
    bands_hz, no_levels = [NOMINAL_HZ[number] for number in numbers], np.zeros((0, len(numbers)))
    layout = Frames.of(0, 1, bands_hz, weighting.decode("latin-1").upper(), no_levels, WIDTHS[width])
    return layout, np.argsort(bands_hz)


def _parse_json(body: bytes) -> dict[str, object]:
    # Counting brackets and quotes bounds both the nesting and the memory, before anything is built.
    if body.count(b"[") > MAX_FRAMES + 2 or body.count(b"{") > 64 or body.count(b'"') > 128:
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


def _duration_us(period_s: float, count: int) -> int:
    duration_us = period_us(period_s)
    if count * period_s > MAX_SPAN_DAYS * 86_400:
        raise TooLargeError(f"A batch spans at most {MAX_SPAN_DAYS} days.")
    return duration_us
