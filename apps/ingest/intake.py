"""Live batches in an event loop: admitted from memory, and committed in groups, with the present ahead of backlogs.

A commit costs several times what a batch does, so load makes each batch cheaper.
"""

import asyncio
import logging
import random
import time
from collections import Counter, deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import TypeVar

from django import db

from apps.ingest import admission, codec
from apps.ingest.models import Pending, work_added
from apps.ingest.refusals import BusyError, HeldError
from apps.ingest.storing import HELD_PAUSES_S, Batch, Receipt, store_live
from apps.sensors import tokens
from apps.sensors.models import Sensor
from ml.acoustics.frames import US

PRESENT_S, PRESENT_SPAN_S = 120, 3600  # a batch is of the present if it ended this lately, and is no longer than this
GROUP_BATCHES, GROUP_FRAMES = 100, 20_000
MAX_WAITING, MAX_WAITING_FRAMES = 4000, 600_000  # in each queue
PATIENCE_S = 30
ANNOUNCE_S = 0.1
GATHER_S, GATHERED = 0.04, 12  # how long a busy queue waits for company, unless it has this many
MAX_HURRY_S = 5

Result = TypeVar("Result")
logger = logging.getLogger(__name__)


def too_many() -> BusyError:
    # Senders that were refused together must not all come back together.
    return BusyError("Too many requests are waiting. Try again.", random.randint(5, 15))


class Intake:
    def __init__(self) -> None:
        self.known: dict[str, Sensor] = {}  # may be stale, so each commit checks the token and the state again
        self.door = _Threads("door", 2)
        self.present, self.backlog = _Queue("present"), _Queue("backlog")
        self.urgent: Counter[int] = Counter()  # the sensors whose present is on its way in
        self.herald = ThreadPoolExecutor(1, "herald")
        self.news = False
        self.announcing: asyncio.Task[None] | None = None

    async def admit(self, token: str, slug: str) -> Sensor:
        sensor = self.known.get(slug)
        if sensor is None or sensor.token_digest != tokens.sensor_digest(token):
            sensor = await self.authenticate(token, slug)
        if admission.BATCHES.asks_redis(sensor.pk):
            await self.door.run(admission.allow, sensor)
        else:
            admission.allow(sensor)
        return sensor

    async def authenticate(self, token: str, slug: str) -> Sensor:
        """As the database has it now."""
        if slug in self.known and self.known[slug].token_digest == tokens.sensor_digest(token):
            del self.known[slug]
        sensor = await self.door.run(admission.authenticate, token, slug)
        admission.check_state(slug, sensor.state)
        self.known[slug] = sensor
        return sensor

    async def store(self, batch: Batch) -> Receipt:
        """Returns after the commit."""
        try:
            async with asyncio.timeout(PATIENCE_S):
                receipt = await (self._store_present if _is_present(batch) else self._store_backlog)(batch)
        except TimeoutError:
            raise too_many() from None
        if receipt.stored:
            self.news = True
            if self.announcing is None or self.announcing.done():
                self.announcing = asyncio.create_task(self._announce())
        return receipt

    async def _store_present(self, batch: Batch) -> Receipt:
        self.urgent[batch.sensor.pk] += 1
        try:
            return await self.present.commit(batch)
        finally:
            self.urgent[batch.sensor.pk] -= 1

    async def _store_backlog(self, batch: Batch) -> Receipt:
        if self.urgent[batch.sensor.pk]:  # or a sensor's own backlog could keep taking its lock first
            await asyncio.sleep(sum(HELD_PAUSES_S[:3]))
        return await self.backlog.commit(batch)

    async def _announce(self) -> None:
        """Apart from the commits, which must not wait for Redis."""
        while self.news:
            self.news = False
            await asyncio.get_running_loop().run_in_executor(self.herald, work_added.send_robust, Pending)
            await asyncio.sleep(ANNOUNCE_S)


def _is_present(batch: Batch) -> bool:
    start_us, end_us = batch.frames.span_us
    short = len(batch.frames) <= codec.MAX_FRAMES and end_us - start_us <= PRESENT_SPAN_S * US
    return short and end_us > (time.time() - PRESENT_S) * US


class _Threads:
    """Each keeps its connection to the database."""

    def __init__(self, name: str, count: int) -> None:
        self.pool = ThreadPoolExecutor(count, name)
        self.waiting = 0
        self.quiet_until = 0.0

    async def run(self, work: Callable[..., Result], *arguments: object) -> Result:
        if self.waiting >= MAX_WAITING:
            raise too_many()
        self.waiting += 1
        try:
            return await asyncio.get_running_loop().run_in_executor(self.pool, self._try, partial(work, *arguments))
        finally:
            self.waiting -= 1

    def _try(self, work: Callable[[], Result]) -> Result:
        was_connected = db.connection.connection is not None
        try:
            return work()
        except db.Error as error:
            # A server that dies in the middle of a statement can raise a plain DatabaseError.
            lost = db.connection.connection is None or not db.connection.is_usable()
            if not (lost or isinstance(error, db.OperationalError | db.InternalError)):
                raise
            db.connection.close()
            if lost and was_connected:  # the server may be back already
                return self._try(work)
            if time.monotonic() > self.quiet_until:
                self.quiet_until = time.monotonic() + 10
                logger.error("Frames are refused: %s", error)
            raise BusyError("The database is unavailable, or has no room. Try again.") from None


class _Queue:
    def __init__(self, name: str) -> None:
        self.thread = _Threads(name, 1)
        self.waiting: deque[tuple[Batch, asyncio.Future[Receipt]]] = deque()
        self.frames = 0
        self.committed_at = self.hurry_until = self.hurry_s = 0.0
        self.draining: asyncio.Task[None] | None = None

    async def commit(self, batch: Batch) -> Receipt:
        for pause_s in HELD_PAUSES_S:
            try:
                return await self._join(batch)
            except HeldError:
                await asyncio.sleep(pause_s)
        return await self._join(batch)

    def _join(self, batch: Batch) -> "asyncio.Future[Receipt]":
        if len(self.waiting) >= MAX_WAITING or self.frames >= MAX_WAITING_FRAMES:
            raise too_many()
        outcome = asyncio.get_running_loop().create_future()
        self.waiting.append((batch, outcome))
        self.frames += len(batch.frames)
        if self.draining is None or self.draining.done():
            self.draining = asyncio.create_task(self._drain())
        return outcome

    async def _drain(self) -> None:
        while self.waiting:
            await self._gather()
            if group := self._next_group():
                await self._commit(group)
            self.committed_at = time.monotonic()

    async def _gather(self) -> None:
        """Wait for company while that pays. It does not if each sender sends its next batch only once answered."""
        if not self.hurry_until < time.monotonic() < self.committed_at + GATHER_S or len(self.waiting) >= GATHERED:
            return
        await asyncio.sleep(GATHER_S / 2)
        halfway = len(self.waiting)
        await asyncio.sleep(GATHER_S / 2)
        self.hurry_s = 0 if len(self.waiting) > halfway else min(4 * (self.hurry_s or GATHER_S), MAX_HURRY_S)
        self.hurry_until = time.monotonic() + self.hurry_s

    def _next_group(self) -> list[tuple[Batch, "asyncio.Future[Receipt]"]]:
        """A second batch of one sensor waits for the next group, where it can be compared with the first."""
        group: dict[int, tuple[Batch, asyncio.Future[Receipt]]] = {}
        later, frames = [], 0
        while self.waiting and len(group) < GROUP_BATCHES and frames < GROUP_FRAMES:
            batch, outcome = entry = self.waiting.popleft()
            if batch.sensor.pk in group:
                later.append(entry)
                continue
            self.frames -= len(batch.frames)
            if not outcome.done():  # or its sender was told to come back
                group[batch.sensor.pk] = entry
                frames += len(batch.frames)
        self.waiting.extendleft(reversed(later))
        return list(group.values())

    async def _commit(self, group: list[tuple[Batch, "asyncio.Future[Receipt]"]]) -> None:
        results: list[Receipt | Exception]
        try:
            results = list(await self.thread.run(store_live, [batch for batch, _ in group]))
        except BusyError as error:
            results = [BusyError(str(error)) for _ in group]
        except Exception as error:
            if len(group) > 1:  # one batch at fault must not fail the others
                for entry in group:
                    await self._commit([entry])
                return
            results = [error]
        for (_, outcome), result in zip(group, results, strict=True):
            if outcome.done():
                continue
            if isinstance(result, Exception):
                outcome.set_exception(result)
            else:
                outcome.set_result(result)
