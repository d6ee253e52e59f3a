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
    prefix = home.cache() / f"servers-{major}"
    if not (prefix / "complete").exists():
        previous = os.umask(0o022)  # PostgreSQL may run as another user
        try:
            _install(prefix, major)
        finally:
            os.umask(previous)
    return prefix / "bin"


def _install(prefix: Path, major: str) -> None:
    import rattler

    async def fetch() -> None:
        gateway = rattler.Gateway(cache_dir=downloads / "index")
        specs = [f"postgresql {major}.*", *SPECS]
        records = await rattler.solve(["conda-forge"], specs, gateway, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, cache_dir=downloads / "packages", show_progress=sys.stderr.isatty())

    downloads = prefix.parent / "downloads"
    downloads.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "install.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if (prefix / "complete").exists():
            return
        print("Installing PostGIS and Redis from conda-forge (about 100 MB, once)...", file=sys.stderr)
        shutil.rmtree(prefix, ignore_errors=True)
        try:
            asyncio.run(fetch())
        except Exception as error:  # rattler's errors share no base class
            raise ServerError(
                f"PostGIS and Redis could not be installed: {error}\n"
                "Check the connection, or name servers of your own in DATABASE_URL and REDIS_URL."
            ) from None
        (prefix / "complete").touch()
        shutil.rmtree(downloads)
