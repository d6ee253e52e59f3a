"""Commands that back up and restore."""

import os
import signal
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import IO

import click

from tierce.cli.options import FILE, progress


@click.command()
@click.argument("path", metavar="[FILE]", default=".", type=click.Path(path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE, once the new one is whole.")
def backup(path: Path, force: bool) -> None:
    """Save everything in one file. Tierce may be running.

    Given a folder, or nothing, it names the file by the time. The file holds secrets, and only you can read it.
    """
    from django.db import Error

    from tierce import backups
    from tierce.embedded.database import database

    if path.is_dir():
        path /= f"tierce-{datetime.now(UTC):%Y%m%dT%H%M%SZ}.backup"
    if path.exists() and not (force and path.is_file()):
        raise click.ClickException(f"{path} exists. Name another file, or replace it with --force.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the draft is removed
    try:
        with _whole(path) as file, database(migrate=False):
            manifest = backups.write(file, progress)
    except (OSError, Error) as error:
        raise click.ClickException(f"{path} was not written: {getattr(error, 'strerror', error)}.") from None
    click.echo(f"{path}: {path.stat().st_size / 1e6:,.1f} MB, {manifest}.")


@click.command()
@click.argument("path", metavar="FILE", type=FILE)
@click.option("--force", is_flag=True, help="Replace the sites, users and data that are there.")
@click.option("--check", "only_check", is_flag=True, help="Only check that FILE is whole.")
def restore(path: Path, force: bool, only_check: bool) -> None:
    """Bring back a backup, into a Tierce that is stopped. If it fails, nothing has changed."""
    from django.db import Error

    from tierce import backups
    from tierce.embedded.database import database

    manifest = backups.check(path, progress)
    if only_check:
        return click.echo(f"{path} is whole, {manifest}.")
    with database(borrow=False, migrate=False):
        try:
            switched_off = backups.restore(path, manifest, progress, replace=force)
        except Error as error:
            raise click.ClickException(f"Nothing was changed, because the database said: {error}") from None
        _forget_cache()
        _adopt(manifest.secret_key)
    if switched_off:
        click.echo(
            f"These MQTT brokers are switched off: {', '.join(switched_off)}. Switch them on in the admin once the "
            "Tierce that was backed up has stopped for good, or each would get only some of the frames.",
            err=True,
        )
    return click.echo(f"Restored, {manifest}.")


def _forget_cache() -> None:
    import redis

    from apps.sensors.limits import shared_redis

    with suppress(redis.RedisError):
        for key in shared_redis().scan_iter("tierce:*"):
            shared_redis().delete(key)


def _adopt(secret_key: str) -> None:
    from tierce import home

    if not (given := os.environ.get("TIERCE_SECRET_KEY")):
        with _whole(home.home() / "secret_key") as file:
            file.write(secret_key.encode())
    elif given != secret_key:
        click.echo("TIERCE_SECRET_KEY is not the backup's, so users must sign in again. Tokens still work.", err=True)


@contextmanager
def _whole(path: Path) -> Iterator[IO[bytes]]:
    """A file for its owner alone, which takes its name only once all of it is on disk."""
    descriptor, name = tempfile.mkstemp(".partial", f".{path.name[:60]}.", path.parent)
    try:
        with os.fdopen(descriptor, "wb") as file:
            yield file
            file.flush()
            os.fsync(file)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    with suppress(OSError):  # some network file systems cannot
        os.fsync(folder)
    os.close(folder)


COMMANDS = [backup, restore]
