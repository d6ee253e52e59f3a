"""One round of a worker: claim pending seconds of many sensors, analyse them together, and commit it all at once."""

import logging
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from itertools import groupby

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models import Q

from apps.ingest.models import Pending
from apps.ingest.reading import Span, blocks_in, measured_frames
from apps.sensors.models import Sensor
from apps.soundscape.history import Period
from apps.soundscape.models import latest_changed
from apps.soundscape.recording import record
from ml.acoustics.frames import US
from ml.acoustics.grid import Window
from ml.indicators.seconds import MARGIN_S, analyse
from ml.presence.context import AHEAD_S, PAST_S
from ml.presence.model import current_model

ROUND_ROWS, ROUND_S = 200, 6000  # a round stays short, so that live frames never wait long behind a backlog
SENSOR_LOCKS = 1  # the first key of the advisory locks that give each sensor to one worker at a time

logger = logging.getLogger(__name__)


def analyse_pending() -> bool:
    """Returns whether there was anything to do."""
    with transaction.atomic():
        claimed = _claim()
        if not claimed:
            return False
        sensors = Sensor.objects.select_related("site").in_bulk({row.sensor_id for row in claimed})
        changed = _attempt(sensors, claimed)
    if changed:
        latest_changed.send_robust(None, sensors=changed)
    return True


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
    """The newest work first, which puts live frames ahead of any backlog."""
    due = Pending.objects.filter(Q(retry_at=None) | Q(retry_at__lte=datetime.now(UTC))).order_by("-end_s")
    rows, length_s = [], 0
    for row in due.select_for_update(skip_locked=True)[:ROUND_ROWS]:
        if length_s < ROUND_S:
            rows.append(row)
            length_s += row.end_s - row.start_s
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
            changed = record(sensors, periods, analyse(windows, current_model()))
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


def _affected(rows: Iterable[Pending]) -> list[Period]:
    """New frames change the seconds that look ahead to them and back at them."""
    periods: list[Period] = []
    for key, own in groupby(sorted(rows, key=lambda row: (row.sensor_id, row.start_s)), lambda row: row.sensor_id):
        spans: list[list[int]] = []
        for row in own:
            start_s, end_s = row.start_s - AHEAD_S - 1, row.end_s + PAST_S + 1
            if spans and start_s // 60 <= (spans[-1][1] - 1) // 60:
                spans[-1][1] = max(spans[-1][1], end_s)
            else:
                spans.append([start_s, end_s])
        periods += [(key, start_s, end_s) for start_s, end_s in spans]
    return periods
