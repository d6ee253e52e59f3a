"""Request bodies are read whole before a thread takes them, so that a stalled upload holds up nobody."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from tempfile import SpooledTemporaryFile
from typing import IO, Any

import orjson

from apps.ingest import answers
from apps.ingest.intake import too_many
from apps.ingest.refusals import BusyError, RefusedError, TooLargeError
from apps.ingest.wire import MAX_BODY_BYTES
from tierce.responses import watched

SILENCE_S, PATIENCE_S = 30, 600
CHUNK_BYTES = 2**17  # a longer body waits on disk
MAX_ARRIVING = 1000  # when more bodies than this are on their way, short ones wait there too
MAX_SPOOLED_BYTES = 2**30  # of all the bodies on disk
MAX_WAITING, MAX_WAITING_EMPTY = 500, 8000  # requests, for Django's threads; each map that opens asks for 50 files
_HEADERS = {"content-type": "application/json", "cache-control": "no-store", "x-content-type-options": "nosniff"}


class StalledError(RefusedError):
    status = 408


class Spool:
    def __init__(self) -> None:
        self.size = self.arriving = 0

    @asynccontextmanager
    async def whole(self, receive: Any) -> AsyncIterator[tuple[IO[bytes], int]]:
        """A request's body and its size. Raises `ConnectionAbortedError` if the client leaves before its end."""
        body, size, counted = SpooledTemporaryFile(CHUNK_BYTES), 0, 0  # noqa: SIM115
        try:
            deadline, more = asyncio.get_running_loop().time() + PATIENCE_S, True
            while more:
                piece, more = await self._next_piece(receive, deadline)
                check_size(size := size + len(piece))
                if counted or size > CHUNK_BYTES or (more and self.arriving >= MAX_ARRIVING):
                    self.size, counted = self.size + size - counted, size
                    if self.size > MAX_SPOOLED_BYTES:
                        raise too_many()
                try:
                    if counted:
                        body.rollover()
                    body.write(piece)
                    body.flush()
                except OSError:
                    raise BusyError("The server's disk has no room. Try again.", 30) from None
            body.seek(0)
            yield body, size
        finally:
            self.size -= counted
            with suppress(OSError):  # closing tries again to write what did not fit
                body.close()

    async def _next_piece(self, receive: Any, deadline: float) -> tuple[bytes, bool]:
        self.arriving += 1
        try:
            async with asyncio.timeout_at(min(asyncio.get_running_loop().time() + SILENCE_S, deadline)):
                message = await receive()
        except TimeoutError:
            raise StalledError("The body stopped arriving. Send it again.") from None
        finally:
            self.arriving -= 1
        if message["type"] == "http.disconnect":
            raise ConnectionAbortedError
        return message["body"], message.get("more_body", False)


class WholeBodies:
    def __init__(self, application: Any) -> None:
        self.application = application
        self.spool = Spool()
        self.waiting = 0

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        try:
            check_size(int(dict(scope["headers"]).get(b"content-length", 0)))
            async with self.spool.whole(receive) as (body, size):
                await self._pass_on(scope, body, size, receive, send)
        except RefusedError as error:
            await respond(send, answers.to_error(error))
        except ConnectionAbortedError:
            pass

    async def _pass_on(self, scope: dict[str, Any], body: IO[bytes], size: int, receive: Any, send: Any) -> None:
        async def replay() -> dict[str, Any]:
            return {"type": "http.request", "body": body.read(CHUNK_BYTES), "more_body": body.tell() < size}

        if self.waiting >= (MAX_WAITING if size else MAX_WAITING_EMPTY):
            raise too_many()
        # Django would read a chunked body, which has no length, as empty.
        others = [header for header in scope["headers"] if header[0] not in (b"content-length", b"transfer-encoding")]
        self.waiting += 1
        try:
            scope = scope | {"headers": [*others, (b"content-length", b"%d" % size)]}
            await watched(self.application, scope, replay, receive, send)
        finally:
            self.waiting -= 1


def check_size(size: int) -> None:
    if size > MAX_BODY_BYTES:
        raise TooLargeError(f"The body is over {MAX_BODY_BYTES >> 20} MiB. Send smaller batches.")


async def respond(send: Any, answer: answers.Answer) -> None:
    body = orjson.dumps(answer.body)
    headers = {**_HEADERS, "content-length": str(len(body)), **(answer.headers or {})}
    encoded = [(name.encode(), value.encode()) for name, value in headers.items()]
    await send({"type": "http.response.start", "status": answer.status, "headers": encoded})
    await send({"type": "http.response.body", "body": body})
