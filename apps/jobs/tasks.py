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

# By queue. One job at a time bounds a worker's memory, and leaves its other threads free.
_BUSY: dict[str, threading.Lock] = {}


def wake_worker(queue: str) -> None:
    """A lost call costs only time, since the worker also looks by itself."""
    with suppress(redis.RedisError, BrokerError):
        run_jobs.apply_async([queue], queue=queue, expires=60)


@shared_task
def run_jobs(queue: str) -> None:
    busy = _BUSY.setdefault(queue, threading.Lock())
    if not busy.acquire(blocking=False):
        return
    try:
        while run_next(queue):
            pass
    except (OperationalError, InterfaceError) as error:
        logging.getLogger(__name__).warning("The database does not answer: %s", error)
    finally:
        busy.release()


@every(3)
def look_for_jobs() -> None:
    for queue in Job.objects.due().values_list("queue", flat=True).distinct():
        wake_worker(queue)


@every(60)
def clear_jobs() -> None:
    Job.objects.expired().delete()
