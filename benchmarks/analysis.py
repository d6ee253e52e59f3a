"""Analysis, reanalysis and synthesis on the demo town's frames, with the thesis's methods beside them."""

import time
from collections.abc import Callable

import click
import numpy as np

from apps.demo.sounds import frames as town_frames
from apps.ingest.sending import batches
from apps.sensors.stamps import iso
from benchmarks.product import add_sensors, cpu_s, paused, processes, query, running
from ml.acoustics.frames import US, Frames
from ml.acoustics.grid import Window
from ml.evaluation.presence_baselines import ThesisNetwork
from ml.evaluation.report import Table
from ml.evaluation.synthesis import TIERCE, own_methods, pseudo_inverse
from ml.indicators.seconds import analyse
from ml.presence.context import AHEAD_S
from ml.presence.model import current_model
from tests.product import Product, eventually

START_S = 1_741_600_800


@click.command(context_settings={"show_default": True})
@click.option("--sensors", default=40)
@click.option("--hours", default=24, help="Of one sensor's frames, to analyse again.")
def main(sensors: int, hours: int) -> None:
    runs = [town_frames(sensor % 40, START_S, START_S + 600) for sensor in range(sensors)]
    print(_presence(runs).markdown(), _synthesis(runs).markdown(), sep="\n", flush=True)
    with running() as product:
        with paused(product, "analysis", "background"):
            print(_rounds(runs).markdown())
        print(_scenes(product, sensors).markdown(), _reanalysis(product, hours).markdown(), sep="\n")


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


def _rounds(runs: list[Frames]) -> Table:
    from apps.ingest.storing import store
    from apps.soundscape.analysis import analyse_pending

    table = Table("A worker's whole round: blocks read, analysed, and summaries committed")
    for name, length_s in (("Live batches of 10 s", 10), ("A backlog", 600)):
        sensors, cost_s = [sensor for sensor, _ in add_sensors(f"rounds-{length_s}", len(runs))], 0.0
        for arrivals in zip(*(batches(run, length_s) for run in runs), strict=True):
            for sensor, batch in zip(sensors, arrivals, strict=True):
                store(sensor, batch)
            began = time.process_time()
            while analyse_pending():
                pass
            cost_s += time.process_time() - began
        table.rows[name] = {"Sensor-seconds per CPU-second": round(len(runs) * 600 / cost_s)}
    return table


def _scenes(product: Product, sensors: int) -> Table:
    paths = (f"/api/v1/sensors/rounds-600-{number}/scene?start={iso(START_S + 100)}" for number in range(sensors))
    times_ms = [1000 * product.http.get(path).raise_for_status().elapsed.total_seconds() for path in paths]
    figures = {"Median, ms": round(np.median(times_ms)), "Slowest, ms": round(max(times_ms))}
    return Table("A scene over HTTP", {"10 s that are not cached": {**figures}})


def _reanalysis(product: Product, hours: int) -> Table:
    from apps.ingest.storing import store
    from apps.soundscape.analysis import reanalyse

    def settle() -> None:
        eventually(lambda: not query("SELECT 1 FROM ingest_pending LIMIT 1"), 3600)

    def used_s() -> float:
        return sum(map(cpu_s, processes(product).values()))

    ((sensor, _),), hour = add_sensors("again", 1), town_frames(4, START_S, START_S + 3600)
    for number in range(hours):
        store(sensor, hour.delayed(number * 3600 * US))
    settle()
    began, before_s = time.perf_counter(), used_s()
    length_s = reanalyse(sensor)
    settle()
    took_s, cost_s = time.perf_counter() - began, used_s() - before_s
    figures = {"Seconds": f"{took_s:.1f}", "Sensor-seconds per CPU-second": str(round(length_s / cost_s))}
    return Table("Reanalysis by the worker, with PostgreSQL", {f"{hours} hours of one sensor": {**figures}})


if __name__ == "__main__":
    main()
