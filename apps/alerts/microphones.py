"""The daily comparison of each microphone's spectrum with its own past and its neighbours'."""

import numpy as np
from django.db import transaction

from apps.alerts.models import Health, Trouble
from apps.alerts.troubles import remember, replace
from apps.sensors.models import Sensor, Site
from apps.soundscape import history, spectra
from ml.health import drift
from ml.indicators.clock import day_around, steps

MIN_COVERAGE = 0.5  # of a day: less may be only its night
MENDED = 0.6  # of the strength that finds a drift
SETTLE_S = 3600  # after midnight, for the day's last frames
READ_SENSORS = 50


def compare_if_due(site: Site, now_s: int) -> None:
    end_s = day_around(site.zone, now_s - SETTLE_S)[0]
    active = site.sensors.filter(state=Sensor.State.ACTIVE, latest__isnull=False)
    if active.filter(health__compared_s__lt=end_s).exists():
        compare(site, list(active.select_related("health").prefetch_related("placements")), end_s)


def compare(site: Site, sensors: list[Sensor], end_s: int) -> None:
    days = steps(site.zone, day_around(site.zone, end_s - drift.DAYS * 86_400 + 43_200)[0], end_s, "day")
    days_db = np.concatenate(
        [_days_db(site, sensors[first : first + READ_SENSORS], days) for first in range(0, len(sensors), READ_SENSORS)]
    )
    known = {each.sensor_id: each for each in Trouble.objects.filter(sensor__site=site, kind=Trouble.Kind.DRIFT)}
    # A new placement is a new microphone, or a new place: what was found before it no longer holds.
    known = {s.pk: known[s.pk] for s in sensors if s.pk in known and known[s.pk].facts["from_s"] == _from_s(s)}
    nothing = [None] * len(drift.OCTAVES_HZ)
    kept_db = np.array([known[s.pk].facts["past_db"] if s.pk in known else nothing for s in sensors], float)
    result = drift.find_drift(days_db, np.array([sensor.placement.position.coords for sensor in sensors]), kept_db)
    found, verdicts = [], result.verdicts()
    for index, (sensor, verdict) in enumerate(zip(sensors, verdicts, strict=True)):
        if verdict > (MENDED if sensor.pk in known else 1):
            facts = {
                "change_db": _listed(result.change_db[index]),
                "past_db": _listed(result.past_db[index]),
                "from_s": _from_s(sensor),
            }
            since_s = end_s - drift.RECENT_DAYS * 86_400
            found.append(Trouble(sensor=sensor, kind=Trouble.Kind.DRIFT, since_s=since_s, facts=facts))
        elif np.isnan(verdict) and sensor.pk in known:  # no news is not a recovery
            found.append(known[sensor.pk])
    with transaction.atomic():
        replace([sensor.pk for sensor in sensors], [Trouble.Kind.DRIFT], found)
        rows = [
            Health(sensor_id=sensor.pk, compared_s=end_s, comparable=not np.isnan(verdict))
            for sensor, verdict in zip(sensors, verdicts, strict=True)
        ]
        remember(rows, "compared_s", "comparable")


def accept(sensor: Sensor, now_s: int) -> None:
    """Staff found the microphone sound, and the place changed: its past starts again."""
    with transaction.atomic():
        remember([Health(sensor_id=sensor.pk, normal_since_s=now_s)], "normal_since_s", "comparable")
        replace([sensor.pk], [Trouble.Kind.DRIFT], [])


def _from_s(sensor: Sensor) -> int:
    return max(sensor.placement.since_s, sensor.health.normal_since_s if hasattr(sensor, "health") else 0)


def _days_db(site: Site, sensors: list[Sensor], days: list[tuple[int, int]]) -> np.ndarray:
    periods = [(sensor.pk, *day) for sensor in sensors for day in days]
    starts_s = np.array([start_s for start_s, _ in days])
    counted = (starts_s >= np.array([_from_s(sensor) for sensor in sensors])[:, None]).ravel()
    counted &= history.columns(site, periods)["coverage"] >= MIN_COVERAGE
    days_db = np.full((len(periods), len(drift.OCTAVES_HZ)), np.nan)
    if counted.any():
        days_db[counted] = drift.in_octaves(spectra.mean_spectra(site, [periods[i] for i in np.flatnonzero(counted)]))
    return days_db.reshape(len(sensors), len(days), -1)


def _listed(values_db: np.ndarray) -> list[float | None]:
    return [None if np.isnan(value) else round(value, 2) for value in values_db.tolist()]
