"""Charts as SVG from the server, so that they print sharp and whole. templates/reports/chart.html draws them.

Places are percentages of the plot, so a chart takes any width while its text keeps its size.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

MAX_LABELS = 8


@dataclass(frozen=True)
class Line:
    label: str
    style: str  # a class of reports.css
    values: np.ndarray  # NaN leaves a gap
    doubtful: np.ndarray | None = None  # drawn hollow


@dataclass(frozen=True)
class Rule:
    """A level line, across the chart or between two of its places."""

    label: str
    style: str
    value: float
    span: tuple[int, int] | None = None


def percent(share: float) -> str:
    return f"{share * 100:.2f}%"


def chart(
    labels: Sequence[str], lines: Sequence[Line], rules: Sequence[Rule] = (), shaded: Sequence[bool] = ()
) -> dict[str, Any] | None:
    """`labels` name the places along the bottom. There is no chart without a value."""
    values = np.concatenate([line.values for line in lines])
    if not np.isfinite(values).any():
        return None
    ticks, count = _ticks(np.r_[values, [rule.value for rule in rules]]), len(labels)

    def x(place: float) -> str:
        return percent((place + 0.5) / count)

    def y(value: float) -> str:
        return percent((ticks[-1] - value) / (ticks[-1] - ticks[0]))

    def drawn(line: Line) -> dict[str, Any]:
        points = [
            {
                "x": x(i),
                "y": y(v),
                "label": labels[i],
                "value": v,
                "hollow": line.doubtful is not None and line.doubtful[i],
            }
            if math.isfinite(v)
            else None
            for i, v in enumerate(line.values.tolist())
        ]
        return {
            "label": line.label,
            "style": line.style,
            "points": list(filter(None, points)),
            "strokes": list(filter(all, pairwise(points))),
        }

    def ruled(rule: Rule) -> dict[str, str]:
        first, last = rule.span or (0, count - 1)
        return {"label": rule.label, "style": rule.style, "y": y(rule.value), "x1": x(first - 0.5), "x2": x(last + 0.5)}

    return {
        "ticks": [{"y": y(tick), "value": tick} for tick in ticks],
        "labels": [{"x": x(i), "text": labels[i]} for i in range(0, count, math.ceil(count / MAX_LABELS))],
        "shades": [{"x": x(i - 0.5), "width": percent(1 / count)} for i in np.flatnonzero(shaded)],
        "lines": [drawn(line) for line in lines if np.isfinite(line.values).any()],
        "rules": list(map(ruled, rules)),
        "radius": 3 if count < 70 else 2,
    }


def _ticks(values: np.ndarray) -> list[int]:
    low, high = np.nanmin(values) - 0.3, np.nanmax(values) + 0.3
    step = next((step for step in (1, 2, 5, 10, 20) if high - low <= 6 * step), 50)
    return list(range(math.floor(low / step) * step, math.ceil(high / step) * step + 1, step))
