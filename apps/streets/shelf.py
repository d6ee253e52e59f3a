"""Costly answers, made one at a time and shared by everyone who asks the same."""

import threading
import time
from collections.abc import Callable, Hashable
from typing import NamedTuple

FRESH_S, MOST_FRESH_S = 10, 30
DUTY = 1 / 40  # between those, an answer is fresh for long enough that renewing it takes this share of the time
USABLE_S = 60  # an answer this old does while a new one is being made
MAX_BYTES = 64 * 2**20
MAX_ANSWERS = 1000
MAX_WAITING, PATIENCE_S = 6, 20  # the server's other threads must stay free for sensors


class Busy(Exception):
    """Too many are waiting already."""


class Answer(NamedTuple):
    body: bytes
    fresh_until_s: float
    usable_until_s: float


class Shelf:
    def __init__(self, clock: Callable[[], float] = time.monotonic) -> None:
        self._answers: dict[Hashable, Answer] = {}  # the oldest first
        self._making, self._room, self._clock = threading.Lock(), threading.Semaphore(MAX_WAITING), clock

    def get(self, key: Hashable, make: Callable[[], bytes]) -> bytes:
        if answer := self._kept(key, stale=self._making.locked()):
            return answer
        if not self._room.acquire(blocking=False):
            raise Busy
        try:
            if not self._making.acquire(timeout=PATIENCE_S):
                raise Busy
            try:
                return self._kept(key, stale=False) or self._renew(key, make)
            finally:
                self._making.release()
        finally:
            self._room.release()

    def _kept(self, key: Hashable, *, stale: bool) -> bytes | None:
        answer = self._answers.get(key, Answer(b"", 0, 0))
        return answer.body if self._clock() < (answer.usable_until_s if stale else answer.fresh_until_s) else None

    def _renew(self, key: Hashable, make: Callable[[], bytes]) -> bytes:
        began_s, body, now_s = self._clock(), make(), self._clock()
        fresh_s = min(max((now_s - began_s) / DUTY, FRESH_S), MOST_FRESH_S)
        kept = {k: old for k, old in self._answers.items() if k != key and now_s < old.usable_until_s}
        size = len(body) + sum(len(old.body) for old in kept.values())
        while kept and (size > MAX_BYTES or len(kept) >= MAX_ANSWERS):
            size -= len(kept.pop(next(iter(kept))).body)
        self._answers = kept | {key: Answer(body, now_s + fresh_s, now_s + USABLE_S)}  # whole: readers take no lock
        return body
