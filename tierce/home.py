"""Where Tierce keeps its state, and the addresses of the servers that hold it."""

import hashlib
import os
import secrets
import tempfile
from contextlib import suppress
from pathlib import Path
from urllib.parse import quote

import platformdirs

IS_ROOT = os.geteuid() == 0
MAX_SOCKET_FOLDER_BYTES = 75  # a socket's whole path must fit in 104


def home() -> Path:
    # PostgreSQL refuses to run as root, and no other user can enter root's own folder.
    default = "/var/lib/tierce" if IS_ROOT else platformdirs.user_data_dir("tierce")
    return Path(os.environ.get("TIERCE_HOME") or default).expanduser().resolve()


def cache() -> Path:
    default = "/var/cache/tierce" if IS_ROOT else platformdirs.user_cache_dir("tierce")
    return Path(os.environ.get("TIERCE_CACHE") or default).expanduser().resolve()


def sockets() -> Path:
    folder = home() / "run"
    # PostgreSQL splits its list of socket folders at commas, and URLs mangle other marks.
    if len(bytes(folder)) <= MAX_SOCKET_FOLDER_BYTES and quote(str(folder)) == str(folder):
        return folder
    return Path(f"/tmp/tierce-{os.geteuid()}-{hashlib.sha256(bytes(folder)).hexdigest()[:16]}")


def database_url() -> str:
    return os.environ.get("DATABASE_URL") or f"postgis://tierce@{quote(str(sockets() / 'postgres'), safe='')}/tierce"


def redis_url() -> str:
    return os.environ.get("REDIS_URL") or f"unix://{sockets() / 'redis.sock'}"


def make_home() -> Path:
    """Others may pass through the folder, as PostgreSQL's user must, but everything in it is closed to them."""
    home().mkdir(mode=0o711, parents=True, exist_ok=True)
    return home()


def secret_key() -> str:
    if given := os.environ.get("TIERCE_SECRET_KEY"):
        return given
    path = make_home() / "secret_key"
    if not path.exists():
        with tempfile.NamedTemporaryFile("w", dir=path.parent) as draft:
            draft.write(secrets.token_urlsafe(50))
            draft.flush()
            with suppress(FileExistsError):  # another process was first
                os.link(draft.name, path)
    return path.read_text()


def address_file() -> Path:
    """Holds the address of the running web server, for commands that send to it."""
    return home() / "address"


def pulse_file() -> Path:
    """A worker that reaches Redis keeps touching this, for a container's health check."""
    return home() / "pulse"
