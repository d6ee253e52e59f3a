"""The town's sensors. They send as real ones do, and fill in their history between live batches."""

import os
import signal
import sys
import time
from collections.abc import Iterator

import httpx
import numpy as np

from apps.demo import sounds
from apps.demo.site import HISTORY_S, KEPT_S, demo_sensors, thin
from apps.ingest.models import Pending
from apps.ingest.sending import send
from apps.sensors.models import Sensor
from ml.acoustics.frames import US

BATCH_S = 5
STRETCH_S = 20  # of each hour of the past week
MAX_WAITING = 200  # history pauses while the workers have this many batches to catch up on


def run_town(url: str) -> None:
    os.nice(5)
    sensors = demo_sensors()
    tokens = [sensor.rotate_token() for sensor in sensors]
    with httpx.Client(base_url=url, trust_env=False, timeout=30) as client:
        for index, start_s, end_s in _schedule(sensors):
            answer = send(client, sensors[index].slug, tokens[index], sounds.frames(index, start_s, end_s))
            if answer.status_code == 401 and not demo_sensors():
                break
    signal.pause()  # the town was removed; to exit would only get this process started again


def _schedule(sensors: list[Sensor]) -> Iterator[tuple[int, int, int]]:
    """Which sensor sends which seconds next."""
    began_s = int(time.time()) // BATCH_S * BATCH_S
    sent_s, history = [began_s] * len(sensors), _history(sensors, began_s)
    delays_s, thinned_s = np.linspace(0, BATCH_S, len(sensors), endpoint=False), 0
    while sensors:
        if (now_s := int(time.time())) > thinned_s + 600:
            thinned_s = now_s
            for sensor in sensors:
                thin(sensor, now_s)
        if now_s > max(sent_s) + 120:  # the machine slept
            yield from _schedule(sensors)
        for index, delay_s in enumerate(delays_s):
            while time.time() >= sent_s[index] + BATCH_S + delay_s:
                yield index, sent_s[index], sent_s[index] + BATCH_S
                sent_s[index] += BATCH_S
        if past := next(history, None):
            yield past
        else:
            time.sleep(0.1)


def _history(sensors: list[Sensor], now_s: int) -> Iterator[tuple[int, int, int] | None]:
    """What is missing, newest first: the last minute, the last hour, and a stretch of each hour of the week."""
    first_s = (now_s - 3600) // 3600 * 3600 if now_s % 3600 < KEPT_S else (now_s - 3600) // 60 * 60
    bounds = {
        *range(first_s // 600 * 600, now_s, 600),
        *range(first_s // 3600 * 3600 + KEPT_S, now_s, 3600),
        now_s - 60,
        now_s,
    }
    bounds_s = sorted({first_s, *(bound for bound in bounds if bound > first_s)}, reverse=True)
    spans = list(zip(bounds_s[1:], bounds_s, strict=False))
    spans += [
        (hour_s, hour_s + STRETCH_S) for hour_s in range((first_s - 1) // 3600 * 3600, now_s - HISTORY_S - 3600, -3600)
    ]
    stored = [
        np.array(sensor.blocks.values_list("start_us", "end_us"), np.int64).reshape(-1, 2) // US for sensor in sensors
    ]
    sent = 0
    for start_s, end_s in spans:
        for index, blocks in enumerate(stored):
            if np.diff(blocks.clip(start_s, end_s)).sum() < end_s - start_s:
                sent += 1
                yield index, start_s, end_s
        while Pending.objects.filter(sensor__in=sensors).count() > MAX_WAITING:
            yield None
    if sent > len(sensors) * 24:
        print("The demo town's week of history is filled in.", file=sys.stderr)
