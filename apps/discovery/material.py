"""What discovery reads: frames on a grid, stamps that tell when they have changed, and a sensor's neighbours."""

from collections.abc import Sequence

import numpy as np
from django.contrib.gis.db.models.functions import Distance
from django.db import connection
from django.db.models import QuerySet

from apps.ingest.reading import MAX_BLOCK_US, Span, measured_frames
from apps.sensors.models import Placement, Sensor
from ml.acoustics.frames import US
from ml.acoustics.grid import on_grid
from ml.discovery.components import MIN_BANDS
from ml.discovery.fingerprints import BANDS_HZ, RATE

NEIGHBOURS, NEIGHBOUR_M = 4, 1000


def read_seconds(sensor_id: int, start_s: int, end_s: int) -> np.ndarray:
    """(seconds, 29) of energy. A second that has too few third octaves, or is part of a longer frame, is all NaN."""
    (runs,) = measured_frames([Span.of_seconds(sensor_id, start_s, end_s)])
    runs = [run[run.duration_us <= 1.1 * US] for run in runs if run.width == "third"]
    energy = on_grid(list(filter(len, runs)), start_s * US, end_s - start_s, US)
    energy[np.isfinite(energy).sum(axis=1) < MIN_BANDS] = np.nan
    return energy


def read_fine(sensor_id: int, firsts: Sequence[int], count: int) -> np.ndarray:
    """(firsts, count, bands) of energy in steps of 125 ms, which are numbered from 1970."""
    step_us = US // RATE
    spans = [Span(sensor_id, (first - 2) * step_us, (first + count + 2) * step_us) for first in firsts]
    found = []
    for first, runs in zip(firsts, measured_frames(spans), strict=True):
        runs = [run[run.duration_us <= 2 * step_us] for run in runs if run.width == "third"]
        found.append(on_grid(list(filter(len, runs)), first * step_us, count, step_us, BANDS_HZ))
    return np.stack(found)


def stamps(sensor_id: int, start_s: int, end_s: int, step_s: int, *, fine: bool = False) -> dict[int, int]:
    """By the start of each step that has frames, a number that changes with its blocks and their calibration.

    Comparing these finds late, imported and thinned frames, with no work added to storing them.
    """
    first, end, step_us = start_s // step_s, -(-end_s // step_s), step_s * US
    with connection.cursor() as cursor:
        cursor.execute(
            f"""SELECT step * %(step_s)s, abs(hashtext(sum(id) || coalesce((
                    SELECT string_agg(extract(epoch FROM since) || ':' || calibration_db, ' ' ORDER BY since)
                    FROM sensors_placement WHERE sensor_id = %(sensor)s
                    AND since < to_timestamp((step + 1) * %(step_s)s)), ''))::int8) + 1
                FROM ingest_block, generate_series(start_us / {step_us:d}, (end_us - 1) / {step_us:d}) step
                WHERE sensor_id = %(sensor)s AND end_us > %(from)s AND end_us < %(to)s + {MAX_BLOCK_US}
                AND step >= {first:d} AND step < {end:d} AND NOT (coarse AND %(fine)s) GROUP BY step""",
            {"sensor": sensor_id, "step_s": step_s, "from": first * step_us, "to": end * step_us, "fine": fine},
        )
        return dict(cursor.fetchall())


def neighbours(sensor: Sensor, among: QuerySet[Sensor]) -> list[Sensor]:
    """The nearest of its site that have data, by where they last stood."""
    others = among.filter(site=sensor.site_id, latest__isnull=False).exclude(pk=sensor.pk)
    last = Placement.objects.filter(sensor__in=others).order_by("sensor_id", "-since").distinct("sensor_id")
    near = (
        Placement.objects.filter(pk__in=last.values("pk"))
        .annotate(away=Distance("position", sensor.placement.position))
        .filter(away__lte=NEIGHBOUR_M)  # type: ignore[misc]
    )
    return [placement.sensor for placement in near.select_related("sensor").order_by("away", "pk")[:NEIGHBOURS]]
