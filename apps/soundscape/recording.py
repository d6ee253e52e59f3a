"""Analysed seconds into minutes, rollups and latest states. The caller holds the sensors' locks."""

import time
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from apps.ingest.reading import AHEAD_S
from apps.sensors.models import Placement, Sensor
from apps.soundscape import codec, rolling, stored
from apps.soundscape.models import Latest, Rollup
from apps.soundscape.stored import SENSOR_SHIFT, Period, Seconds
from ml.indicators.calendar import QUARTER
from ml.indicators.clock import QUARTER_S
from ml.indicators.events import MAX_PAUSE_S, is_heard
from ml.indicators.seconds import SECOND

LATEST_S = 60
MIN_SILENCE_S, MAX_BATCH_S = 60, 3600
# Each sensor waits its own while before it rolls a quarter up, so that a whole town's do not fall due together.
MIN_WAIT_S, WAITS_S = 5, 420
STATE = ("start_s", "end_s", "newest_s", "stale_at_s", "rolled_s", "timezone", "periods")


def record(
    sensors: dict[int, Sensor], periods: Sequence[Period], results: Sequence[np.ndarray], retallied: Sequence[Period]
) -> list[Sensor]:
    """`periods` are in order, and `results` are their seconds. Returns the sensors whose latest state changed."""
    _add_seconds(periods, results)
    newest = {period[0]: seconds for period, seconds in zip(periods, results, strict=True) if len(seconds)}
    touched = [
        (key, int(seconds["time_s"][0]), int(seconds["time_s"][-1]) + 1)
        for (key, _, _), seconds in zip(periods, results, strict=True)
        if len(seconds)
    ]
    states = Latest.objects.only(*STATE).in_bulk({period[0] for period in (*touched, *retallied)})
    for key in newest.keys() - states.keys():
        states[key] = Latest(sensor_id=key, end_s=0, newest_s=0, stale_at_s=0, rolled_s=0)
    # Whether an event starts in a second depends on those before it.
    changed = [
        (key, start_s, end_s + MAX_PAUSE_S + 1) for key, start_s, end_s in (*touched, *retallied) if key in states
    ]
    changed_until = {key: end_s for key, _, end_s in stored.merged(changed)}
    moved = []
    for key, latest in states.items():
        before = [getattr(latest, name) for name in STATE]
        _follow_calendar(sensors[key], latest)
        unrolled = (key, latest.rolled_s, latest.newest_s)
        if key in newest:
            _advance(latest, newest[key])
        if latest.rolled_s > unrolled[1]:
            changed.append(unrolled)
        if changed_until[key] > latest.end_s - LATEST_S or before != [getattr(latest, name) for name in STATE]:
            moved.append(latest)
    rolling.roll(states, changed)
    write_latest(moved)
    return [sensors[latest.sensor_id] for latest in moved]


def write_minutes(seconds: Seconds) -> None:
    """Each minute that has any of these seconds gets all of them, and no others."""
    records, keys = seconds.records, seconds.clock >> SENSOR_SHIFT
    if not len(records):
        return
    minutes = records["time_s"] // 60 * 60
    firsts = np.flatnonzero(np.diff(keys, prepend=-1) | np.diff(minutes, prepend=-1))
    heard = np.logical_or.reduceat(is_heard(records), firsts)
    bits = heard @ (1 << np.arange(heard.shape[1]))
    blobs = codec.pack_seconds(np.split(records, firsts[1:]))
    rows = list(zip(keys[firsts].tolist(), minutes[firsts].tolist(), bits.tolist(), blobs, strict=True))
    stored.upsert("soundscape_minute", ("sensor_id", "start_s"), ("heard", "seconds"), rows)


def write_latest(states: list[Latest]) -> None:
    if not states:
        return
    placed_s = defaultdict(list)
    placements = Placement.objects.filter(sensor__in=[state.sensor_id for state in states])
    for key, since in placements.values_list("sensor", "since"):
        placed_s[key].append(int(since.timestamp()))
    for state in states:
        state.start_s = max([state.end_s - LATEST_S, *(s for s in placed_s[state.sensor_id] if s < state.end_s)])
    tallies = stored.tally_seconds([(state.sensor_id, state.start_s, state.end_s) for state in states])
    rows = [
        (state.sensor_id, *(getattr(state, name) for name in STATE), *blobs)
        for state, blobs in zip(states, codec.pack_tallies(tallies), strict=True)
    ]
    stored.upsert("soundscape_latest", ("sensor_id",), (*STATE, *stored.TALLY), rows)


def _add_seconds(periods: Sequence[Period], results: Sequence[np.ndarray]) -> None:
    """A stored second that has no new record stays, since its frames may have been thinned away."""
    filled = [(period[0], seconds) for period, seconds in zip(periods, results, strict=True) if len(seconds)]
    old = stored.read_minutes((key, int(s["time_s"][0]), int(s["time_s"][-1]) + 1) for key, s in filled)
    records = np.frombuffer(b"".join([*(seconds.tobytes() for _, seconds in filled), old.records.tobytes()]), SECOND)
    clocks = [*((key << SENSOR_SHIFT) + seconds["time_s"] for key, seconds in filled), old.clock]
    clock, firsts = np.unique(np.concatenate(clocks), return_index=True)
    write_minutes(Seconds(records.take(firsts), clock))


def _advance(latest: Latest, seconds: np.ndarray) -> None:
    end_s, now_s = int(seconds["time_s"][-1]) + 1, time.time()
    latest.newest_s = max(latest.newest_s, end_s)
    wait_s = MIN_WAIT_S + latest.sensor_id * 97 % WAITS_S
    latest.rolled_s = max(latest.rolled_s, (latest.newest_s - wait_s) // QUARTER_S * QUARTER_S)
    clock_put_right = latest.end_s > now_s + AHEAD_S >= end_s > now_s - MIN_SILENCE_S
    if end_s > latest.end_s or clock_put_right:
        # A sensor is silent once it has missed about two of its own batches.
        batch_s = max(min(int((seconds["time_s"] >= latest.end_s).sum()), MAX_BATCH_S), int(seconds["period_s"][-1]))
        latest.end_s, latest.stale_at_s = end_s, end_s + max(MIN_SILENCE_S, 2 * batch_s + 30)


def _follow_calendar(sensor: Sensor, latest: Latest) -> None:
    if (latest.timezone, latest.periods) != (sensor.site.timezone, sensor.site.periods):
        latest.timezone, latest.periods = sensor.site.timezone, sensor.site.periods
        if latest.rolled_s:
            Rollup.objects.filter(sensor=sensor).exclude(unit=QUARTER).delete()
            quarters = Rollup.objects.filter(sensor=sensor).values_list("start_s", flat=True)
            rolling.add_up({sensor.pk: latest}, [(sensor.pk, start_s, start_s + QUARTER_S) for start_s in quarters])
