"""A backup: every table of Tierce's, from one snapshot, in one file.

The file is a zip of `manifest.json` and, for each table, PostgreSQL's binary COPY compressed with zstd. It holds no
SQL: a restore builds the tables with the migrations that the manifest names. So it needs no client program of the
server's version and no superuser, and the whole of it, with the migration to today's tables, is one transaction.
"""

import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from typing import IO, Any

import orjson
import zstandard
from django.conf import settings
from django.core.management import call_command
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from tqdm.utils import CallbackIOWrapper

from ml.errors import InputError
from tierce.embedded.database import MIGRATION_LOCK

FORMAT = 1
MANIFEST, MAX_MANIFEST_BYTES = "manifest.json", 2**22
CHUNK_BYTES = 2**20
_DAMAGE = (zipfile.BadZipFile, zstandard.ZstdError, OSError, EOFError, RuntimeError, KeyError, TypeError, ValueError)
Progress = Callable[[str, float, str], Any]  # makes a bar from a description, a total and a unit


@dataclass
class Table:
    name: str
    columns: list[str]
    rows: int
    sequences: dict[str, int]  # the last value, by column, so that the number of a deleted row is not given again

    @property
    def member(self) -> str:
        return f"{self.name}.copy.zst"

    @property
    def sql(self) -> str:
        return f"{_quoted(self.name)} ({', '.join(map(_quoted, self.columns))})"


@dataclass
class Manifest:
    format: int
    version: str
    made: str
    secret_key: str  # sign-ins are signed with it
    migrations: list[tuple[str, str]]
    tables: list[Table]

    def __str__(self) -> str:
        rows = {table.name: table.rows for table in self.tables}
        counts = {"sites": "sensors_site", "sensors": "sensors_sensor", "users": "auth_user", "blocks": "ingest_block"}
        return f"as of {self.made}; " + ", ".join(f"{name}: {rows.get(table, 0):,}" for name, table in counts.items())


def write(file: IO[bytes], progress: Progress) -> Manifest:
    """Holds up no reader or writer; only a migration waits for it."""
    _rows("SELECT pg_advisory_lock_shared(%s)", MIGRATION_LOCK)  # before the snapshot, and until the command ends
    with transaction.atomic(), zipfile.ZipFile(file, "w") as archive:
        _rows("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY; SET LOCAL statement_timeout = 0")
        made, executor = f"{datetime.now(UTC):%F %T} UTC", MigrationExecutor(connection)
        if not _holds_data(names := _table_names(executor)):
            raise InputError("This database has no site and no user. Check TIERCE_HOME or DATABASE_URL.")
        sizes = dict(_rows("SELECT name, pg_table_size(quote_ident(name)) FROM unnest(%s) name", names))
        tables, done = [], 0
        with progress("Backing up", sum(sizes.values()), "B") as bar:
            for name in names:
                tables.append(_write_table(archive, name, bar.update))
                bar.update((done := done + sizes[name]) - bar.n)
        migrations = sorted(executor.loader.applied_migrations)
        manifest = Manifest(FORMAT, version("tierce"), made, settings.SECRET_KEY, migrations, tables)
        archive.writestr(MANIFEST, orjson.dumps(manifest, option=orjson.OPT_INDENT_2))
    return manifest


def _write_table(archive: zipfile.ZipFile, name: str, advance: Callable[[int], object]) -> Table:
    columns = _rows(
        """SELECT attname, pg_sequence_last_value(pg_get_serial_sequence(attrelid::regclass::text, attname))
           FROM pg_attribute WHERE attrelid = %s::regclass AND attnum > 0 AND NOT attisdropped AND attgenerated = ''
           ORDER BY attnum""",
        _quoted(name),
    )
    table = Table(name, [column for column, _ in columns], 0, {column: last for column, last in columns if last})
    with (
        archive.open(table.member, "w", force_zip64=True) as member,
        zstandard.ZstdCompressor(1).stream_writer(member) as packed,
        connection.cursor() as cursor,
        connection.wrap_database_errors,
    ):
        cursor.copy_expert(f"COPY {table.sql} TO STDOUT (FORMAT binary)", CallbackIOWrapper(advance, packed, "write"))
        table.rows = cursor.rowcount
    return table


@contextmanager
def _opened(path: Path) -> Iterator[zipfile.ZipFile]:
    with path.open("rb") as file:
        try:
            with zipfile.ZipFile(file) as archive:
                yield archive
        except InputError:
            raise
        except _DAMAGE as error:
            raise InputError(f"{path} is damaged, cut short, or not from `tierce backup`: {error}.") from None


def check(path: Path, progress: Progress) -> Manifest:
    """Reads every byte against its checksum. Needs no database."""
    with _opened(path) as archive, archive.open(MANIFEST) as member:
        fields = orjson.loads(member.read(MAX_MANIFEST_BYTES))
        if fields["format"] != FORMAT:
            raise InputError(f"{path} is from a newer Tierce, {fields['version']}. Upgrade this one first.")
        fields["migrations"] = [(app, name) for app, name in fields["migrations"]]
        manifest = Manifest(**fields | {"tables": [Table(**table) for table in fields["tables"]]})
        with progress("Checking", path.stat().st_size, "B") as bar:
            for table in manifest.tables:
                with archive.open(table.member) as stored:
                    while chunk := stored.read(CHUNK_BYTES):
                        bar.update(len(chunk))
    return manifest


@transaction.atomic
def restore(path: Path, manifest: Manifest, progress: Progress, *, replace: bool) -> list[str]:
    """Returns the MQTT brokers that it switched off."""
    _rows("SET LOCAL statement_timeout = 0; SELECT pg_advisory_xact_lock(%s)", MIGRATION_LOCK)
    executor = MigrationExecutor(connection)
    if unknown := set(manifest.migrations) - set(executor.loader.graph.nodes):
        raise InputError(
            f"{path} is from a newer Tierce ({manifest.version}, with {'.'.join(min(unknown))}). Upgrade first."
        )
    if _holds_data(old := _table_names(executor)) and not replace:
        raise InputError("This database has sites or users. Back it up; then --force replaces everything in it.")
    if _rows(
        """SELECT 1 FROM pg_stat_activity
           WHERE datname = current_database() AND application_name = 'tierce' AND pid <> pg_backend_pid()"""
    ):
        raise InputError("Tierce is running on this database. Stop its web servers, workers and subscriber first.")
    sessions = _rows("SELECT client_id FROM gateways_broker WHERE enabled") if "gateways_broker" in old else []
    _rows(f"DROP TABLE IF EXISTS {', '.join(map(_quoted, [*old, 'django_migrations']))}")
    connection.prepare_database()
    _migrate(set(manifest.migrations))
    if set(_table_names(MigrationExecutor(connection))) != {table.name for table in manifest.tables}:
        raise InputError(f"{path} does not hold the tables that its migrations make.")
    _fill(path, manifest.tables, progress)
    _migrate(set(executor.loader.graph.nodes))
    call_command("migrate", verbosity=0, interactive=False, skip_checks=True)  # makes the permissions of new models
    return _switch_off_brokers(but=[client_id for (client_id,) in sessions])


def _switch_off_brokers(but: list[str]) -> list[str]:
    """A copy would join the session of the Tierce that was backed up, and acknowledge frames which that never sees."""
    from apps.gateways.models import Broker  # this module loads before Django does

    brokers = Broker.objects.filter(enabled=True).exclude(client_id__in=but)
    names = [str(broker) for broker in brokers]
    brokers.update(enabled=False)
    return names


def _migrate(wanted: set[tuple[str, str]]) -> None:
    # Each migration expects the checks that a commit would have made after the one before.
    executor = MigrationExecutor(connection, lambda *_: connection.check_constraints())
    leaves = executor.loader.graph.leaf_nodes()
    executor.migrate(leaves, [step for step in executor.migration_plan(leaves) if _key(step[0]) in wanted])


def _key(migration: Any) -> tuple[str, str]:
    return migration.app_label, migration.name


def _fill(path: Path, tables: list[Table], progress: Progress) -> None:
    names = [_quoted(table.name) for table in tables]
    # A foreign key is checked in one pass as it is added. Left in place, it would queue a check for every row.
    keys = _rows(
        """SELECT conrelid::regclass::text, quote_ident(conname), pg_get_constraintdef(oid)
           FROM pg_constraint WHERE contype = 'f' AND conrelid = ANY(%s::regclass[])""",
        names,
    )
    for name, key, _ in keys:
        _rows(f"ALTER TABLE {name} DROP CONSTRAINT {key}")
    _rows(f"TRUNCATE {', '.join(names)}")
    with _opened(path) as archive, progress("Restoring", path.stat().st_size, "B") as bar:
        for table in tables:
            _fill_table(archive, table, bar.update)
    with progress("Checking references", len(keys), " keys") as bar:
        for name, key, definition in keys:
            _rows(f"ALTER TABLE {name} ADD CONSTRAINT {key} {definition}")
            bar.update()
    _rows(f"ANALYZE {', '.join(names)}")


def _fill_table(archive: zipfile.ZipFile, table: Table, advance: Callable[[int], object]) -> None:
    present = _rows("SELECT attname FROM pg_attribute WHERE attrelid = %s::regclass", _quoted(table.name))
    if not set(table.columns) <= {column for (column,) in present}:  # only names that we know go into SQL
        raise InputError(f"The backup's {table.name} has columns that its migrations do not make.")
    with archive.open(table.member) as member, connection.cursor() as cursor, connection.wrap_database_errors:
        rows = zstandard.ZstdDecompressor().stream_reader(CallbackIOWrapper(advance, member, "read"))
        cursor.copy_expert(f"COPY {table.sql} FROM STDIN (FORMAT binary)", rows, CHUNK_BYTES)
        if cursor.rowcount != table.rows:
            raise InputError(f"The backup holds {cursor.rowcount} rows of {table.name}, and should hold {table.rows}.")
    for column, last in table.sequences.items():
        _rows("SELECT setval(pg_get_serial_sequence(%s, %s), %s)", _quoted(table.name), column, last)


def _table_names(executor: MigrationExecutor) -> list[str]:
    """Ours, as the database has them now. Other tables in it are neither saved nor replaced."""
    applied, known = set(executor.loader.applied_migrations), set(executor.loader.graph.nodes)
    models = executor.loader.project_state(sorted(applied & known)).apps.get_models(include_auto_created=True)
    ours = {model._meta.db_table for model in models} if applied else set()
    newer = tuple(f"{app}_" for app, _ in applied - known)  # after a downgrade
    return [name for name in connection.introspection.table_names() if name in ours or name.startswith(newer)]


def _holds_data(names: list[str]) -> bool:
    return any(name in names and _rows(f"SELECT 1 FROM {name} LIMIT 1") for name in ("sensors_site", "auth_user"))


def _quoted(name: str) -> str:
    return connection.ops.quote_name(name)


def _rows(sql: str, *values: Any) -> list[Any]:
    with connection.cursor() as cursor:
        cursor.execute(sql, values or None)
        return [] if cursor.description is None else cursor.fetchall()
