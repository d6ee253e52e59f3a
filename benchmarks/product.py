"""A Tierce of a benchmark's own, with sensors, and what its processes use."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import django
import numpy as np
import psutil

from tests.product import Product

if TYPE_CHECKING:
    from apps.sensors.models import Sensor


@contextmanager
def scratch() -> Iterator[Path]:
    """A folder that holds the state folder, so that no real installation is touched."""
    with tempfile.TemporaryDirectory(prefix="tierce-benchmark-") as name:
        (folder := Path(name)).chmod(0o755)
        for variable in ("DATABASE_URL", "REDIS_URL", "TIERCE_URL", "TIERCE_SERVER", "TIERCE_TOKEN", "EMAIL_URL"):
            os.environ.pop(variable, None)
        os.environ.update(TIERCE_HOME=str(folder / "home"), DJANGO_SETTINGS_MODULE="tierce.settings")
        yield folder


@contextmanager
def running() -> Iterator[Product]:
    """`tierce up`, with Django set up on its database. Once in a process."""
    with scratch() as folder, Product(folder / "home") as product:
        django.setup()
        import tierce.celery  # noqa: F401

        yield product


def add_sensors(slug: str, count: int) -> list[tuple["Sensor", str]]:
    """A public site, and its sensors with their tokens."""
    from django.contrib.gis.geos import Point

    from apps.sensors import tokens
    from apps.sensors.models import Placement, Sensor, Site

    site = Site.objects.create(slug=slug, name=slug, timezone="Europe/Paris", public=True, tiles_url="")
    secrets = [tokens.new_token(tokens.SENSOR_PREFIX) for _ in range(count)]
    sensors = Sensor.objects.bulk_create(
        Sensor(site=site, slug=f"{slug}-{number}", token_digest=tokens.digest(token))
        for number, token in enumerate(secrets)
    )
    places = np.random.default_rng(0).normal((-3.36, 47.75), 0.02, (count, 2))
    Placement.objects.bulk_create(
        Placement(sensor=sensor, position=Point(*place)) for sensor, place in zip(sensors, places, strict=True)
    )
    return list(zip(sensors, secrets, strict=True))


def query(sql: str) -> Any:
    """The first row, if there is one."""
    from django.db import connection

    with connection.cursor() as cursor:
        cursor.execute(sql)
        return cursor.fetchone() if cursor.description else None


def processes(product: Product) -> dict[str, list[psutil.Process]]:
    found = {"supervisor": [psutil.Process(product.process.pid)]}
    for record in sorted((product.home / "pids").iterdir()):
        with suppress(psutil.NoSuchProcess):
            child = product.child(record.name)
            found[record.name] = [child, *child.children(recursive=True)]
    pages, *sensors = found.pop("web")
    return found | {"web, for pages": [pages], "web, for sensors": sensors}


def cpu_s(group: list[psutil.Process]) -> float:
    """With that of their children which have ended."""
    total_s = 0.0
    for process in group:
        with suppress(psutil.NoSuchProcess):
            total_s += sum(process.cpu_times()[:4])
    return total_s


def memory_mb(group: list[psutil.Process]) -> float:
    """Proportional set size: a page that several share counts once in all."""
    total = 0
    for process in group:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 1e6


@contextmanager
def paused(product: Product, *names: str) -> Iterator[None]:
    children = [product.child(name) for name in names]
    for child in children:
        child.suspend()
    try:
        yield
    finally:
        for child in children:
            child.resume()
