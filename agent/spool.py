"""Frames that the server has not yet confirmed, in an SQLite file that survives a restart or a power cut."""

import logging
import sqlite3
import threading
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np

from agent.clock import STEP_S, steady_s
from ml.acoustics.bands import NOMINAL_HZ, band_number
from ml.acoustics.frames import US, Frames, join
from ml.errors import InputError

PAGE_BYTES = 1024  # small, so that a batch wastes little room, and wears a memory card little
_SCHEMA = """
    CREATE TABLE IF NOT EXISTS batch (
        id INTEGER PRIMARY KEY AUTOINCREMENT, start_us INTEGER, period_us INTEGER, bands BLOB, tenths BLOB
    );
    CREATE TEMPORARY TABLE postponed (id INTEGER PRIMARY KEY, until_s REAL);
"""

logger = logging.getLogger(__name__)


class Spool:
    """Of unweighted frames. One thread may add while another takes."""

    def __init__(self, path: Path, max_bytes: int, offset_s: Callable[[], float] = float) -> None:
        """When `offset_s` steps, the clock was wrong, and what this run has spooled moves by as much."""
        self.path, self.added = path, threading.Event()
        self._lock = threading.Lock()
        self._offset_s, self._known_offset_s = offset_s, offset_s()
        self._warned_s = -np.inf
        try:
            self._db = _open(path, max_bytes)
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode == sqlite3.SQLITE_BUSY:
                raise InputError(f"Another agent is using {path}.") from None
            if error.sqlite_errorcode not in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                raise InputError(f"{path} cannot be opened: {error}.") from None
            aside = path.rename(path.with_suffix(f".damaged-{time.time():.0f}"))
            logger.error("The spool is damaged. It is kept as %s, and a new one is begun.", aside)
            self._db = _open(path, max_bytes)
        (self._last_old_id,) = self._db.execute("SELECT coalesce(max(id), 0) FROM batch").fetchone()

    def __len__(self) -> int:
        with self._lock:
            return self._db.execute("SELECT count(*) FROM batch").fetchone()[0]

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def add(self, frames: Frames, offset_s: float = 0) -> None:
        """Returns once they are on the disk. `offset_s` is the one by which they were stamped."""
        with self._lock:
            self._follow_clock()
            start_us = frames.span_us[0] + _step_us(self._known_offset_s - offset_s)
            bands, tenths = bytes(map(band_number, frames.bands_hz)), frames.tenths.astype("<i2").tobytes()
            while True:
                try:
                    row = (start_us, int(frames.duration_us[0]), bands, tenths)
                    self._db.execute("INSERT INTO batch VALUES (NULL, ?, ?, ?, ?)", row)
                    break
                except sqlite3.OperationalError as error:
                    if error.sqlite_errorcode != sqlite3.SQLITE_FULL or not self._drop_oldest():
                        raise InputError(f"{self.path} cannot be written: {error}.") from None
        self.added.set()

    def newest(self, most: int) -> tuple[list[int], Frames] | None:
        """The newest batch and those that lead up to it with no gap, up to `most`: their numbers and their frames."""
        with self._lock:
            self._follow_clock()
            self._db.execute("DELETE FROM postponed WHERE until_s <= ?", [steady_s()])
            rows = self._db.execute(
                "SELECT * FROM batch WHERE id NOT IN (SELECT id FROM postponed) ORDER BY id DESC LIMIT ?", [most]
            ).fetchall()
        runs: dict[int, Frames] = {}
        later = None
        for number, start_us, period_us, bands, tenths in rows:
            levels = np.frombuffer(tenths, "<i2").reshape(-1, len(bands))
            if later not in (None, (start_us + len(levels) * period_us, period_us, bands)):
                break
            later = start_us, period_us, bands
            starts_us, bands_hz = start_us + period_us * np.arange(len(levels)), tuple(NOMINAL_HZ[n] for n in bands)
            runs[number] = Frames(starts_us, np.full(len(levels), period_us), bands_hz, "Z", levels)
        return (list(runs), join(runs.values())[0]) if runs else None

    def remove(self, numbers: list[int]) -> None:
        with self._lock:
            self._db.execute(f"DELETE FROM batch WHERE id IN ({','.join('?' * len(numbers))})", numbers)

    def postpone(self, number: int, delay_s: float) -> None:
        with self._lock:
            self._db.execute("REPLACE INTO postponed VALUES (?, ?)", [number, steady_s() + delay_s])

    def _follow_clock(self) -> None:
        offset_s = self._offset_s()
        if step_us := _step_us(offset_s - self._known_offset_s):
            self._db.execute("UPDATE batch SET start_us = start_us + ? WHERE id > ?", [step_us, self._last_old_id])
            logger.warning("The clock was set by %+.0f s, and the unsent frames with it.", step_us / US)
        self._known_offset_s = offset_s

    def _drop_oldest(self) -> bool:
        if steady_s() - self._warned_s > 3600:
            self._warned_s = steady_s()
            logger.error("The spool or its disk is full, so the oldest frames are being dropped.")
        return self._db.execute("DELETE FROM batch WHERE id = (SELECT min(id) FROM batch)").rowcount > 0


def _open(path: Path, max_bytes: int) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
    try:
        db.executescript(
            f"PRAGMA page_size = {PAGE_BYTES}; PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
            f"PRAGMA synchronous = FULL; PRAGMA temp_store = MEMORY; PRAGMA max_page_count = {max_bytes // PAGE_BYTES};"
            + _SCHEMA
        )
        if db.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
            damaged = sqlite3.DatabaseError()
            damaged.sqlite_errorcode = sqlite3.SQLITE_CORRUPT
            raise damaged
    except sqlite3.DatabaseError:
        db.close()
        raise
    return db


def _step_us(change_s: float) -> int:
    """In whole eighths of a second, so that frames stay on their grid."""
    return round(change_s * 8) * US // 8 if abs(change_s) > STEP_S else 0
