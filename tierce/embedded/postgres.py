"""The embedded PostgreSQL. It listens only on a socket in a folder that no other user can enter."""

import os
import pwd
import shutil
import signal
import subprocess
from contextlib import closing
from pathlib import Path
from typing import Any

import psutil
import psycopg2

from tierce import home
from tierce.embedded.processes import Child, ServerError, kill
from tierce.embedded.programs import programs

SETTINGS = (
    "listen_addresses=",
    "shared_buffers=256MB",
    "jit=off",
    "max_wal_size=1GB",  # reached only under load, when each checkpoint has every sensor's index pages logged again
    "min_wal_size=48MB",
    "log_checkpoints=off",
    "log_min_error_statement=panic",  # statements hold frames, and fail by the thousand when the disk is full
)
UNSHARE = ["unshare", "--user", "--map-user=1000", "--map-group=1000"]


def start() -> Child:
    data, sockets, binaries = home.home() / "postgres", home.sockets() / "postgres", programs()
    prefix, account = _unprivileged(binaries, data.parent, sockets.parent)
    options = {**account, "env": {"PATH": os.environ.get("PATH", os.defpath), "LC_ALL": "C"}}
    _own(sockets, account)
    if not data.exists():
        # A start that is cut short must not leave half a database where a whole one is expected.
        draft = data.with_suffix(".new")
        shutil.rmtree(draft, ignore_errors=True)
        _own(draft, account)
        arguments = [
            "-D",
            str(draft),
            "-U",
            "tierce",
            "-A",
            "trust",
            "-E",
            "UTF8",
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
        ]
        made = subprocess.run(
            [*prefix, str(binaries / "initdb"), *arguments], capture_output=True, text=True, cwd="/", **options
        )
        if made.returncode:
            raise ServerError(f"The database could not be made in {data}:\n{made.stderr}")
        draft.rename(data)
    _own(data, account)
    command = [*prefix, str(binaries / "postgres"), "-D", str(data), "-k", str(sockets), "-p", "5432"]
    command += [argument for setting in SETTINGS for argument in ("-c", setting)]
    return Child("postgres", command, signal.SIGINT, 30, True, options, lambda: _clear_locks(data, sockets))


def answers(database: str = "tierce") -> bool:
    try:
        _connect(database).close()
    except psycopg2.OperationalError:
        return False
    return True


def create_database() -> None:
    if not answers():
        with closing(_connect("postgres")) as connection:
            connection.autocommit = True
            connection.cursor().execute("CREATE DATABASE tierce")


def _connect(database: str) -> Any:
    return psycopg2.connect(host=str(home.sockets() / "postgres"), port=5432, user="tierce", dbname=database)


def _unprivileged(*folders: Path) -> tuple[list[str], dict[str, Any]]:
    """How root runs PostgreSQL, which refuses to be root: a command prefix, and options for `subprocess`."""
    if not home.IS_ROOT:
        return [], {}
    closed = [path for folder in folders for path in (folder, *folder.parents) if not path.stat().st_mode & 0o001]
    if not closed:
        nobody = pwd.getpwnam("nobody")
        return [], {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []}
    if shutil.which("unshare") and not subprocess.run([*UNSHARE, "true"], capture_output=True).returncode:
        return UNSHARE, {}
    raise ServerError(
        f"PostgreSQL cannot run as root, and no other user can enter {closed[0]}. "
        "Run Tierce as an ordinary user, or set TIERCE_HOME and TIERCE_CACHE to folders outside it."
    )


def _own(folder: Path, account: dict[str, Any]) -> None:
    folder.mkdir(mode=0o700, exist_ok=True)
    if home.IS_ROOT and folder.stat().st_uid != account.get("user", 0):
        for path in (*folder.rglob("*"), folder):
            os.lchown(path, account.get("user", 0), account.get("group", 0))


def _clear_locks(data: Path, sockets: Path) -> None:
    """After `kill -9`, a lock file may name a number that another process has since been given."""
    if (data / "postmaster.pid").exists():
        processes = psutil.process_iter(["name", "cwd"])
        kill([process for process in processes if process.info == {"name": "postgres", "cwd": str(data)}])
        (data / "postmaster.pid").unlink(missing_ok=True)
    (sockets / ".s.PGSQL.5432.lock").unlink(missing_ok=True)
