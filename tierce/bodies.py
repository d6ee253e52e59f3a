"""Request bodies are read whole before a thread takes them, so that a stalled upload holds up nobody."""

import asyncio
import json
from tempfile import SpooledTemporaryFile
from typing import Any

from apps.ingest.wire import MAX_BODY_BYTES

SILENCE_S, PATIENCE_S = 30, 600
CHUNK_BYTES = 2**18  # a longer body waits on disk


class WholeBodies:
    def __init__(self, application: Any) -> None:
        self.application = application

    async def __call__(self, scope: dict[str, Any], receive: Any, send: Any) -> None:
        headers = dict(scope["headers"])
        too_large = f"The body is over {MAX_BODY_BYTES >> 20} MiB. Send smaller batches."
        if int(headers.get(b"content-length", 0)) > MAX_BODY_BYTES:
            return await _refuse(send, 413, too_large)
        with SpooledTemporaryFile(CHUNK_BYTES) as body:
            message: dict[str, Any] = {"more_body": True}
            deadline = asyncio.get_running_loop().time() + PATIENCE_S
            while message.get("more_body"):
                try:
                    async with asyncio.timeout_at(min(asyncio.get_running_loop().time() + SILENCE_S, deadline)):
                        message = await receive()
                except TimeoutError:
                    return await _refuse(send, 408, "The body stopped arriving. Send it again.")
                if message["type"] == "http.disconnect":
                    return None
                body.write(message["body"])
                if body.tell() > MAX_BODY_BYTES:
                    return await _refuse(send, 413, too_large)
            size = body.tell()
            body.seek(0)

            async def replay() -> dict[str, Any]:
                return {"type": "http.request", "body": body.read(CHUNK_BYTES), "more_body": body.tell() < size}

            # Django would read a chunked body, which has no length, as empty.
            others = [
                header for header in scope["headers"] if header[0] not in (b"content-length", b"transfer-encoding")
            ]
            return await self.application(
                scope | {"headers": [*others, (b"content-length", b"%d" % size)]}, replay, send
            )


async def _refuse(send: Any, status: int, detail: str) -> None:
    await send({"type": "http.response.start", "status": status, "headers": [(b"content-type", b"application/json")]})
    await send({"type": "http.response.body", "body": json.dumps({"detail": detail}).encode()})
