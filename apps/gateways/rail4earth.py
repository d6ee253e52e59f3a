"""Rail4Earth's documents: a list of levels for each band, and the times at which the first and last frames ended."""

import itertools
import re
from contextlib import suppress
from typing import Any

import numpy as np

from apps.gateways.messages import Message, Piece, frames_of, json_object, read_lines
from apps.sensors.stamps import parse_stamp
from ml.acoustics.frames import US, period_us
from ml.errors import InputError

GAP_S = 1  # a step between `timestamps` that is this much longer than usual is a stop, and not jitter
MAX_STOPS = 100
USUAL_PERIODS_S = np.array([0.01, 0.02, 0.025, 0.05, 0.1, 0.125, 0.2, 0.25, 0.5, *range(1, 61)])
_BAND = re.compile(r"([0-9]{1,5}(?:\.[0-9]{1,2})?)HZ")


def read(body: bytes, period_s: float | None) -> Message:
    """One document, or one on each line."""
    if body.lstrip().startswith(b"["):
        raise InputError("Send one document, or one on each line, and not a list of them.")
    with suppress(InputError):
        json_object(body)
        body = body.replace(b"\n", b" ")

    def read_document(line: bytes) -> tuple[str, list[Piece]]:
        document = json_object(line)
        if list(document) in (["create"], ["index"]):  # an action of Elasticsearch's bulk form
            return "", []
        return str(document.get("hwa", "")), _pieces(document, period_s)

    return read_lines(body, read_document)


def _pieces(document: dict[str, Any], period_s: float | None) -> list[Piece]:
    names = [name for name in document if _BAND.fullmatch(name)]
    if not names and "LAeq" not in document:
        raise InputError("It holds neither bands, such as `1000HZ`, nor `LAeq`.")
    count = len(_numbers(document, (names or ["LAeq"])[0]))
    bands = {float(name[:-2]): _numbers(document, name, count) for name in names}
    laeq_db = np.zeros(count) if bands else _numbers(document, "LAeq")
    if "timestamps" in document:
        ends_s = _numbers(document, "timestamps", count).clip(-1, 2**34)
    else:
        first_s, last_s = (parse_stamp(str(document.get(n)), n).timestamp() for n in ("date_start", "date_end"))
        ends_s = np.linspace(first_s, last_s, count)
    steps_s = np.diff(ends_s)
    stops = steps_s > (np.median(steps_s) + GAP_S if count > 1 else 0)
    if stops.sum() > MAX_STOPS:
        raise InputError(f"Its `timestamps` have over {MAX_STOPS} gaps.")
    duration_us = period_us(period_s or _period_s(steps_s[~stops]))
    pieces = []
    for first, last in itertools.pairwise([0, *(np.flatnonzero(stops) + 1), count]):
        part = {band: levels_db[first:last] for band, levels_db in bands.items()}
        pieces.append(Piece(frames_of(ends_s[first] * US, duration_us, "Z", part, laeq_db[first:last])))
    return pieces


def _numbers(document: dict[str, Any], name: str, count: int | None = None) -> np.ndarray:
    values = document[name]
    if not isinstance(values, list) or not values or set(map(type, values)) - {int, float}:
        raise InputError(f"`{name}` must be a list of numbers.")
    if count not in (None, len(values)):
        raise InputError(f"`{name}` has {len(values)} values, but the first band has {count}.")
    return np.array(values, float)


def _period_s(steps_s: np.ndarray) -> float:
    """The window is not in the document, and the stamps jitter with the sound card's buffers."""
    if not len(steps_s):
        raise InputError("It has one frame, so its period cannot be told. Give `period_s`.")
    if (mean_s := float(steps_s.mean())) <= 0:
        raise InputError("Its last frame is not later than its first.")
    nearest_s = float(USUAL_PERIODS_S[np.abs(np.log(USUAL_PERIODS_S / mean_s)).argmin()])
    return nearest_s if abs(mean_s / nearest_s - 1) < 0.1 else round(mean_s, 3)
