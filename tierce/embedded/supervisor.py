"""`tierce up`: the web server and the workers, kept running until a signal."""

import os
import signal
import socket
import sys
import threading
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NoReturn

import click
import httpx

from ml.presence.model import current_model
from tierce import home
from tierce.embedded import addresses
from tierce.embedded.database import database
from tierce.embedded.processes import Child, ServerError, stop

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
RESTART_PAUSE_S = 2
WORKERS = {"analysis": ["analysis"], "listening": ["listening"], "background": ["jobs", "scheduled", "learning"]}
TIERCE = [sys.executable, "-m", "tierce"]


def up(host: str, port: int, *, demo: bool) -> None:
    for number in STOP_SIGNALS:
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # as under nohup
            signal.signal(number, _leave)
    addresses.allow_own_names(host)
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")  # or each thread keeps the memory of its largest answer
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the processes share the cores, and their matrices are small
    for name in ("TIERCE_HOME", "TIERCE_CACHE", "TIERCE_MODEL"):  # the children run in another folder
        if os.environ.get(name):
            os.environ[name] = str(Path(os.environ[name]).expanduser().resolve())
    current_model()  # a wrong TIERCE_MODEL is said now, and once
    with ExitStack() as stack:
        servers = stack.enter_context(database(borrow=False))
        listener = stack.enter_context(addresses.listen(host, port))
        address = addresses.url_of(listener, host)
        home.address_file().write_text(address)
        os.environ["TIERCE_OWN_URL"] = address
        stack.callback(home.address_file().unlink, missing_ok=True)
        web, children = _children(listener, address, demo=demo)
        stack.callback(stop, children)
        for child in children:
            child.start()
        web.wait_until(lambda: _healthy(address, children))
        _greet(address)
        mqtt, has_brokers = Child("mqtt", [*TIERCE, "mqtt", "run"]), _watch_brokers()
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


def _children(listener: socket.socket, address: str, *, demo: bool) -> tuple[Child, list[Child]]:
    web = Child(
        "web", [*TIERCE, "serve", "--socket", str(listener.fileno())], options={"pass_fds": [listener.fileno()]}
    )
    worker = [*TIERCE, "worker", "--supervised"]
    children = [web, *(Child(name, [*worker, *queues], patience_s=2) for name, queues in WORKERS.items())]
    if demo:
        from apps.demo.site import ensure_site

        ensure_site()
        children.append(Child("demo", [*TIERCE, "demo", "run", "--url", address]))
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
