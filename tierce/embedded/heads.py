"""Limits on a request's line and headers, for which uvicorn would wait for ever and keep any number of bytes."""

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

MAX_HEAD_BYTES = 2**15


class BoundedHeads(HttpToolsProtocol):
    unparsed = 0  # bytes since the last that ended a head or belonged to a body

    def data_received(self, data: bytes | memoryview) -> None:
        self.unparsed += len(data)
        super().data_received(data)
        if self.transport.is_closing() or self not in self.connections:  # refused, or now a WebSocket
            return
        if self.unparsed > MAX_HEAD_BYTES:
            self.send_400_response("")
        elif self.cycle is None or self.cycle.response_complete:  # no request is there to notice a silence
            self.timeout_keep_alive_task = self.loop.call_later(
                self.timeout_keep_alive, self.timeout_keep_alive_handler
            )

    def on_headers_complete(self) -> None:
        # One read may hold the whole head, and some of the body.
        if self.unparsed > MAX_HEAD_BYTES and self._head_bytes() > MAX_HEAD_BYTES:
            raise ValueError  # which the parser reports as a bad request
        self.unparsed = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self.unparsed = 0
        super().on_body(body)

    def send_400_response(self, msg: str) -> None:
        too_long = f"The request's address and headers are over {MAX_HEAD_BYTES >> 10} KiB."
        super().send_400_response(too_long if self.unparsed > MAX_HEAD_BYTES else msg)

    def _head_bytes(self) -> int:
        return len(self.url) + sum(len(name) + len(value) + 4 for name, value in self.headers)
