"""Finding the sensors that are silent, wrongly timed, stuck or gappy, for alerts and the fleet page alike."""

import time
from collections.abc import Collection, Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
from django.db import connection, transaction
from django.db.models import Q, QuerySet

from apps.alerts.models import Health, Trouble
from apps.alerts.muting import excluded_spans
from apps.ingest.reading import AHEAD_S, Span, blocks_in
from apps.sensors.models import Sensor
from apps.soundscape import history
from ml.health import faults

MIN_SILENCE_S = 120
MAX_LAG_S, STEADY_S = 120, 600  # frames that arrive so old, for so long, come from a slow clock
REFUSAL_S = 900  # for which refused frames say more than silence does
EXAMINE_S, HOUR_S = 600, 3600
ROUND_SENSORS, READ_SENSORS = 600, 100
MIN_GAPS, GAPPY, MENDED = 3, 0.10, 0.05

Kind = Trouble.Kind


class _Vitals(NamedTuple):
    key: int
    heard_s: float | None
    newest_s: float | None  # the end of its newest frames, by its own clock
    patience_s: int  # about two of its own batches
    waiting: bool  # some of its last hour is not analysed yet
    refused_s: int | None
    refused_offset_s: float
    lag_s: float | None
    lag_since_s: int | None
    paused_s: int
    examined_s: int


def note_refusal(sensor_id: int, offset_s: float, **_: Any) -> None:
    """Frames that are refused leave no other trace. A sensor that keeps trying writes once in ten seconds."""
    now_s = int(time.time())
    Health.objects.bulk_create([Health(sensor_id=sensor_id)], ignore_conflicts=True)
    due = Health.objects.filter(Q(refused_s=None) | Q(refused_s__lte=now_s - 10), sensor=sensor_id)
    due.update(refused_s=now_s, refused_offset_s=offset_s)


def survey(sensors: QuerySet[Sensor], now_s: int) -> None:
    active = sensors.filter(state=Sensor.State.ACTIVE).order_by()
    new = active.filter(health=None).values_list("pk", flat=True)
    Health.objects.bulk_create([Health(sensor_id=key) for key in new], 2000, ignore_conflicts=True)
    Trouble.objects.filter(sensor__in=sensors.exclude(state=Sensor.State.ACTIVE)).delete()
    Health.objects.filter(sensor__in=sensors.filter(state=Sensor.State.PAUSED)).update(paused_s=now_s)
    vitals = _vitals(list(active.values_list("pk", flat=True)), now_s)
    lags = {each.key: lag for each in vitals if (lag := _lag(each)) != (each.lag_s, each.lag_since_s)}
    vitals = [
        each._replace(lag_s=lags[each.key][0], lag_since_s=lags[each.key][1]) if each.key in lags else each
        for each in vitals
    ]
    found = [trouble for each in vitals if (trouble := _timing(each, now_s))]
    with transaction.atomic():
        remember(
            [Health(sensor_id=key, lag_s=lag_s, lag_since_s=since_s) for key, (lag_s, since_s) in lags.items()],
            "lag_s",
            "lag_since_s",
        )
        replace([each.key for each in vitals], (Kind.SILENT, Kind.CLOCK), found)
        # How a sensor fared before it fell silent is no longer the news.
        silent = {trouble.sensor_id for trouble in found if trouble.kind == Kind.SILENT}
        replace(silent, (Kind.STUCK, Kind.GAPPY), [])
    due = [each for each in vitals if _is_due(each, now_s) and each.key not in silent]
    due = sorted(due, key=lambda each: each.examined_s)[:ROUND_SENSORS]
    for first in range(0, len(due), READ_SENSORS):
        _examine(due[first : first + READ_SENSORS], now_s)


def replace(keys: Collection[int], kinds: Iterable[str], found: Sequence[Trouble]) -> None:
    """Make `found` these sensors' troubles of these kinds. One that was known keeps its start."""
    known = {(each.sensor_id, each.kind): each for each in Trouble.objects.filter(sensor__in=keys, kind__in=kinds)}
    changed = [
        each
        for each in found
        if (old := known.pop((each.sensor_id, each.kind), None)) is None or old.facts != each.facts
    ]
    Trouble.objects.filter(pk__in=[each.pk for each in known.values()]).delete()
    Trouble.objects.bulk_create(
        changed, 2000, update_conflicts=True, update_fields=["facts"], unique_fields=["sensor", "kind"]
    )


def remember(rows: Sequence[Health], *fields: str) -> None:
    Health.objects.bulk_create(rows, 2000, update_conflicts=True, update_fields=fields, unique_fields=["sensor"])


def _vitals(keys: list[int], now_s: int) -> list[_Vitals]:
    with connection.cursor() as cursor:
        cursor.execute(
            """SELECT sensor.id, extract(epoch FROM last_heard)::float8,
                   (SELECT max(end_us) FROM ingest_block WHERE sensor_id = sensor.id)::float8 / 1e6,
                   coalesce(latest.stale_at_s - latest.end_s, 0),
                   sensor.id IN (SELECT sensor_id FROM ingest_pending
                                 WHERE end_s > %s AND start_s < %s AND NOT retally),
                   refused_s, refused_offset_s, lag_s, lag_since_s, paused_s, examined_s
               FROM sensors_sensor sensor
               JOIN alerts_health health ON health.sensor_id = sensor.id
               LEFT JOIN soundscape_latest latest ON latest.sensor_id = sensor.id
               WHERE sensor.id = ANY(%s)""",
            [now_s - HOUR_S, now_s - 60, keys],
        )
        return list(map(_Vitals._make, cursor.fetchall()))


def _lag(each: _Vitals) -> tuple[float | None, int | None]:
    """How old a sensor's newest frames were when it was last heard, if that is odd, and since when it has been so."""
    if each.heard_s is None or each.newest_s is None or (lag_s := each.heard_s - each.newest_s) <= MAX_LAG_S:
        return None, None
    # A sensor that sends a backlog gains on the present. A slow clock does not.
    if each.lag_s is None or lag_s < each.lag_s - MAX_LAG_S / 2:
        return lag_s, int(each.heard_s)
    return lag_s if lag_s > each.lag_s + MAX_LAG_S / 2 else each.lag_s, each.lag_since_s


def _timing(each: _Vitals, now_s: int) -> Trouble | None:
    def trouble(kind: str, since_s: float, **facts: Any) -> Trouble:
        return Trouble(sensor_id=each.key, kind=kind, since_s=int(since_s), facts=facts)

    patience_s = max(MIN_SILENCE_S, each.patience_s)
    sign_s = max(each.heard_s or 0, each.refused_s or 0)
    if not sign_s:  # it never sent live: it is not set up yet, or its data comes from files
        return None
    if each.refused_s == sign_s and now_s - sign_s <= max(REFUSAL_S, patience_s):
        return trouble(Kind.CLOCK, sign_s, offset_s=round(each.refused_offset_s), refused=True)
    if now_s - sign_s > patience_s:
        since_s = max(sign_s, each.paused_s)  # one that was paused could not be heard
        return trouble(Kind.SILENT, since_s, heard_s=int(sign_s)) if now_s - since_s > patience_s else None
    if each.newest_s and each.newest_s > sign_s + AHEAD_S:
        return trouble(Kind.CLOCK, sign_s, offset_s=round(each.newest_s - sign_s), refused=False)
    if each.lag_s and each.lag_since_s and sign_s - each.lag_since_s >= STEADY_S:
        return trouble(Kind.CLOCK, each.lag_since_s, offset_s=-round(each.lag_s), refused=False)
    return None


def _is_due(each: _Vitals, now_s: int) -> bool:
    live = each.heard_s is not None and each.newest_s is not None and each.newest_s > now_s - 2 * HOUR_S
    return live and not each.waiting and now_s - each.examined_s >= EXAMINE_S


def _examine(vitals: Sequence[_Vitals], now_s: int) -> None:
    keys = [each.key for each in vitals]
    gappy = set(Trouble.objects.filter(sensor__in=keys, kind=Kind.GAPPY).values_list("sensor", flat=True))
    periods = [(each.key, int(each.newest_s or 0) - HOUR_S, int(each.newest_s or 0)) for each in vitals]
    excluded, found = excluded_spans(keys, now_s - 4 * HOUR_S), []
    for (key, start_s, end_s), seconds in zip(periods, history.read_seconds(periods), strict=True):
        if any(first < end_s and last > start_s for first, last in excluded[key]):
            continue
        if facts := _stuck(key, seconds, end_s):
            found.append(Trouble(sensor_id=key, kind=Kind.STUCK, since_s=now_s - faults.STUCK_S, facts=facts))
        gaps = faults.gaps(seconds)
        if gaps and gaps.number >= MIN_GAPS and gaps.missing >= (MENDED if key in gappy else GAPPY):
            facts = {"gaps": gaps.number, "missing": round(gaps.missing, 2)}
            found.append(Trouble(sensor_id=key, kind=Kind.GAPPY, since_s=now_s, facts=facts))
    with transaction.atomic():
        replace(keys, (Kind.STUCK, Kind.GAPPY), found)
        Health.objects.filter(sensor__in=keys).update(examined_s=now_s)


def _stuck(key: int, seconds: np.ndarray, end_s: int) -> dict[str, Any] | None:
    # Frames of nothing but placeholders are stored, and give no second.
    if not len(seconds) or seconds["time_s"][-1] < end_s - faults.STUCK_S:
        earlier = blocks_in(Span.of_seconds(key, end_s - faults.STUCK_S, end_s - faults.STUCK_S // 2))
        return {"empty": True} if earlier.exists() else None
    if loop_s := faults.loop_s(seconds):
        return {"loop_s": loop_s, "level_db": round(int(seconds["la"][-1]) / 100, 1)}
    return None
