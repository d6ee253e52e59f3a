"""The real product, started as a user starts it."""

import os
import re
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import psutil

TIERCE = [str(Path(sys.executable).with_name("tierce"))]


def eventually(check, timeout_s=30):
    """What `check` returns, once that is true."""
    deadline = time.monotonic() + timeout_s
    while not (result := check()):
        assert time.monotonic() < deadline, f"not within {timeout_s} s"
        time.sleep(0.05)
    return result


def on_a_thread(function, *arguments):
    """For what needs an event loop of its own, since Playwright may hold this thread's."""
    with ThreadPoolExecutor() as pool:
        return pool.submit(function, *arguments).result()


def run(*arguments, succeeds=True, command=TIERCE, **options):
    done = subprocess.run([*command, *map(str, arguments)], capture_output=True, text=True, timeout=1800, **options)
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == succeeds, done.stdout + done.stderr
    return done


def is_alive(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


class Product:
    def __init__(self, home, *options, command=TIERCE, env=None, **popen):
        self.home, self.command = Path(home), command
        self.env = {**os.environ, "TIERCE_HOME": str(home), **(env or {})}
        self.log = self.home.with_suffix(".log")
        with self.log.open("w") as log:
            arguments = [*command, "up", "--port", "0", *options]
            self.process = subprocess.Popen(arguments, stdout=log, stderr=log, env=self.env, **popen)
        eventually(lambda: "Ctrl-C stops it" in self.output or self.process.poll() is not None, 600)
        assert self.process.poll() is None, self.output
        self.url = (self.home / "address").read_text()
        self.http = httpx.Client(base_url=self.url, trust_env=False, timeout=60)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    @property
    def output(self):
        return self.log.read_text()

    @property
    def password(self):
        return re.search(r"with the password (\w+)", self.output)[1]

    def run(self, *arguments, **options):
        return run(*arguments, command=self.command, env=self.env, **options)

    def children(self):
        return psutil.Process(self.process.pid).children(recursive=True)

    def child(self, name):
        return psutil.Process(int((self.home / "pids" / name).read_text().split()[0]))

    def healthy(self):
        try:
            return self.http.get("/healthz").status_code == 200
        except httpx.TransportError:
            return False

    def stop(self, number=signal.SIGTERM):
        self.http.close()
        self.process.send_signal(number)
        return self.process.wait(60)
