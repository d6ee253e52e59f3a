"""Tables of scores, and the statistics that they share."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

import numpy as np

Cell = str | int | float | None


@dataclass
class Table:
    title: str
    rows: dict[str, dict[str, Cell]] = field(default_factory=dict)

    def markdown(self) -> str:
        columns = list(dict.fromkeys(column for row in self.rows.values() for column in row))
        lines = [["", *columns], ["---", *["--:"] * len(columns)]]
        lines += [[name, *(_text(row.get(column)) for column in columns)] for name, row in self.rows.items()]
        return "\n".join([f"### {self.title}\n", *(f"| {' | '.join(line)} |" for line in lines), ""])


def _text(cell: Cell) -> str:
    return "" if cell is None else f"{cell:.3f}" if isinstance(cell, float) else str(cell)


def rmse(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(np.square(errors))))


def pearson(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.corrcoef(a, b)[0, 1]) if np.ptp(a) and np.ptp(b) else 0.0


def mean(values: Iterable[float]) -> float | None:
    return float(np.mean(listed)) if (listed := list(values)) else None


def interval(score: Callable[[np.ndarray], float], count: int) -> str:
    """A 95 % interval, from drawing the `count` scenes again with replacement."""
    draws = np.random.default_rng(0).integers(count, size=(1000, count))
    return "{:.2f} to {:.2f}".format(*np.percentile([score(draw) for draw in draws], (2.5, 97.5)))
