"""The run that finds a sensor's recurring sounds, and what is told of each. It reads whole seconds only."""

from typing import Any

import numpy as np
from django.db import transaction
from django.utils.translation import gettext as _

from apps.discovery.material import read_seconds, stamps
from apps.discovery.models import Catalogue, Source
from apps.jobs.running import Work
from apps.sensors.models import Sensor
from apps.soundscape import stored
from ml.acoustics.bands import STANDARD_HZ, to_db, to_energy
from ml.discovery.components import MIN_BANDS, factorise
from ml.discovery.portraits import portrait
from ml.errors import InputError
from ml.indicators.clock import weekday_and_hour, zone_offsets

WEEK_S, HOUR_S = 7 * 86_400, 3600
MIN_MINUTES = 10


def run(work: Work) -> dict[str, int]:
    sensor, end_s = Sensor.objects.get(pk=work.job.arguments["sensor"]), work.job.arguments["end_s"]
    left_out = [span[1:] for span in stored.exclusions([sensor.pk])]
    times_s, energy = _read(work, sensor, end_s, left_out)
    components = factorise(energy, lambda done: work.progress(0.3 + 0.2 * done, _("Finding its sounds…")))
    levels_db = []
    for first in range(0, len(energy), HOUR_S):
        work.progress(0.5 + 0.5 * first / len(energy), _("Finding when each is heard…"))
        levels_db.append(components.heard_db(energy[first : first + HOUR_S]).astype(np.float32))
    week = weekday_and_hour(times_s, zone_offsets(sensor.site.zone))
    portraits = [portrait(times_s, *week, own_db) for own_db in np.vstack(levels_db).T]
    sounds = [found | {"component": number} for number, found in enumerate(portraits) if found]
    with transaction.atomic():
        Catalogue.objects.filter(sensor=sensor).delete()  # a new key, so that an open page cannot name the wrong sound
        Catalogue.objects.create(
            sensor=sensor,
            start_s=times_s[0],
            end_s=times_s[-1] + 1,
            covered_s=len(times_s),
            factors=components.to_json(),
            sounds=sorted(sounds, key=lambda sound: -sound["presence"]),
            left_out=left_out,
        )
    return {"sounds": len(sounds)}


def _read(work: Work, sensor: Sensor, end_s: int, left_out: list[tuple[int, int]]) -> tuple[np.ndarray, np.ndarray]:
    """The week's seconds that count, and that have the bands which most of them have."""
    start_s = end_s - WEEK_S
    energy = np.full((WEEK_S, len(STANDARD_HZ)), np.nan, np.float32)
    hours_s = sorted(stamps(sensor.pk, start_s, end_s, HOUR_S))
    for number, hour_s in enumerate(hours_s):
        work.progress(0.3 * number / len(hours_s), _("Reading the frames…"))
        first_s, last_s = max(hour_s, start_s), min(hour_s + HOUR_S, end_s)
        energy[first_s - start_s : last_s - start_s] = read_seconds(sensor.pk, first_s, last_s)
    for first_s, last_s in left_out:
        energy[max(first_s - start_s, 0) : max(last_s - start_s, 0)] = np.nan
    counts = np.isfinite(energy).sum(axis=0)
    bands = counts > counts.max() * 0.9
    energy[:, ~bands] = np.nan
    rows = np.flatnonzero(np.isfinite(energy[:, bands]).all(axis=1))
    if len(rows) < 60 * MIN_MINUTES or bands.sum() < MIN_BANDS:
        needed = _("This takes %(minutes)s minutes of frames of 1 s or less, in %(bands)s or more third octaves.")
        raise InputError(needed % {"minutes": MIN_MINUTES, "bands": MIN_BANDS})
    return start_s + rows, energy[rows]


def current(sensor: Sensor) -> Catalogue | None:
    catalogue = Catalogue.objects.filter(sensor=sensor).first()
    return None if catalogue is None or catalogue.is_outdated else catalogue


def names(catalogue: Catalogue) -> dict[int, Source]:
    """The components that are sources which were named at this sensor, in this run or an earlier one."""
    components, sources = catalogue.components, Source.objects.filter(found_at=catalogue.sensor_id)
    found = {components.like(source.components, source.component): source for source in sources}
    return {number: source for number, source in found.items() if number is not None}


def labels(catalogue: Catalogue) -> dict[int, str]:
    """Of every component."""
    found = dict.fromkeys(range(len(catalogue.factors["spectra"])), _("Background"))
    for rank, sound in enumerate(catalogue.sounds, 1):
        found[sound["component"]] = _("Sound %(number)s") % {"number": rank}
    return found | {number: source.name for number, source in names(catalogue).items()}


def explain(catalogue: Catalogue, time_s: int) -> list[dict[str, Any]]:
    """A second's parts, the loudest first. It has none if it is a gap, or excluded."""
    (second,) = read_seconds(catalogue.sensor_id, time_s, time_s + 1)
    if any(a <= time_s < b for _, a, b in stored.exclusions([catalogue.sensor_id])):
        return []
    named = labels(catalogue)
    parts: dict[str, float] = {}
    for number, level_db in catalogue.components.pursue(second).items():
        parts[named[number]] = parts.get(named[number], 0) + float(to_energy(level_db))
    return [
        {"label": label, "laeq_db": to_db(energy).round(1), "share": round(energy / sum(parts.values()), 3)}
        for label, energy in sorted(parts.items(), key=lambda part: -part[1])
    ]
