import logging
import time
from contextlib import suppress
from typing import Any

import redis
from celery import shared_task
from django.db import InterfaceError, OperationalError
from kombu.exceptions import OperationalError as BrokerError

from apps.sensors.limits import shared_redis
from apps.soundscape.analysis import analyse_pending

QUEUED = "tierce:analysis-queued"
PACE_S = 0.2  # the least that a round takes, so that a busy worker's rounds gather many sensors


def wake_analysis(**_: Any) -> None:
    """Queue one round, unless one is waiting. A lost call costs only time, since workers also look by themselves."""
    with suppress(redis.RedisError, BrokerError):
        if shared_redis().set(QUEUED, 1, nx=True, ex=5):
            analyse.delay()


@shared_task
def analyse() -> None:
    began = time.monotonic()
    shared_redis().delete(QUEUED)
    try:
        if analyse_pending():
            wake_analysis()
            time.sleep(max(began + PACE_S - time.monotonic(), 0))
    except (OperationalError, InterfaceError) as error:
        logging.getLogger(__name__).warning("The database does not answer: %s", error)
