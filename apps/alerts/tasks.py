import time

from apps.alerts import checking, microphones, outbox, troubles
from apps.alerts.models import Message, Patrol
from apps.jobs.schedule import every
from apps.sensors.models import Sensor, Site


@every(10)
def check_rules() -> None:
    checking.check(Site.objects.all(), int(time.time()))


@every(3)
def deliver_messages() -> None:
    outbox.deliver(Message.objects.all())


@every(20)
def survey_sensors() -> None:
    troubles.survey(Sensor.objects.all(), int(time.time()))
    Patrol.note(int(time.time()))


@every(600)
def compare_microphones() -> None:
    for site in Site.objects.all():
        microphones.compare_if_due(site, int(time.time()))
