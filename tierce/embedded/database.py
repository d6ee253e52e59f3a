"""Django, on a database that is running and up to date."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.core.exceptions import ImproperlyConfigured
from django.core.management import call_command
from django.db import OperationalError, connection

from tierce.embedded.processes import Child, ServerError
from tierce.embedded.servers import servers

MIGRATION_LOCK = 0x7165_7263


@contextmanager
def database(*, borrow: bool = True) -> Iterator[list[Child]]:
    """Yields the servers that it had to start."""
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tierce.settings")
    with servers(borrow=borrow) as started:
        try:
            django.setup()
            import tierce.celery  # noqa: F401

            _migrate()
        except (OperationalError, ImproperlyConfigured) as error:
            raise ServerError(str(error)) from None
        try:
            yield started
        finally:
            connection.close()


def _migrate() -> None:
    from django.db.migrations.executor import MigrationExecutor

    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_lock(%s)", [MIGRATION_LOCK])
        executor = MigrationExecutor(connection)
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            print("Preparing the database...", file=sys.stderr)
            call_command("migrate", verbosity=0, interactive=False, skip_checks=True)
        cursor.execute("SELECT pg_advisory_unlock(%s)", [MIGRATION_LOCK])
