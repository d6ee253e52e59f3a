"""The processes of a running Tierce. `tierce up` and docker/compose.yaml start them by the same commands."""

import os
import socket
import warnings
from collections.abc import Sequence

import click

from tierce.embedded import addresses
from tierce.embedded.processes import ServerError

COMPUTING = {"analysis", "listening"}  # these fill a core, so a second thread would gain nothing
THREADS = 8
MIN_SECRET_CHARS = 50


def serve(host: str, port: int, descriptor: int | None) -> None:
    from tierce.embedded import web

    if descriptor is not None:
        return web.main(socket.socket(fileno=descriptor))
    addresses.allow_own_names(host)
    _check_ready()
    listener = addresses.listen(host, port)
    click.echo(f"Listening at {addresses.url_of(listener, host)}", err=True)
    return web.main(listener)


def work(queues: Sequence[str], *, supervised: bool) -> None:
    from tierce.celery import app

    if not supervised:
        _check_ready()
    # Celery warns root about unpickling tasks, but these are JSON.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")
    pool = ["--pool=solo"] if set(queues) <= COMPUTING else ["--pool=threads", f"--concurrency={THREADS}"]
    alone = ["--without-mingle", "--without-gossip", "--without-heartbeat"]
    app.start(["--quiet", "worker", f"--queues={','.join(queues)}", f"--hostname={queues[0]}@%h", *pool, *alone])


def _check_ready() -> None:
    """`tierce up` has made sure of all this for its own children."""
    from ml.presence.model import current_model
    from tierce.embedded import database, postgres

    if not os.environ.get("DATABASE_URL"):
        if not postgres.answers():
            raise ServerError("Name your servers in DATABASE_URL and REDIS_URL, or start `tierce up` first.")
    elif not os.environ.get("REDIS_URL"):
        raise ServerError("Set REDIS_URL to the Redis that all the processes share.")
    elif len(os.environ.get("TIERCE_SECRET_KEY", "")) < MIN_SECRET_CHARS:
        raise ServerError(
            f"Set TIERCE_SECRET_KEY to {MIN_SECRET_CHARS} random characters or more, the same for all the processes. "
            "`openssl rand -hex 32` makes one."
        )
    current_model()
    if not database.is_current():
        raise ServerError("The database is not ready for this version. Run `tierce migrate`.")
