"""The daily CSV of a DNMS on a Raspberry Pi. It has no header, and a row for each weighting of each instant."""

import io
import re
from collections import Counter
from typing import TextIO

from ml.acoustics.bands import NOMINAL_HZ
from ml.errors import InputError
from ml.errors import gettext_noop as _

MAX_CHARS = 256 * 2**20
BANDS_HZ = NOMINAL_HZ[13:44]
ROW = re.compile(r"\d\d\.\d\d\.\d{4}, *[\d:.]+, *([12]),([AZC]),")
OTHER_ROWS = _("rows of another weighting or interval")


def as_table(file: TextIO, left_out: Counter[str]) -> TextIO:
    """The first interval's rows, of the weighting that says most."""
    lines = file.readlines(MAX_CHARS)
    if file.read(1):
        raise InputError(_("A DNMS file is at most %(size)s MiB."), size=MAX_CHARS >> 20)
    kinds = [found and (found[1], found[2], line.count(",") > 7) for line in lines for found in [ROW.search(line[:60])]]
    wanted = min(
        filter(None, kinds), key=lambda kind: (kind[0], not kind[2], ("ZAC" if kind[2] else "AZC").index(kind[1]))
    )
    letter, has_bands = wanted[1:]
    names = ["Date", "End time", "DNMS", "", f"L{letter}eq", "Lmin", "Lmax"]
    names += [f"L{letter}eq {band:g} Hz" for band in BANDS_HZ if has_bands]
    left_out[OTHER_ROWS] += sum(kind not in (None, wanted) for kind in kinds)
    rows = (line for line, kind in zip(lines, kinds, strict=True) if kind in (None, wanted))
    return io.StringIO(",".join(names) + "\n" + "".join(rows))
