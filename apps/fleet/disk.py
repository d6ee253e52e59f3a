"""How much room the database has, and when that runs out."""

import shutil
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from django.conf import settings
from django.db import connection

from apps.fleet.models import Usage
from ml.health.growth import DAY_S, Growth, growth

KEPT_DAYS = 14
HORIZON_DAYS = 3650  # beyond which it does not fill, as far as a fortnight can tell


@dataclass(frozen=True)
class Outlook:
    database_bytes: int
    free_bytes: int | None
    total_bytes: int | None
    declared: bool  # the room is what the operator said, not what was measured
    daily_bytes: Growth | None
    span_s: int

    @property
    def used_bytes(self) -> int:
        return (self.total_bytes or 0) - (self.free_bytes or 0)

    @property
    def days(self) -> float | None:
        """Until it is full, at its usual growth."""
        return self._days(self.daily_bytes.usual) if self.daily_bytes else None

    @property
    def soonest_days(self) -> float | None:
        """The same with the jumps, such as imports, where they change the picture."""
        days = self._days(self.daily_bytes.mean) if self.daily_bytes else None
        return days if days is not None and (self.days is None or days < self.days / 2) else None

    def _days(self, daily_bytes: float) -> float | None:
        if self.free_bytes is None or self.free_bytes >= daily_bytes * HORIZON_DAYS:
            return None
        return self.free_bytes / daily_bytes


def sample(now_s: int) -> None:
    with connection.cursor() as cursor:
        # A folder of that name on this machine is the database's only if we reach it through a Unix socket.
        cursor.execute(
            """SELECT pg_database_size(current_database()),
                   (SELECT setting FROM pg_settings WHERE name = 'data_directory' AND inet_server_addr() IS NULL)"""
        )
        database_bytes, folder = cursor.fetchone()
    usage = Usage(hour=now_s // 3600, time_s=now_s, database_bytes=database_bytes)
    if folder:
        with suppress(OSError):  # a socket shared between containers
            disk = shutil.disk_usage(folder)
            usage.free_bytes, usage.total_bytes = disk.free, disk.used + disk.free
    usage.save()
    Usage.objects.filter(time_s__lt=now_s - KEPT_DAYS * DAY_S).delete()


def outlook() -> Outlook | None:
    return foresee(list(Usage.objects.all()), int(settings.DATABASE_CAPACITY_GB * 1e9))


def foresee(samples: list[Usage], capacity_bytes: int) -> Outlook | None:
    if not samples:
        return None
    last = samples[-1]
    rate = growth(*np.array([(each.time_s, each.database_bytes) for each in samples]).T)
    span_s = last.time_s - samples[0].time_s
    if capacity_bytes:
        free_bytes = max(capacity_bytes - last.database_bytes, 0)
        return Outlook(last.database_bytes, free_bytes, capacity_bytes, True, rate, span_s)
    # Logs, backups and other programs fill the same disk.
    measured = [(each.time_s, -each.free_bytes) for each in samples if each.free_bytes is not None]
    if rate and last.free_bytes is not None and (taken := growth(*np.array(measured).T)):
        rate = Growth(*map(max, rate, taken))
    return Outlook(last.database_bytes, last.free_bytes, last.total_bytes, False, rate, span_s)
