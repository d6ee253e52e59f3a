"""Work that recurs. Every worker of the `scheduled` queue looks for what is due, so there is no scheduler to lose."""

import zlib
from collections.abc import Callable
from contextlib import suppress
from typing import TypeVar

from celery import shared_task
from django.db import Error, connection

from apps.sensors.limits import shared_redis

SCHEDULE_LOCKS = 2  # the first key of the advisory locks that let a function run once at a time
Work = TypeVar("Work", bound=Callable[[], object])
_SCHEDULE: dict[str, tuple[float, Callable[[], object]]] = {}


def every(period_s: float) -> Callable[[Work], Work]:
    """Run a function of an app's `tasks.py` about this often. It may run early after Redis restarts."""

    def register(work: Work) -> Work:
        _SCHEDULE[f"{work.__module__}.{work.__name__}"] = period_s, work
        return work

    return register


def queue_due() -> None:
    for name, (period_s, _) in _SCHEDULE.items():
        if shared_redis().set(f"tierce:scheduled:{name}", 1, nx=True, px=int(period_s * 1000)):
            run_scheduled.apply_async([name], queue="scheduled", expires=max(period_s, 60))


@shared_task
def run_scheduled(name: str) -> None:
    key = [SCHEDULE_LOCKS, zlib.crc32(name.encode()) >> 1]
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(%s, %s)", key)
        if not cursor.fetchone()[0]:
            return
    try:
        _SCHEDULE[name][1]()
    finally:
        with suppress(Error), connection.cursor() as cursor:  # a lost connection has lost its lock
            cursor.execute("SELECT pg_advisory_unlock(%s, %s)", key)
