"""The workers and the API, on the demo town's frames, with the thesis's methods beside them."""

import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import httpx
import numpy as np
import orjson
import psutil

from apps.demo.sounds import frames as town_frames
from apps.ingest import wire
from apps.ingest.sending import batches
from apps.sensors.stamps import iso
from ml.acoustics.frames import US, Frames
from ml.acoustics.grid import Window
from ml.evaluation.presence_baselines import ThesisNetwork
from ml.evaluation.report import Table
from ml.evaluation.synthesis import TIERCE, own_methods, pseudo_inverse
from ml.indicators.seconds import analyse
from ml.presence.context import AHEAD_S
from ml.presence.model import current_model
from tierce import home
from tierce.embedded.database import database

if TYPE_CHECKING:
    from apps.sensors.models import Sensor

START_S = 1_741_600_800
SENSORS = 40


def tables() -> Iterator[Table]:
    runs = [town_frames(sensor, START_S, START_S + 600) for sensor in range(SENSORS)]
    yield _presence(runs)
    yield _synthesis(runs)
    with database():
        yield _rounds(runs)
    with _server() as (client, server), database():
        yield _ingest(runs, client, server)
        yield _answers(client)


def _cpu_s(work: Callable[[], object]) -> float:
    """The least of three runs."""
    costs = []
    for _ in range(3):
        began = time.process_time()
        work()
        costs.append(time.process_time() - began)
    return min(costs)


def _presence(runs: list[Frames]) -> Table:
    model, thesis = current_model(), ThesisNetwork(recurrent=True).eval()  # its weights do not change its speed

    def speed(length_s: int) -> int:
        # As in a worker, the seconds before a batch are judged again, and all need their context.
        start_s = START_S + 600 - length_s
        windows = [
            Window([run.between((start_s - 25) * US, run.span_us[1])], start_s - AHEAD_S - 1, start_s + length_s)
            for run in runs
        ]
        return round(len(runs) * length_s / _cpu_s(lambda: analyse(windows, model)))

    rates = {"Tierce, live batches of 10 s": speed(10), "Tierce, a backlog": speed(600)}
    rates["Thesis CNN+GRU at a 1 s hop"] = round(120 / _cpu_s(lambda: thesis.detect(runs[0].levels_db[:960])))
    return Table(
        "Frames to levels and presence", {name: {"Sensor-seconds per CPU-second": rate} for name, rate in rates.items()}
    )


def _synthesis(runs: list[Frames]) -> Table:
    moments = [run[:80].delayed(-START_S * US) for run in runs[:20]]
    methods = {
        TIERCE: own_methods(current_model())[TIERCE],
        "Pseudo-inverse, 32 Griffin-Lim iterations": pseudo_inverse,
    }
    table = Table("Frames to 10 s of audio")
    for name, method in methods.items():
        table.rows[name] = {"CPU-seconds": _cpu_s(lambda method=method: list(map(method, moments))) / len(moments)}  # type: ignore[misc]
    return table


def _sensors(prefix: str) -> list[tuple["Sensor", str]]:
    from django.contrib.gis.geos import Point

    from apps.sensors.models import THE_BEGINNING, Sensor, Site

    site = Site.objects.create(slug=prefix, name=prefix, timezone="Europe/Paris", public=True)
    sensors = [Sensor.objects.create(site=site, slug=f"{prefix}-{number}") for number in range(SENSORS)]
    for sensor in sensors:
        sensor.place(THE_BEGINNING, position=Point(0, 0))
    return [(sensor, sensor.rotate_token()) for sensor in sensors]


def _rounds(runs: list[Frames]) -> Table:
    from apps.ingest.storing import store
    from apps.soundscape.analysis import analyse_pending

    table = Table("A worker's whole round: blocks read, analysed, and summaries committed")
    for name, length_s in (("Live batches of 10 s", 10), ("A backlog", 600)):
        sensors, cost_s = [sensor for sensor, _ in _sensors(f"rounds-{length_s}")], 0.0
        for arrivals in zip(*(batches(run, length_s) for run in runs), strict=True):
            for sensor, batch in zip(sensors, arrivals, strict=True):
                store(sensor, batch)
            began = time.process_time()
            while analyse_pending():
                pass
            cost_s += time.process_time() - began
        table.rows[name] = {"Sensor-seconds per CPU-second": round(SENSORS * 600 / cost_s)}
    return table


@contextmanager
def _server() -> Iterator[tuple[httpx.Client, psutil.Process]]:
    with subprocess.Popen(
        [sys.executable, "-m", "tierce", "up", "--port", "0"], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
    ) as up:
        try:
            assert up.stdout and any(b"Ctrl-C" in line for line in up.stdout), "tierce up did not start"
            with httpx.Client(base_url=home.address_file().read_text(), trust_env=False, timeout=60) as client:
                yield client, psutil.Process(up.pid)
        finally:
            up.terminate()


def _ingest(runs: list[Frames], client: httpx.Client, server: psutil.Process) -> Table:
    def as_json(batch: Frames) -> bytes:
        return orjson.dumps(
            {"start": iso(batch.span_us[0] / US), "period_s": 0.125, "levels_db": batch.levels_db.tolist()}
        )

    def used_s() -> float:
        return sum(sum(child.cpu_times()[:2]) for child in server.children(recursive=True))

    table = Table("Ingest over HTTP, with the commit and before analysis")
    worker = next(child for child in server.children() if "analysis" in child.cmdline())
    worker.suspend()
    for form, media_type, encode in (
        ("JSON", "application/json", as_json),
        ("binary", wire.BINARY_TYPE, wire.write_binary),
    ):
        for length_s in (10, 60):
            sensors, before_s = _sensors(f"{form.lower()}-{length_s}"), used_s()
            for (sensor, token), run in zip(sensors, runs, strict=True):
                headers = {"Authorization": f"Bearer {token}", "Content-Type": media_type}
                for batch in batches(run, length_s):
                    client.post(
                        f"/api/v1/sensors/{sensor}/frames", content=encode(batch), headers=headers
                    ).raise_for_status()
            table.rows[f"{length_s} s batches, {form}"] = {
                "Frames per CPU-second": round(sum(map(len, runs)) / (used_s() - before_s))
            }
    worker.resume()
    return table


def _answers(client: httpx.Client) -> Table:
    from apps.ingest.models import Pending

    while Pending.objects.exists():
        time.sleep(0.2)
    paths = {
        "A new 10 s scene": f"sensors/json-10-{{}}/scene?start={iso(START_S + 100)}",
        "The latest map": "sites/json-10/sensors.geojson",
    }
    paths |= {"A summary": "sensors/json-10-{}/summary", "An hour in minutes": "sensors/json-10-{}/series"}
    table = Table("Answers of the API, on loopback")
    for name, path in paths.items():
        answers = [client.get(f"/api/v1/{path.format(number)}").raise_for_status() for number in range(SENSORS)]
        times_ms = [answer.elapsed.total_seconds() * 1000 for answer in answers]
        table.rows[name] = {"Median, ms": round(np.median(times_ms)), "Slowest, ms": round(max(times_ms))}
    return table
