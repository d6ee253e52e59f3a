"""A response ends when its reader has gone or has stopped reading, so that it holds no thread and is not computed."""

import asyncio
import threading
from collections.abc import Iterator
from contextlib import closing
from typing import Any

STALL_S = 60
_GONE = "tierce.reader_gone"


async def watched(application: Any, scope: dict[str, Any], replay: Any, receive: Any, send: Any) -> None:
    """Run an ASGI application around `while_read`. Its request's body comes from `replay`."""
    gone = threading.Event()

    async def watch() -> None:
        await receive()  # the body has been read, so only a disconnection is left
        gone.set()

    async def send_while_read(message: dict[str, Any]) -> None:
        try:
            if not gone.is_set():
                async with asyncio.timeout(STALL_S):
                    await send(message)
        except TimeoutError:
            gone.set()

    watching = asyncio.create_task(watch())
    try:
        await application(scope | {_GONE: gone}, replay, send_while_read)
    finally:
        watching.cancel()


def while_read(application: Any) -> Any:
    """The WSGI side. A request is always handled, since its sender need not wait for the answer."""

    def respond(environ: dict[str, Any], start_response: Any) -> Iterator[bytes]:
        with closing(application(environ, start_response)) as pieces:
            for piece in pieces:
                if environ["asgi.scope"][_GONE].is_set():
                    return
                yield piece

    return respond
