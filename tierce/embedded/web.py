"""The web server, `tierce serve`. Under `tierce up` the supervisor holds its socket, so connections outwait a restart.

It is two processes with the same application. One accepts connections and keeps those that start by sending frames;
it hands the rest to the other. So slow pages and sensors never wait for each other's turn in Python.
"""

import asyncio
import gc
import os
import resource
import socket
from collections.abc import Coroutine
from contextlib import suppress
from typing import Any

import uvicorn

from tierce.embedded.heads import BoundedHeads

SILENCE_S = 75
MAX_FILES = 65_536  # each sensor keeps a connection, and the usual limit is 1,024


class Half(uvicorn.Server):
    """Stops when the other half does, so that the supervisor starts both again."""

    def __init__(self, config: uvicorn.Config, other: socket.socket, listener: socket.socket | None) -> None:
        super().__init__(config)
        self.other, self.listener = other, listener
        self.tasks: set[asyncio.Task[Any]] = set()

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        self.loop = asyncio.get_running_loop()
        self.other.setblocking(False)
        self.loop.add_reader(self.other, self._take_over)
        if self.listener:
            self.listener.setblocking(False)
            self._start(self._accept(self.listener))

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        for task in self.tasks:
            task.cancel()
        with suppress(OSError):
            self.other.shutdown(socket.SHUT_WR)
        await super().shutdown(sockets)
        if not self.listener:  # the supervisor waits only for the parent
            await asyncio.to_thread(os.wait)

    def _start(self, work: Coroutine[Any, Any, Any]) -> None:
        self.tasks.add(task := self.loop.create_task(work))
        task.add_done_callback(self.tasks.discard)

    async def _accept(self, listener: socket.socket) -> None:
        while not self.should_exit:
            try:
                self._start(self._sort((await self.loop.sock_accept(listener))[0]))
            except OSError:  # no file is left, until others close
                await asyncio.sleep(0.1)

    async def _sort(self, link: socket.socket) -> None:
        from tierce.posting import is_sending

        spoken = asyncio.Event()
        self.loop.add_reader(link.fileno(), spoken.set)
        try:
            try:
                await asyncio.wait_for(spoken.wait(), SILENCE_S)
            finally:
                self.loop.remove_reader(link.fileno())
            if is_sending(link.recv(256, socket.MSG_PEEK)) or not self._hand_over(link):
                return await self._serve_link(link)
        except OSError:  # a timeout is one too
            pass
        return link.close()

    def _hand_over(self, link: socket.socket) -> bool:
        try:
            socket.send_fds(self.other, [b"."], [link.fileno()])
        except OSError:
            return False
        return True

    def _take_over(self) -> None:
        with suppress(BlockingIOError):
            while True:
                try:
                    mark, files, *_ = socket.recv_fds(self.other, 1, 1)
                except ConnectionError:
                    mark = b""
                if not mark:
                    self.loop.remove_reader(self.other)
                    self.should_exit = True
                    return
                for file in files:
                    self._start(self._serve_link(socket.socket(fileno=file)))

    async def _serve_link(self, link: socket.socket) -> None:
        protocol: Any = self.config.http_protocol_class
        state = {"config": self.config, "server_state": self.server_state, "app_state": self.lifespan.state}
        await self.loop.connect_accepted_socket(lambda: protocol(**state), link)


def main(listener: socket.socket) -> None:
    allowed, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    with suppress(ValueError):  # macOS allows fewer than it says
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(allowed, min(most, MAX_FILES)), most))
    config = uvicorn.Config(
        "tierce.asgi:application",
        log_config=None,  # its lines go through our own formatter
        access_log=os.environ.get("TIERCE_ACCESS_LOG") == "1",
        http=BoundedHeads,
        lifespan="off",
        ws_max_size=4096,
        ws_per_message_deflate=False,  # it would compress the same message again for every viewer
        timeout_keep_alive=SILENCE_S,
        timeout_graceful_shutdown=2,
        server_header=False,
    )
    config.load()
    gc.freeze()  # what is loaded stays shared, and no collection walks it again
    for_pages, for_sensors = socket.socketpair()
    if os.fork():
        for_sensors.close()
        listener.close()
        Half(config, for_pages, None).run([])
    else:
        for_pages.close()
        Half(config, for_sensors, listener).run([])
