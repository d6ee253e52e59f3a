"""Sensor.Community's DNMS: one frame an interval, as JSON or as InfluxDB lines, under the same field names."""

import math
import re
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from apps.gateways import influx
from apps.gateways.messages import Message, Piece, frames_of, json_object, read_lines
from ml.acoustics.frames import US, Frames, period_us
from ml.errors import InputError

STOCK_INTERVAL_S = 150  # of the Raspberry Pi's program, which does not send it
MAX_INTERVAL_S = 3600
REMEMBERED = 6  # stamps, to find an interval by
_LEVEL = re.compile(r"(?:DNMS_)?noise_L([AZ])eq([0-9]{2,5}(?:\.[0-9])?)?")


def read_json(body: bytes, arrived_s: float, period_s: float | None) -> Message:
    entries = json_object(body).get("sensordatavalues")
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise InputError("`sensordatavalues` must be a list of objects, each with `value_type` and `value`.")
    values = {str(entry.get("value_type")): str(entry.get("value")) for entry in entries}
    return Message(_pieces(values, round(arrived_s * US), period_s))


def read_points(body: bytes, arrived_s: float | None, period_s: float | None, precision: str = "ns") -> Message:
    """A line with no time ends at `arrived_s`, if that says when it was sent."""
    if precision not in influx.NANOSECONDS:
        raise InputError("`precision` must be ns, us, ms or s.")

    def read(line: bytes) -> tuple[str, list[Piece]]:
        if line.startswith(b"#"):
            return "", []
        point = influx.parse(line.decode(errors="replace"))
        if point.stamp is not None:
            end_us = point.stamp * influx.NANOSECONDS[precision] // 1000
        elif arrived_s is not None:
            end_us = round(arrived_s * US)
        else:
            raise InputError("It has no time, and a broker may have held it for hours. Have the device send its time.")
        return point.tags.get("node", ""), _pieces(point.fields, end_us, period_s)

    return read_lines(body, read)


def with_lengths(runs: list[Frames], earlier_ends_us: Iterable[int]) -> list[Frames]:
    """Frames whose length was not sent last for the shortest recent step between stamps, so a lost one stays a gap."""
    ends_us = np.unique([*earlier_ends_us, *(run.span_us[1] for run in runs)])
    fitted = []
    for run in runs:
        index = int(ends_us.searchsorted(run.end_us[0]))
        steps_s = np.rint(np.diff(ends_us[max(index - REMEMBERED, 0) : index + 1]) / US)
        steps_s = steps_s[(steps_s >= 1) & (steps_s <= MAX_INTERVAL_S)]
        # One step alone may span an outage.
        length_s = steps_s.min() if len(steps_s) > 1 else steps_s.min(initial=STOCK_INTERVAL_S)
        duration_us = np.array([int(length_s) * US])
        fitted.append(replace(run, start_us=run.end_us - duration_us, duration_us=duration_us))
    return fitted


def _pieces(values: dict[str, str], end_us: int, period_s: float | None) -> list[Piece]:
    levels: dict[str, dict[float, float]] = {"A": {}, "Z": {}}
    for name, text in values.items():
        if (found := _LEVEL.fullmatch(name)) and math.isfinite(level_db := _number(name, text)):
            levels[found[1]][float(found[2] or 0)] = level_db
    laeq_db, _ = (levels[weighting].pop(0, 0) for weighting in "AZ")
    # A microphone that has not answered leaves zeros.
    weighting = next((weighting for weighting in "ZA" if any(levels[weighting].values())), "")
    if not weighting and laeq_db <= 0:
        if any(name.endswith("_2nd") for name in values):
            return []  # the second interval covers the same time again, and often only its loud parts
        raise InputError("It holds neither an A or Z spectrum nor a `DNMS_noise_LAeq` over 0. Is the DNMS switched on?")
    if "interval" in values:
        period_s = _number("interval", values["interval"]) / 1000
    duration_us = period_us(STOCK_INTERVAL_S if period_s is None else period_s)
    frames = frames_of(end_us, duration_us, weighting, levels.get(weighting, {}), laeq_db)
    return [Piece(frames, ends_only=period_s is None)]


def _number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise InputError(f"`{name}` is {text[:20]!r}, which is not a number.") from None
