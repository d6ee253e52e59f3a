"""What every foreign format is read into: pieces of frames, and the reason for each line that gave none."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np
import orjson

from apps.ingest.refusals import TooLargeError
from apps.ingest.wire import MAX_FRAMES
from ml.acoustics.frames import MIN_DB, US, Frames
from ml.errors import InputError

MAX_LINES = 5000
MAX_LINE_BYTES = 2**20
MAX_BRACKETS = 500  # in one document, which also bounds its nesting
MAX_STAMP_US = 2**33 * US


class Piece(NamedTuple):
    frames: Frames
    ends_only: bool = False  # one frame, whose sender gave its end and not its length


@dataclass
class Message:
    pieces: list[Piece] = field(default_factory=list)
    refused: list[str] = field(default_factory=list)


def read_lines(body: bytes, read: Callable[[bytes], tuple[str, list[Piece]]]) -> Message:
    """`read` gives a line's device, if it names one, and its pieces. A bad line costs no other."""
    if body.count(b"\n") > MAX_LINES:
        raise TooLargeError(f"A message holds at most {MAX_LINES} lines.")
    message, devices, seen, count = Message(), set(), {b""}, 0
    for number, line in enumerate(map(bytes.strip, body.split(b"\n")), 1):
        if line in seen:
            continue
        seen.add(line)
        try:
            if len(line) > MAX_LINE_BYTES:
                raise InputError(f"It is over {MAX_LINE_BYTES >> 20} MiB.")
            device, pieces = read(line)
            message.pieces += pieces
            count += sum(len(piece.frames) for piece in pieces)
            devices.add(device)
        except InputError as error:
            message.refused.append(f"Line {number}: {error}")
        if count > MAX_FRAMES or len(message.pieces) > MAX_LINES:
            raise TooLargeError(f"A message holds at most {MAX_FRAMES} frames, in {MAX_LINES} runs.")
    if len(seen) == 1:
        raise InputError("The message is empty.")
    if len(devices := devices - {""}) > 1:
        first, second, *_ = sorted(devices)
        raise InputError(f"The lines come from both {first[:40]!r} and {second[:40]!r}. Send each device's apart.")
    return message


def json_object(text: bytes) -> dict[str, Any]:
    if len(text) > MAX_LINE_BYTES or text.count(b"[") + text.count(b"{") > MAX_BRACKETS:
        raise TooLargeError(f"A document holds at most {MAX_LINE_BYTES >> 20} MiB and {MAX_BRACKETS} lists or objects.")
    try:
        document = orjson.loads(text)
    except orjson.JSONDecodeError as error:
        if b"NaN" in text or b"Infinity" in text:  # as Python writes the level of a dead microphone
            raise InputError("It holds NaN or Infinity. Levels must be finite numbers.") from None
        raise InputError(f"It is not valid JSON: {error.msg}.") from None
    if not isinstance(document, dict):
        raise InputError("It is not a JSON object.")
    return document


def frames_of(end_us: float, period_us: int, weighting: str, bands: dict[float, Any], laeq_db: Any) -> Frames:
    """Frames of which the first ends at `end_us`: of the bands' levels or, if there are none, of the LAeq."""
    if not 0 <= end_us < MAX_STAMP_US:
        raise InputError("Its time is not from 1970 to 2242.")
    # An A-weighted band of 20 Hz can lie under the floor on a quiet night, where it counts for nothing.
    levels_db = np.column_stack(list(bands.values()) or [laeq_db]).clip(MIN_DB)
    start_us = round(end_us) - period_us
    if bands:
        return Frames.of(start_us, period_us, bands, weighting, levels_db)
    return Frames.of(start_us, period_us, [1000], "A", levels_db, width="broadband")
