import time
import zlib
from datetime import UTC, datetime

import pytest
from django.db import connection
from django.test import override_settings

from apps.alerts import checking, outbox, tasks
from apps.alerts.models import Message, Rule
from apps.jobs.schedule import SCHEDULE_LOCKS
from apps.sensors.models import Site
from tests.alerts.receivers import Hook, Mailbox


@pytest.fixture
def by_hand(product):
    """Holds the background worker off alerts, so that the test runs each round, at a time of its own."""
    rounds = (tasks.check_rules, tasks.deliver_messages, tasks.survey_sensors, tasks.compare_microphones)
    with connection.cursor() as cursor:
        for work in rounds:
            key = zlib.crc32(f"{work.__module__}.{work.__name__}".encode()) >> 1
            cursor.execute("SELECT pg_advisory_lock(%s, %s)", [SCHEDULE_LOCKS, key])
        yield
        Rule.objects.all().delete()
        cursor.execute("SELECT pg_advisory_unlock_all()")


@pytest.fixture
def mailbox():
    box = Mailbox()
    with override_settings(EMAIL_CONFIGURED=True, EMAIL_HOST="127.0.0.1", EMAIL_PORT=box.port):
        yield box
    box.controller.stop()


@pytest.fixture
def hook():
    server = Hook()
    with override_settings(WEBHOOK_NETWORKS=["127.0.0.1"]):
        yield server
    server.close()


@pytest.fixture
def start_s():
    """A whole minute, an hour ago: the frames that follow it are recent."""
    return int(time.time()) // 60 * 60 - 3600


@pytest.fixture
def make_rule(by_hand, start_s):
    def make(site, **fields):
        usual = {"name": "Loud", "limit_db": 65, "minutes": 3, "calm_minutes": 3, "emails": "officer@town.test"}
        return Rule.objects.create(site=site, **{"since": datetime.fromtimestamp(start_s, UTC), **usual, **fields})

    return make


@pytest.fixture
def run_round():
    def run(site, now_s):
        checking.check(Site.objects.filter(pk=site.pk), now_s)
        outbox.deliver(Message.objects.filter(rule__site=site), lambda: now_s)

    return run


@pytest.fixture(autouse=True)
def no_logged_errors(caplog):
    """A round logs a site's fault and goes on."""
    yield
    assert not [record.exc_text for record in caplog.get_records("call") if record.exc_info]
