"""`python -m tests.processes.full_disk FOLDER mounted|limited`: no room under load, and then room again.

It is a program so that it can run where FOLDER is a small file system that nothing else sees.
"""

import subprocess
import sys
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

import psutil
import pytest

from tests.processes.town import PATIENCE_S, Town
from tests.product import Product, eventually

SIZE_MB = 200


@contextmanager
def filled(product):
    folder = product.home.parent
    assert folder.is_mount() and psutil.disk_usage(folder).total <= SIZE_MB * 2**20, "not the test's own file system"
    with (folder / "filler").open("wb", buffering=0) as filler:

        def top_up():  # PostgreSQL frees a little as it recovers
            with pytest.raises(OSError, match="No space left"):
                while True:
                    filler.write(bytes(2**16))

        yield top_up
    (folder / "filler").unlink()


@contextmanager
def limited(product):
    """Where no file system can be made: PostgreSQL's writes fail past the first page of any file."""

    def limit(size):
        with suppress(psutil.NoSuchProcess):
            server = product.child("postgres")
            owner = {"user": server.uids().real, "group": server.gids().real}  # even root may not limit another's
            prlimit = partial(subprocess.run, capture_output=True, **owner)
            prlimit(["prlimit", f"--pid={server.pid}", f"--fsize={size}:"])  # first, since new children inherit it
            for child in server.children():
                prlimit(["prlimit", f"--pid={child.pid}", f"--fsize={size}:"])

    limit(8192)
    yield lambda: None
    limit("unlimited")


def send_large(town):
    """A body that waits on disk."""
    headers = {"Authorization": f"Bearer {town.tokens['calm-0']}"}
    return town.product.http.post("/api/v1/sensors/calm-0/frames", content=bytes(2**22), headers=headers)


def main(folder, kind):
    with Product(folder / "home", env={"TMPDIR": str(folder)}) as product:
        with Town(product) as town:
            assert send_large(town).status_code == 415
            with (filled if kind == "mounted" else limited)(product) as take_the_room:
                eventually(lambda: take_the_room() or town.answers[503] >= 10 or town.wrong, PATIENCE_S)
                if kind == "mounted":
                    assert eventually(lambda: take_the_room() or send_large(town).headers.get("Retry-After") == "30")
                    (server := product.child("postgres")).kill()  # so the supervisor must work with no room
                    eventually(lambda: take_the_room() or not psutil.pid_exists(server.pid))
            town.await_progress()
        town.assert_nothing_is_lost()


if __name__ == "__main__":
    main(Path(sys.argv[1]), sys.argv[2])
