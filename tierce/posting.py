"""`POST /api/v1/sensors/{id}/frames`, without Django's middleware or threads, which would cost more than the work."""

import asyncio
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any

from apps.ingest import answers, wire
from apps.ingest.intake import Intake, too_many
from apps.ingest.refusals import BusyError, TooLargeError
from apps.ingest.storing import Batch
from apps.sensors import tokens
from apps.sensors.models import Sensor
from ml.errors import InputError
from tierce.bodies import CHUNK_BYTES, Spool, check_size, respond

PATH = re.compile(r"/api/v1/sensors/([-a-zA-Z0-9_]+)/frames")
LARGE_AT_ONCE = 2  # each may take a few hundred MB while it is read
MAX_LARGE_WAITING = 100


def is_sending(first_bytes: bytes) -> bool:
    """Whether a connection's first request is one of these."""
    method, _, rest = first_bytes.decode("latin-1").partition(" ")
    return method == "POST" and bool(PATH.match(rest))


class Posting:
    def __init__(self, application: Any) -> None:
        self.application = application
        self.intake, self.spool = Intake(), Spool()
        self.large_turn = asyncio.Semaphore(LARGE_AT_ONCE)
        self.large_waiting = 0
        self.reader = ThreadPoolExecutor(1, "large-bodies")

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        if scope["method"] != "POST" or not (path := PATH.fullmatch(scope["path"])):
            return await self.application(scope, receive, send)
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in scope["headers"]}
        try:
            answer = await self._answer(path[1], scope["query_string"].decode("latin-1"), headers, receive)
        except InputError as error:
            answer = answers.to_error(error)
        except ConnectionAbortedError:
            return None
        return await respond(send, answer)

    async def _answer(self, slug: str, query: str, headers: dict[str, str], receive: Any) -> answers.Answer:
        token, sensor = tokens.bearer(headers.get("authorization", "")), None
        check_size(declared := int(headers.get("content-length", 0)))
        # A large body is refused unread. A small one is taken at once, since its sender may not wait for the answer.
        if declared > CHUNK_BYTES:
            sensor = await self.intake.admit(token, slug)
            self._check_room()
        async with self.spool.whole(receive) as (body, size):
            sensor = sensor or await self.intake.admit(token, slug)
            form = headers.get("content-type", ""), headers.get("content-encoding", "")
            try:
                return await self._store(sensor, answers.is_dry_run(query), body, size, form)
            except InputError as error:
                if not isinstance(error, BusyError):  # a token that was withdrawn must hear of that first
                    await self.intake.authenticate(token, slug)
                raise

    async def _store(
        self, sensor: Sensor, dry_run: bool, body: IO[bytes], size: int, form: tuple[str, str]
    ) -> answers.Answer:
        frames = None
        if size <= CHUNK_BYTES:
            with suppress(TooLargeError):  # it may be large once decompressed
                frames = wire.read_body(body.read(), *form, limit=CHUNK_BYTES)
        if frames is not None:
            return answers.to_receipt(await self.intake.store(Batch(sensor, frames, dry_run)), dry_run)
        self._check_room()
        self.large_waiting += 1
        try:
            async with self.large_turn:
                body.seek(0)
                loop = asyncio.get_running_loop()
                frames = await loop.run_in_executor(self.reader, lambda: wire.read_body(body.read(), *form))
                return answers.to_receipt(await self.intake.store(Batch(sensor, frames, dry_run)), dry_run)
        finally:
            self.large_waiting -= 1

    def _check_room(self) -> None:
        if self.large_waiting >= MAX_LARGE_WAITING:
            raise too_many()
