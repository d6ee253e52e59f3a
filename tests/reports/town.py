"""Sensors whose history is stored as an import stores it, and analysed by the real workers."""

from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import numpy as np
from django.contrib.gis.geos import Point

from apps.ingest.models import Pending
from apps.ingest.storing import store
from apps.sensors.models import THE_BEGINNING, Sensor
from apps.soundscape.models import Exclusion
from ml.acoustics.bands import STANDARD_HZ, to_db, to_energy
from ml.acoustics.frames import US, Frames
from tests.product import eventually
from tests.sensors import street

PARIS = ZoneInfo("Europe/Paris")


def paris_s(*parts):
    return int(datetime(*parts, tzinfo=PARIS).timestamp())


def moment(time_s):
    return datetime.fromtimestamp(time_s, UTC)


def add_sensor(site, slug, name="", east_m=0, north_m=0, **fields):
    sensor = Sensor.objects.create(site=site, slug=f"{site.slug}-{slug}", name=name, **fields)
    sensor.place(THE_BEGINNING, position=Point(-3.36 + east_m / 74_800, 47.75 + north_m / 111_200), height_m=4)
    return sensor


def exclude(sensor, start_s, end_s, reason="A road drill"):
    Exclusion.objects.create(sensor=sensor, start=moment(start_s), end=moment(end_s), reason=reason)


def settle(site):
    eventually(lambda: not Pending.objects.filter(sensor__site=site).exists(), 300)


def store_levels(sensor, start_s, levels_db, period_s=1):
    """In the 1 kHz band alone, where the A-weighting is 0. `start_s` is that of the first frame, or of each."""
    levels_db = np.asarray(levels_db, float)[:, None]
    store(sensor, Frames.of(np.asarray(start_s) * US, round(period_s * US), [1000], "Z", levels_db))


def store_minutes(sensor, starts_s, spectra_db, gains_db):
    """The same minute of 1 s frames at each start, louder by its gain."""
    levels_db = (spectra_db + np.asarray(gains_db)[:, None, None]).reshape(-1, len(STANDARD_HZ))
    store(sensor, Frames.of((starts_s[:, None] + np.arange(60)).ravel() * US, US, STANDARD_HZ, "Z", levels_db))


def minute_of(demo_sensor):
    """(60, 29)."""
    return to_db(to_energy(street(60, demo_sensor)).reshape(60, 8, -1).mean(axis=1))
