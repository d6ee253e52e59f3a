"""Taking back what was computed from frames that are gone."""

from collections.abc import Iterable, Sequence

import numpy as np
from django.db import connection, transaction
from django.dispatch import Signal

from apps.sensors.models import Sensor
from apps.soundscape import codec, recording, rolling, stored
from apps.soundscape.analysis import SENSOR_LOCKS, reanalyse
from apps.soundscape.models import Latest, Minute, Rollup, latest_changed
from ml.indicators.clock import QUARTER_S
from ml.indicators.events import MAX_PAUSE_S
from ml.indicators.seconds import MARGIN_S

forgotten = Signal()  # sent with `sensor` and `spans_s`, inside the transaction


def hold(sensors: Iterable[Sensor]) -> None:
    """Keep workers and batches off these sensors until the transaction ends."""
    keys = sorted(sensor.pk for sensor in sensors)
    with connection.cursor() as cursor:
        cursor.execute("SELECT pg_advisory_xact_lock(%s, key) FROM unnest(%s::int[]) key", [SENSOR_LOCKS, keys])
        cursor.execute("SELECT 1 FROM sensors_sensor WHERE id = ANY(%s) ORDER BY id FOR NO KEY UPDATE", [keys])


@transaction.atomic
def forget(sensor: Sensor, spans_s: Sequence[tuple[int, int]]) -> None:
    """Drop these seconds from every figure. Frames that remain in and around them are analysed again.

    Call `hold` before deleting the blocks, so that locks are always taken in one order.
    """
    hold([sensor])
    forgotten.send(None, sensor=sensor, spans_s=spans_s)
    spans = stored.merged((sensor.pk, start_s, end_s) for start_s, end_s in spans_s)
    edges = stored.read_minutes((key, edge, edge + 1) for key, start_s, end_s in spans for edge in (start_s, end_s - 1))
    kept = np.ones(len(edges.clock), bool)
    for first, end in zip(*edges.ranges(spans), strict=True):
        kept[first:end] = False
    for _, start_s, end_s in stored.merged(spans, 60):
        Minute.objects.filter(sensor=sensor, start_s__gte=start_s, start_s__lt=end_s).delete()
    recording.write_minutes(stored.Seconds(edges.records[kept], edges.clock[kept]))
    for _, start_s, end_s in stored.merged((key, start - MARGIN_S, end + MARGIN_S) for key, start, end in spans):
        reanalyse(sensor, start_s, end_s)
    last = codec.unpack_seconds(sensor.minutes.order_by("-start_s").values_list("seconds", flat=True)[:1])
    if not len(last):
        Rollup.objects.filter(sensor=sensor).delete()
        Latest.objects.filter(sensor=sensor).delete()
    elif latest := Latest.objects.filter(sensor=sensor).first():
        rolling.roll({sensor.pk: latest}, [(key, start_s, end_s + MAX_PAUSE_S + 1) for key, start_s, end_s in spans])
        latest.newest_s = int(last["time_s"][-1]) + 1
        # The units that are not over are found again from the seconds that are not rolled up, so there must be some.
        latest.rolled_s = min(latest.rolled_s, (latest.newest_s - 1) // QUARTER_S * QUARTER_S)
        if latest.end_s > latest.newest_s:
            latest.end_s, latest.stale_at_s = latest.newest_s, latest.newest_s + recording.MIN_SILENCE_S
        recording.write_latest([latest])
    transaction.on_commit(lambda: latest_changed.send_robust(None, sensors=[sensor]))
