"""Writing a column of times and a table of values, as in the plain frames file."""

from collections.abc import Iterable
from typing import TextIO

import numpy as np


def write_header(file: TextIO, columns: Iterable[float | str]) -> None:
    file.write(",".join(["time_s", *(str(column).removesuffix(".0") for column in columns)]) + "\n")


def write_rows(file: TextIO, rows: np.ndarray, period_s: float, *, first: int = 0, form: str = "%.1f") -> None:
    times_s = (first + np.arange(len(rows))) * period_s
    np.savetxt(file, np.column_stack([times_s, rows]), ["%.3f"] + [form] * rows.shape[1], ",")
