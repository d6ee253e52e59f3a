"""Child processes that end with their parent, or else when the next one starts."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import click
import psutil

from tierce import home

_PR_SET_PDEATHSIG = 1


class ServerError(click.ClickException):
    """A server cannot run. The message says what to do."""


@dataclass
class Child:
    name: str
    command: list[str]
    stop_signal: int = signal.SIGTERM
    patience_s: float = 4  # between asking it to stop and killing it
    logged: bool = False  # to a file in the state folder, in place of the terminal
    options: dict[str, Any] = field(default_factory=dict)
    prepare: Callable[[], None] = lambda: None  # before each start
    process: subprocess.Popen[bytes] | None = None

    @property
    def log(self) -> Path:
        return _private("logs") / f"{self.name}.log"

    @property
    def running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def start(self) -> None:
        self.prepare()
        with self.log.open("ab") if self.logged else os.fdopen(os.dup(2), "wb") as output:
            self.process = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=output if self.logged else subprocess.DEVNULL,
                stderr=output,
                cwd="/",
                start_new_session=True,  # Ctrl-C reaches only the parent, which stops the others in order
                preexec_fn=_end_with_parent(self.stop_signal),
                **self.options,
            )
        with suppress(psutil.NoSuchProcess, OSError):  # the disk may be full
            (_private("pids") / self.name).write_text(
                f"{self.process.pid} {psutil.Process(self.process.pid).create_time()}"
            )

    def restart(self) -> None:
        """A full disk must not stop the caller, who tries again."""
        with suppress(OSError):
            click.echo(f"{self.name} stopped; starting it again.", err=True)
        with suppress(OSError):
            self.start()

    def wait_until(self, ready: Callable[[], bool], timeout_s: float = 300) -> None:
        deadline = time.monotonic() + timeout_s
        while not ready():
            if not self.running or time.monotonic() > deadline:
                last = "".join(self.log.read_text(errors="replace").splitlines(True)[-8:]) if self.logged else ""
                raise ServerError(f"{self.name} did not start.\n{last}")
            time.sleep(0.03)


def stop(children: Iterable[Child]) -> None:
    started = [(child, child.process) for child in children if child.process]
    for child, process in started:
        process.send_signal(child.stop_signal)
    asked = time.monotonic()
    for child, process in started:
        try:
            process.wait(max(asked + child.patience_s - time.monotonic(), 0))
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()
        (_private("pids") / child.name).unlink(missing_ok=True)


def kill(processes: list[psutil.Process]) -> None:
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.01)


def kill_leftovers() -> None:
    """End what a killed `tierce up` left behind. The start time tells a process from a later one with its number."""
    for record in _private("pids").iterdir():
        with suppress(psutil.Error, ValueError):
            pid, created = record.read_text().split()
            if abs((process := psutil.Process(int(pid))).create_time() - float(created)) < 1:
                kill([process])
        record.unlink()


def _private(name: str) -> Path:
    folder = home.make_home() / name
    folder.mkdir(mode=0o700, exist_ok=True)
    return folder


def _end_with_parent(stop_signal: int) -> Callable[[], object] | None:
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    return lambda: prctl(_PR_SET_PDEATHSIG, int(stop_signal))
