"""`tierce mqtt run`: a subscriber for each broker that is switched on, following the changes made to them."""

import time
from typing import NoReturn

from django.db import connection

from apps.gateways.inbox import OUTAGES
from apps.gateways.models import Broker
from apps.gateways.subscriber import Subscriber

POLL_S = 2
PATIENCE_S = 3
LOCK = 0x6D71_7474


def serve() -> NoReturn:
    running: dict[int, Subscriber] = {}
    try:
        while True:
            try:
                _follow(running, _ours())
            except OUTAGES:
                connection.close()  # the subscribers go on, and hold what comes
            time.sleep(POLL_S)
    finally:
        _stop(list(running.values()))


def is_needed() -> bool | None:
    """None if the database cannot say."""
    try:
        return Broker.objects.filter(enabled=True).exists()
    except OUTAGES:
        connection.close()
        return None


def _ours() -> dict[int, Broker]:
    """Two processes with one client ID would throw each other off the broker, so a second one stands by."""
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_try_advisory_lock(%s)", [LOCK])
        return Broker.objects.filter(enabled=True).in_bulk() if cursor.fetchone()[0] else {}


def _follow(running: dict[int, Subscriber], brokers: dict[int, Broker]) -> None:
    stale = [
        key
        for key, subscriber in running.items()
        if key not in brokers or brokers[key].settings != subscriber.broker.settings or not subscriber.is_alive()
    ]
    _stop([running.pop(key) for key in stale])
    for key in brokers.keys() - running.keys():
        running[key] = Subscriber(brokers[key])
        running[key].start()


def _stop(subscribers: list[Subscriber]) -> None:
    for subscriber in subscribers:
        subscriber.stopping.set()
    deadline = time.monotonic() + PATIENCE_S
    for subscriber in subscribers:
        subscriber.join(max(deadline - time.monotonic(), 0))
