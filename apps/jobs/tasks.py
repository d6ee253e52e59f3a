import logging
import subprocess
import sys
import threading
from contextlib import suppress

import redis
from celery import shared_task
from kombu.exceptions import OperationalError as BrokerError

from apps.jobs.models import Job
from apps.jobs.schedule import every

_RUNNERS: dict[str, subprocess.Popen[bytes]] = {}  # by queue; each does one job at a time, which bounds the memory
_STARTING = threading.Lock()


def wake_worker(queue: str) -> None:
    """A lost call costs only time, since the worker also looks by itself."""
    with suppress(redis.RedisError, BrokerError):
        run_jobs.apply_async([queue], queue=queue, expires=60)


@shared_task
def run_jobs(queue: str) -> None:
    with _STARTING:
        if queue not in _RUNNERS:
            command = [sys.executable, "-P", "-m", "apps.jobs.runner", queue]
            _RUNNERS[queue] = subprocess.Popen(command, stdin=subprocess.PIPE, bufsize=0)
            threading.Thread(target=_await_end, args=[queue], daemon=True).start()
        calls = _RUNNERS[queue].stdin
        assert calls
        with suppress(BrokenPipeError):  # it has just ended, and the next look starts another
            calls.write(b".")


def _await_end(queue: str) -> None:
    if status := _RUNNERS[queue].wait():
        logging.getLogger(__name__).warning("The process for the queue `%s` ended with status %s.", queue, status)
    with _STARTING:
        _RUNNERS.pop(queue).communicate()


@every(3)
def look_for_jobs() -> None:
    for queue in Job.objects.due().values_list("queue", flat=True).distinct():
        wake_worker(queue)


@every(60)
def clear_jobs() -> None:
    Job.objects.expired().delete()
