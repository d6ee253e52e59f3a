"""The frames that benchmarks send: real ones from TIERCE_DATA, or else the demo town's."""

import os
from functools import cache
from pathlib import Path

import numpy as np

from apps.demo import sounds
from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import US, Frames

RATE = 8  # frames in a second


def source() -> str:
    return (
        "real spectra" if os.environ.get("TIERCE_DATA") else "the demo town's spectra (set TIERCE_DATA for real ones)"
    )


def frames(sensor: int, start_s: int, length_s: int) -> Frames:
    """Each sensor starts elsewhere in the same loop."""
    rows = np.arange(length_s * RATE) + start_s * RATE + 997 * sensor
    starts_us = start_s * US + np.arange(len(rows)) * (US // RATE)
    return Frames(starts_us, np.full(len(rows), US // RATE), STANDARD_HZ, "Z", _loop()[rows % len(_loop())])


@cache
def _loop() -> np.ndarray:
    """Forwards and then backwards, which is longer than any store's block, so that none finds a repeat."""
    if folder := os.environ.get("TIERCE_DATA"):
        paths = sorted(Path(folder).glob("eval/*/frames/*.csv"))
        levels_db = np.concatenate([np.loadtxt(path, delimiter=",", skiprows=1)[:, 1:] for path in paths])
    else:
        levels_db = np.concatenate([sounds.frames(spot, 36_000, 36_120).levels_db for spot in range(8)])
    return np.rint(10 * np.concatenate([levels_db, levels_db[::-1]])).astype(np.int16)
