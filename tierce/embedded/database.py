"""Django, on a database that is running and up to date."""

import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection

from tierce.embedded.processes import Child, ServerError
from tierce.embedded.servers import servers

MIGRATION_LOCK = 0x7165_7263


@contextmanager
def database(*, borrow: bool = True, migrate: bool = True) -> Iterator[list[Child]]:
    """Yields the servers that it had to start."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tierce.settings")
    with servers(borrow=borrow) as started:
        try:
            django.setup()
            import tierce.celery  # noqa: F401

            connection.ensure_connection()
            if migrate:
                _migrate()
        except (OperationalError, ImproperlyConfigured) as error:
            raise ServerError(str(error)) from None
        try:
            yield started
        finally:
            connection.close()


def is_current() -> bool:
    """For a process that starts no server and migrates nothing. It leaves no connection open."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tierce.settings")
    try:
        django.setup()
        with closing(connection):
            return not _is_behind()
    except (OperationalError, ImproperlyConfigured) as error:
        raise ServerError(str(error)) from None


def _is_behind() -> bool:
    from django.db.migrations.executor import MigrationExecutor

    executor = MigrationExecutor(connection)
    return bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))


def _migrate() -> None:
    with _migration_lock("_shared"):  # as a backup holds it, which must hold up no command
        if not _is_behind():
            return
    with _migration_lock(""):
        if _is_behind():
            print("Preparing the database...", file=sys.stderr)
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)


@contextmanager
def _migration_lock(mode: str) -> Iterator[None]:
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT pg_advisory_lock{mode}(%s)", [MIGRATION_LOCK])
        yield
        cursor.execute(f"SELECT pg_advisory_unlock{mode}(%s)", [MIGRATION_LOCK])
