"""Costly answers, made one at a time and shared by everyone who asks the same."""

import threading
import time
from collections.abc import Callable, Hashable

FRESH_S = 10
USABLE_S = 60  # an answer this old does while a new one is being made
MAX_BYTES = 64 * 2**20
MAX_ANSWERS = 1000
MAX_WAITING, PATIENCE_S = 6, 20  # the server's other threads must stay free for sensors


class Busy(Exception):
    """Too many are waiting already."""


class Shelf:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._answers: dict[Hashable, tuple[float, bytes]] = {}  # the oldest first
        self._making, self._room, self._clock = threading.Lock(), threading.Semaphore(MAX_WAITING), clock

    def get(self, key: Hashable, make: Callable[[], bytes]) -> bytes:
        if answer := self._younger(key, USABLE_S if self._making.locked() else FRESH_S):
            return answer
        if not self._room.acquire(blocking=False):
            raise Busy
        try:
            if not self._making.acquire(timeout=PATIENCE_S):
                raise Busy
            try:
                return self._younger(key, FRESH_S) or self._put(key, make())
            finally:
                self._making.release()
        finally:
            self._room.release()

    def _younger(self, key: Hashable, age_s: float) -> bytes | None:
        made_s, answer = self._answers.get(key, (0, None))
        return answer if self._clock() < made_s + age_s else None

    def _put(self, key: Hashable, answer: bytes) -> bytes:
        now_s = self._clock()
        kept = {k: entry for k, entry in self._answers.items() if k != key and now_s < entry[0] + USABLE_S}
        size = len(answer) + sum(len(old) for _, old in kept.values())
        while kept and (size > MAX_BYTES or len(kept) >= MAX_ANSWERS):
            size -= len(kept.pop(next(iter(kept)))[1])
        self._answers = kept | {key: (now_s, answer)}  # whole, since readers take no lock
        return answer
