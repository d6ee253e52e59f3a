"""Sends the spool, newest first. A batch leaves it only on the server's own word that its frames are stored."""

import logging
import random
import time
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any

import httpx

from agent.spool import Spool
from ml.acoustics.binary import BINARY_TYPE, write_binary

MOST_BATCHES = 60  # in one request: enough to drain a day soon, and little for a live batch to wait behind
MAX_PAUSE_S = 60
MAX_RETRY_AFTER_S = 3600
POSTPONE_S = 600
CLOCK_TOLERANCE_S = 60

logger = logging.getLogger(__name__)


class Uplink:
    def __init__(self, spool: Spool, client: httpx.Client, sensor: str, token: str, *, check_clock: bool) -> None:
        self.spool, self.client, self.check_clock = spool, client, check_clock
        self.path = f"/api/v1/sensors/{sensor}/frames"
        self.headers = {"Authorization": f"Bearer {token}", "Content-Type": BINARY_TYPE}
        self.sent = self.conflicting = self.failures = 0
        self.problem = ""
        self._most, self._not_before_s = MOST_BATCHES, 0.0

    def step(self) -> float | None:
        """Send once. Returns how long to wait before the next time, or None if there is nothing to send."""
        if (wait_s := self._not_before_s - time.monotonic()) > 0:
            return wait_s
        try:
            # A computer with no clock of its own reaches the server a moment before it has learnt the time.
            in_doubt = self.check_clock and (self.failures or not self.sent)
            if in_doubt and len(self.spool) and (problem := _clock_problem(self.client.get("/healthz"))):
                return self._fail(problem)
            if (taken := self.spool.newest(self._most)) is None:
                return None
            numbers, frames = taken
            response = self.client.post(self.path, content=write_binary(frames), headers=self.headers)
        except httpx.HTTPError as error:
            if isinstance(error, httpx.WriteTimeout | httpx.ReadTimeout):  # the link may be too slow for so much
                self._most = max(self._most // 2, 1)
            return self._fail(f"The server cannot be reached: {error}.")
        status, answer = response.status_code, _json(response)
        if status in (200, 201, 409) and "stored" in answer:  # a hotspot's sign-in page also says 200
            self.spool.remove(numbers)
            self._succeed(len(frames), answer)
            return 0
        if status in (400, 413) and len(numbers) > 1:
            self._most = len(numbers) // 2
            return 0
        problem = f"The server answers {status}: {answer.get('detail', 'it is not an answer of Tierce.')}"
        if status == 400 and "detail" in answer:  # as for a wrong clock at either end, which may be mended
            self.spool.postpone(numbers[0], POSTPONE_S)
            return min(self._fail(problem), 1)
        self._not_before_s = time.monotonic() + (wait_s := _retry_after_s(response))
        return max(self._fail(problem), wait_s)

    def _succeed(self, count: int, answer: dict[str, Any]) -> None:
        if self.failures or not self.sent:
            logger.info("The server is taking frames.")
        if conflicting := answer.get("conflicting", 0):
            logger.warning("%s Is another device sending as this sensor?", answer.get("detail"))
        self.sent, self.conflicting = self.sent + count, self.conflicting + conflicting
        self.failures, self.problem, self._most = 0, "", min(2 * self._most, MOST_BATCHES)

    def _fail(self, problem: str) -> float:
        if not self.failures or (problem != self.problem and self.failures % 10 == 0):
            logger.warning("%s The frames wait in the spool.", problem)
        self.failures, self.problem = self.failures + 1, problem
        # At random, so that a whole town does not come back in the same second.
        return min(2 ** min(self.failures - 1, 16), MAX_PAUSE_S) * random.uniform(0.5, 1)


def _json(response: httpx.Response) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(answer := response.json(), dict):
            return answer
    return {}


def _http_time_s(text: str) -> float | None:
    with suppress(ValueError, OverflowError):
        return parsedate_to_datetime(text).timestamp()
    return None


def _retry_after_s(response: httpx.Response) -> float:
    text = response.headers.get("Retry-After", "")
    return min(float(text) if text.isdecimal() else (_http_time_s(text) or 0) - time.time(), MAX_RETRY_AFTER_S)


def _clock_problem(response: httpx.Response) -> str:
    server_s = _http_time_s(response.headers.get("Date", ""))
    if server_s is None or abs(ahead_s := time.time() - server_s) <= CLOCK_TOLERANCE_S:
        return ""
    way = "ahead of" if ahead_s > 0 else "behind"
    return f"This computer's clock is {abs(ahead_s) / 60:.0f} min {way} the server's. Set it, as with NTP."
