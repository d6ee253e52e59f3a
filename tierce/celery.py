"""The Celery application: `tierce worker QUEUE...` runs it."""

import logging
import os
import threading
import time
from contextlib import suppress
from typing import Any

from celery import Celery, signals

from tierce import home

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "tierce.settings")
os.environ.setdefault("CELERY_SKIP_CHECKS", "1")

HEARTBEAT = "tierce:worker:"
PULSE_S = 2
QUEUES = ("analysis", "listening", "jobs", "scheduled", "learning")

app = Celery("tierce")
app.config_from_object("django.conf:settings", namespace="CELERY")
app.autodiscover_tasks()
app.set_default()


@signals.setup_logging.connect
def _keep_our_logging(**_: Any) -> None:
    """With a receiver here, Celery adds no handler that would bypass `tierce.logs`."""


@signals.worker_ready.connect
def _start_pulse(**_: Any) -> None:
    threading.Thread(target=_pulse, args=(set(app.amqp.queues.consume_from),), daemon=True).start()


@signals.task_prerun.connect
def _begin(task: Any, **_: Any) -> None:
    from django.db import close_old_connections

    close_old_connections()  # if it is broken
    task.request.began = time.monotonic()


@signals.task_postrun.connect
def _count(task: Any, args: Any, state: str | None, **_: Any) -> None:
    from tierce.counting import counts

    name = args[0] if task.name.endswith(".run_scheduled") else task.name
    counts.add("task", name, str(state).lower(), time.monotonic() - task.request.began)


def _pulse(queues: set[str]) -> None:
    """Tell /healthz that this worker lives, and look for work whose wake-up call was lost."""
    from apps.jobs.schedule import queue_due
    from apps.sensors.limits import shared_redis
    from apps.soundscape.tasks import wake_analysis

    if "listening" in queues:
        app.send_task("apps.listening.tasks.warm_up")
    while True:
        try:
            for queue in queues:
                shared_redis().set(HEARTBEAT + queue, 1, ex=4 * PULSE_S)
            if "analysis" in queues:
                wake_analysis()
            if "scheduled" in queues:
                queue_due()
            with suppress(OSError):
                home.pulse_file().touch(0o600)
        except Exception as error:  # the pulse must outlive any outage
            logging.getLogger(__name__).warning("Redis does not answer: %s", error)
        time.sleep(PULSE_S)
