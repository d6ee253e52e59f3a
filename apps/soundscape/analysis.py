"""One round of a worker: claim pending seconds of many sensors, analyse them together, and commit it all at once."""

import logging
import time
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta

import numpy as np
from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Q

from apps.ingest.models import Pending
from apps.ingest.reading import Span, blocks_in, measured_frames
from apps.sensors.models import Sensor
from apps.soundscape.judges import models_of
from apps.soundscape.models import latest_changed
from apps.soundscape.recording import record
from apps.soundscape.stored import Period, merged
from ml.acoustics.frames import US
from ml.acoustics.grid import Window
from ml.indicators.seconds import MARGIN_S, analyse
from ml.presence.context import AHEAD_S, PAST_S

ROUND_ROWS, ROUND_S = 600, 8000  # a round stays short, so that live frames never wait long behind a backlog
LIVE_S, BACKLOG_SENSORS = 120, 40
RETALLY_COST = 0.25  # of a second that is only tallied again
SENSOR_LOCKS = 1  # the first key of the advisory locks that give each sensor to one worker at a time

logger = logging.getLogger(__name__)


def analyse_pending() -> int:
    """Returns how many pending rows it took."""
    with transaction.atomic():
        claimed = _claim()
        if not claimed:
            return 0
        sensors = Sensor.objects.select_related("site").in_bulk({row.sensor_id for row in claimed})
        changed = _attempt(sensors, claimed)
    if changed:
        latest_changed.send_robust(None, sensors=changed)
    return len(claimed)


def reanalyse(sensor: Sensor, start_s: int | None = None, end_s: int | None = None) -> int:
    """Queue a period for analysis again, behind newer frames. Returns how many seconds its blocks span."""
    start_us, end_us = (start_s or 0) * US, 2**62 if end_s is None else end_s * US
    blocks = blocks_in(Span(sensor.pk, start_us, end_us))
    spans_us: list[tuple[int, int]] = []
    for first, last in blocks.order_by("end_us").values_list("start_us", "end_us").iterator():
        if spans_us and spans_us[-1][0] <= first <= spans_us[-1][1] + US:
            first = spans_us.pop()[0]
        spans_us.append((max(first, start_us), min(last, end_us)))
    Pending.mark(sensor.pk, spans_us)
    return sum(last - first for first, last in spans_us) // US


def _claim() -> list[Pending]:
    """Live frames first. Then the newest of the backlog, sensor by sensor, since long stretches cost less."""
    due = Pending.objects.filter(Q(retry_at=None) | Q(retry_at__lte=datetime.now(UTC)))
    due, live_s = due.select_for_update(skip_locked=True), time.time() - LIVE_S
    candidates = list(due.order_by("-end_s")[:ROUND_ROWS])
    behind = list(dict.fromkeys(row.sensor_id for row in candidates if row.end_s <= live_s))[:BACKLOG_SENSORS]
    candidates = [row for row in candidates if row.end_s > live_s]
    if behind:
        candidates += due.filter(sensor__in=behind, end_s__lte=live_s).order_by("sensor_id", "-end_s")[:ROUND_ROWS]
    rows, length_s = [], 0.0
    for row in candidates:
        if length_s < ROUND_S:
            rows.append(row)
            length_s += (row.end_s - row.start_s) * (RETALLY_COST if row.retally else 1)
    with connection.cursor() as cursor:
        cursor.execute(
            "SELECT key FROM unnest(%s::int[]) key WHERE pg_try_advisory_xact_lock(%s, key)",
            [list({row.sensor_id for row in rows}), SENSOR_LOCKS],
        )
        ours = {key for (key,) in cursor.fetchall()}
    return [row for row in rows if row.sensor_id in ours]


def _attempt(sensors: dict[int, Sensor], rows: list[Pending]) -> list[Sensor]:
    """If the rows fail together, halve them until the one at fault is alone, and put that one off."""
    try:
        with transaction.atomic():
            periods = _affected(rows)
            frames = measured_frames([Span.of_seconds(*period, MARGIN_S) for period in periods])
            windows = [Window(runs, start_s, end_s) for runs, (_, start_s, end_s) in zip(frames, periods, strict=True)]
            retallied = [(row.sensor_id, row.start_s, row.end_s) for row in rows if row.retally]
            changed = record(
                sensors, periods, _judge(windows, [sensors[period[0]].site_id for period in periods]), retallied
            )
            Pending.objects.filter(pk__in=[row.pk for row in rows]).delete()
            return changed
    except (OperationalError, InterfaceError):
        raise
    except Exception:
        if len(rows) > 1:
            return _attempt(sensors, rows[: len(rows) // 2]) + _attempt(sensors, rows[len(rows) // 2 :])
        (row,) = rows
        logger.exception(
            "Seconds %s of %s cannot be analysed, and will be tried again.", row, sensors[row.sensor_id].slug
        )
        row.failures = min(row.failures + 1, 12)
        row.retry_at = datetime.now(UTC) + timedelta(seconds=2**row.failures)
        row.save()
        return []


def _judge(windows: list[Window], sites: list[int]) -> list[np.ndarray]:
    """Each window by its site's model."""
    models = models_of(sites)
    results: dict[int, np.ndarray] = {}
    for model in set(models.values()):
        own = [index for index, site in enumerate(sites) if models[site] is model]
        results.update(zip(own, analyse([windows[index] for index in own], model), strict=True))
    return [results[index] for index in range(len(windows))]


def _affected(rows: Iterable[Pending]) -> list[Period]:
    """New frames change the seconds that look ahead to them and back at them."""
    return merged((row.sensor_id, row.start_s - AHEAD_S - 1, row.end_s + PAST_S + 1) for row in rows if not row.retally)
