"""`tierce up`: the web server and the workers, kept running until a signal."""

import os
import signal
import socket
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NoReturn

import click
import httpx
import psutil

from ml.presence.model import current_model
from tierce import home
from tierce.embedded.database import database
from tierce.embedded.processes import Child, ServerError, stop

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
RESTART_PAUSE_S = 2
WORKERS = {
    "analysis": "-Q analysis --pool solo",
    "listening": "-Q listening --pool solo",
    "background": "-Q jobs,scheduled,learning --pool threads --concurrency 8",
}


def up(host: str, port: int, *, demo: bool) -> None:
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _leave)
    os.environ["TIERCE_HOSTS"] = ",".join([os.environ.get("TIERCE_HOSTS", ""), *_own_names(host)])
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the processes share the cores, and their matrices are small
    for name in ("TIERCE_HOME", "TIERCE_CACHE", "TIERCE_MODEL"):  # the children run in another folder
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())
    current_model()  # a wrong TIERCE_MODEL is said now, and once
    with ExitStack() as stack:
        servers = stack.enter_context(database(borrow=False))
        listener = stack.enter_context(_listen(host, port))
        address = f"http://{_in_url(EVERY_ADDRESS.get(host, host))}:{listener.getsockname()[1]}"
        home.address_file().write_text(address)
        os.environ["TIERCE_OWN_URL"] = address
        stack.callback(home.address_file().unlink, missing_ok=True)
        web, children = _children(listener, address, demo=demo)
        stack.callback(stop, children)
        for child in children:
            child.start()
        web.wait_until(lambda: _healthy(address, children))
        _greet(address)
        mqtt, has_brokers = Child("mqtt", [sys.executable, "-m", "tierce", "mqtt", "run"]), _watch_brokers()
        while True:
            time.sleep(RESTART_PAUSE_S)
            if has_brokers.is_set() and mqtt not in children:
                children.append(mqtt)
                mqtt.start()
            elif not has_brokers.is_set() and mqtt in children:
                stop([mqtt])
                children.remove(mqtt)
            for child in (*servers, *children):
                if not child.running:
                    child.restart()


def _watch_brokers() -> threading.Event:
    """Set while a broker is switched on. A thread asks, so that a database that hangs cannot hold up restarts."""
    from apps.gateways.subscribing import is_needed

    def watch() -> None:
        while True:
            if (needed := is_needed()) is not None:
                (event.set if needed else event.clear)()
            time.sleep(RESTART_PAUSE_S)

    event = threading.Event()
    threading.Thread(target=watch, daemon=True).start()
    return event


def _leave(*_: object) -> NoReturn:
    for number in STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)  # a second Ctrl-C must not cut the stopping short
    sys.exit(0)


@contextmanager
def _listen(host: str, port: int) -> Iterator[socket.socket]:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise ServerError(
            f"Cannot listen on {host} port {port}: {os.strerror(error.errno or 0)}. Try --port."
        ) from None
    with listener:
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        yield listener


def _children(listener: socket.socket, address: str, *, demo: bool) -> tuple[Child, list[Child]]:
    python = [sys.executable, "-m"]
    web = Child(
        "web", [*python, "tierce.embedded.web", str(listener.fileno())], options={"pass_fds": [listener.fileno()]}
    )
    worker = [
        *python,
        "celery",
        "-q",
        "-A",
        "tierce.celery",
        "worker",
        "--without-mingle",
        "--without-gossip",
        "--without-heartbeat",
    ]
    # Celery warns root about unpickling tasks, but these are JSON.
    quiet = {"env": {**os.environ, "PYTHONWARNINGS": "ignore:You're running the worker with superuser"}}
    children = [
        web,
        *(
            Child(name, [*worker, "-n", name, *arguments.split()], patience_s=2, options=quiet)
            for name, arguments in WORKERS.items()
        ),
    ]
    if demo:
        from apps.demo.site import ensure_site

        ensure_site()
        children.append(Child("demo", [*python, "tierce", "demo", "run", "--url", address]))
    return web, children


def _healthy(address: str, children: list[Child]) -> bool:
    if failed := [child.name for child in children if not child.running]:
        raise ServerError(f"{failed[0]} did not start; its message is above.")
    try:
        return httpx.get(f"{address}/healthz", trust_env=False, verify=False).is_success
    except httpx.TransportError:
        return False


def _greet(address: str) -> None:
    from django.contrib.auth.models import User

    from apps.sensors.accounts import make_administrator

    public = os.environ.get("TIERCE_URL", address).rstrip("/")
    if administrator := User.objects.filter(is_superuser=True).order_by("pk").first():
        sign_in = f"as {administrator}; `tierce admin {administrator}` gives a new password"
    else:
        sign_in = f"as admin, with the password {make_administrator('admin')}\n    (shown only this once)"
    click.echo(f"\nTierce is running at {public}/\n    Sign in at {public}/admin/ {sign_in}")
    click.echo(f"    Its data is in {home.home()}. Ctrl-C stops it.\n")


def _own_names(host: str) -> list[str]:
    """The names by which others reach a server on this address."""
    if host not in EVERY_ADDRESS:
        return [_in_url(host)]
    addresses = [
        a for card in psutil.net_if_addrs().values() for a in card if a.family in (socket.AF_INET, socket.AF_INET6)
    ]
    name = socket.gethostname()
    return [
        _in_url(host),
        name,
        f"{name}.local",
        *(_in_url(address.address.partition("%")[0]) for address in addresses),
    ]


def _in_url(host: str) -> str:
    return f"[{host}]" if ":" in host else host
