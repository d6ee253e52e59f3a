"""PostgreSQL, PostGIS and Redis, installed from conda-forge into the cache folder on first use."""

import asyncio
import fcntl
import os
import shutil
import sys
from pathlib import Path

from tierce import home
from tierce.embedded.processes import ServerError

POSTGRES_MAJOR = "18"
SPECS = ("postgis 3.6.*", "redis-server 8.*", "sqlite >=3.50")


def programs() -> Path:
    """The folder of the servers' programs, on the PostgreSQL major that made this state folder."""
    made_by = home.home() / "postgres" / "PG_VERSION"
    major = made_by.read_text().strip() if made_by.exists() else POSTGRES_MAJOR
    try:
        specs = [f"postgresql {major}.*", *SPECS]
        return installed(f"servers-{major}", specs, "PostGIS and Redis (about 100 MB)") / "bin"
    except ServerError as error:
        advice = "Check the connection, or name servers of your own in DATABASE_URL and REDIS_URL."
        raise ServerError(f"{error.message}\n{advice}") from None


def installed(name: str, specs: list[str], label: str) -> Path:
    """The folder of that name in the cache, once it holds these packages."""
    prefix = home.cache() / name
    if not (prefix / "complete").exists():
        previous = os.umask(0o022)  # they may run as another user
        try:
            _install(prefix, specs, label)
        finally:
            os.umask(previous)
    return prefix


def _install(prefix: Path, specs: list[str], label: str) -> None:
    import rattler

    async def fetch() -> None:
        gateway = rattler.Gateway(cache_dir=downloads / "index")
        records = await rattler.solve(["conda-forge"], specs, gateway, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())

    downloads = prefix.parent / "downloads"
    downloads.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (prefix / "complete").exists():
            return
        print(f"Installing {label} from conda-forge, once...", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            asyncio.run(fetch())
        except Exception as error:  # rattler's errors share no base class
            raise ServerError(f"{label} could not be installed: {error}") from None
        (prefix / "complete").touch()
        shutil.rmtree(downloads)
