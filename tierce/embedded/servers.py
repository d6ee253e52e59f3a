"""PostGIS and Redis for as long as a command needs them. Whoever holds the state folder's lock runs them."""

import fcntl
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import TextIO

import redis

from tierce import home
from tierce.embedded import postgres
from tierce.embedded.processes import Child, ServerError, kill_leftovers, stop
from tierce.embedded.programs import programs


@contextmanager
def servers(*, borrow: bool) -> Iterator[list[Child]]:
    """Yields the servers that this call started. With `borrow`, it uses those of a running `tierce up`."""
    own_postgres, own_redis = not os.environ.get("DATABASE_URL"), not os.environ.get("REDIS_URL")
    with ExitStack() as stack:
        lock, in_use = (stack.enter_context(_lock_file(name)) for name in ("lock", "in-use"))
        deadline = time.monotonic() + (300 if borrow else 5)
        while not _take(lock.fileno()):
            fcntl.flock(in_use, fcntl.LOCK_SH)
            if borrow and (not own_postgres or postgres.answers()):
                yield []
                return
            fcntl.flock(in_use, fcntl.LOCK_UN)
            if time.monotonic() > deadline:
                raise ServerError(f"Tierce is already running from {home.home()}. Stop it, or set another TIERCE_HOME.")
            time.sleep(0.1)
        kill_leftovers()
        _make_socket_folder()
        started: list[Child] = []
        stack.callback(stop, started)

        def run(child: Child, ready: Callable[[], bool]) -> None:
            started.append(child)
            child.start()
            child.wait_until(ready)

        if own_redis:
            run(_redis(), _redis_answers)
        if own_postgres:
            run(postgres.start(), lambda: postgres.answers("postgres"))
            postgres.create_database()
        if borrow and started:  # other commands may have borrowed these in turn
            stack.callback(fcntl.flock, in_use, fcntl.LOCK_EX)
        yield started


def _lock_file(name: str) -> TextIO:
    return os.fdopen(os.open(home.make_home() / name, os.O_CREAT | os.O_WRONLY, 0o600), "w")


def _take(lock: int) -> bool:
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _make_socket_folder() -> None:
    folder = home.sockets()
    folder.mkdir(mode=0o711, exist_ok=True)
    if folder.lstat().st_uid != os.geteuid():
        raise ServerError(f"{folder} belongs to another user. Run Tierce as that user, or set another TIERCE_HOME.")


def _redis() -> Child:
    """Redis holds nothing that must last, so it writes nothing to disk."""
    socket = ["--port", "0", "--unixsocket", str(home.sockets() / "redis.sock"), "--unixsocketperm", "700"]
    return Child(
        "redis", [str(programs() / "redis-server"), *socket, "--save", "", "--dir", str(home.sockets())], logged=True
    )


def _redis_answers() -> bool:
    try:
        with redis.Redis.from_url(home.redis_url()) as client:
            return bool(client.ping())
    except redis.ConnectionError:
        return False
