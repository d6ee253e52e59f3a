import logging
import threading
from contextlib import suppress

import redis
from celery import shared_task
from django.db import InterfaceError, OperationalError
from kombu.exceptions import OperationalError as BrokerError

from apps.jobs.models import Job
from apps.jobs.running import run_next
from apps.jobs.schedule import every

_BUSY = threading.Lock()  # one job at a time bounds a worker's memory, and leaves its other threads free


def wake_worker() -> None:
    """A lost call costs only time, since the worker also looks by itself."""
    with suppress(redis.RedisError, BrokerError):
        run_jobs.delay()


@shared_task
def run_jobs() -> None:
    if not _BUSY.acquire(blocking=False):
        return
    try:
        while run_next():
            pass
    except (OperationalError, InterfaceError) as error:
        logging.getLogger(__name__).warning("The database does not answer: %s", error)
    finally:
        _BUSY.release()


@every(3)
def look_for_jobs() -> None:
    if Job.objects.due().exists():
        wake_worker()


@every(60)
def clear_jobs() -> None:
    Job.objects.expired().delete()
