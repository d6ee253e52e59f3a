"""A long file's levels stay in a temporary file, and only the stretch being worked on is in memory."""

import mmap
import tempfile
from typing import IO

import numpy as np

MAX_IN_MEMORY = 2**24  # levels


def empty_levels(frames: int, bands: int) -> np.ndarray:
    if frames * bands <= MAX_IN_MEMORY:
        return np.empty((frames, bands), np.int16)
    with tempfile.TemporaryFile() as file:  # the mapping keeps it for as long as the array lives
        for _ in range(0, 2 * frames * bands, 2**20):
            file.write(bytes(2**20))  # a full disk must fail here, and not as a signal when a page is touched
        return levels_in(file, frames, bands)


def levels_in(file: IO[bytes], frames: int, bands: int) -> np.ndarray:
    file.flush()
    return np.ndarray((frames, bands), np.int16, mmap.mmap(file.fileno(), 0))


def release(tenths: np.ndarray) -> None:
    """Give back the pages that were touched. They are read again if they are needed."""
    owner: object = tenths
    while isinstance(owner, np.ndarray):
        owner = owner.base
    if isinstance(owner, mmap.mmap):
        owner.madvise(mmap.MADV_DONTNEED)
