"""A long log, analysed beside noisemonitor and imported: `python -m benchmarks.files [DAYS]`."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from ml.acoustics.bands import A_GAINS, STANDARD_HZ, to_db, to_energy
from ml.evaluation.report import Cell, Table

TIERCE = (sys.executable, "-m", "tierce")
FIGURES = {"LAeq": "laeq_db", "LA10": "la10_db", "LA50": "la50_db", "LA90": "la90_db", "Lden": "lden_db"}
PEER_LIMIT_S = 20
# It is given the file's LAeq column, so it has no bands to read or weight. Tuned, pandas parses the dates for it.
PEER = """
import json, sys
import noisemonitor as nm
tuned = {"parse_dates": ["time"], "use_chunks": False} if sys.argv[2:] else {}
log = nm.load(sys.argv[1], datetimeindex="time", valueindexes="LAeq", **tuned)
levels, lden = nm.summary.leq(log, 0, 24).iloc[0], nm.summary.lden(log).iloc[0, 0]
print(json.dumps(dict(zip(["laeq_db", "la10_db", "la50_db", "la90_db", "lden_db"], [*levels, lden]))))
"""


# A process starts with its parent's peak memory on its record, so a small one stands between.
LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(status)
"""


class Run(NamedTuple):
    seconds: float
    peak_mb: int
    output: str
    cpu_s: float
    stopped: bool

    @property
    def figures(self) -> dict[str, float]:
        summary = json.loads(self.output)
        return {label: summary[name] for label, name in FIGURES.items()}

    @property
    def cells(self) -> dict[str, Cell]:
        if self.stopped:
            return {"Seconds": f"stopped at {self.seconds:.0f}"}
        figures = self.figures if self.output.startswith("{") else {}
        levels = {label: f"{level_db:.2f}" for label, level_db in figures.items() if level_db is not None}
        return {"Seconds": f"{self.seconds:.1f}", "CPU s": f"{self.cpu_s:.1f}", "Peak MB": self.peak_mb, **levels}


def write_log(path: Path, days: float, *, bands: bool = True) -> Path:
    """A street at 1 s from the first of January, with a daily swing, passing cars and a meter's own LAeq."""
    random, count = np.random.default_rng(0), round(days * 86_400)
    with path.open("wb") as file:
        for first in range(0, count, 21_600):
            second = np.arange(first, min(first + 21_600, count))
            passing = np.convolve(random.random(len(second)) < 0.02, 12 * np.hanning(15), "same")
            swing = passing.clip(0, 20) - 7 * np.cos((second / 86_400 - 0.12) * 2 * np.pi)
            levels = swing[:, None] + np.linspace(58, 24, len(STANDARD_HZ))
            levels = (levels + random.normal(0, 2, levels.shape)).round(1)
            rows = pl.DataFrame({"time": np.datetime64("2025-01-01", "ms") + second * 1000})
            rows = rows.with_columns(LAeq=to_db(to_energy(levels) @ A_GAINS).round(1))
            if bands:
                rows = rows.hstack(pl.DataFrame(levels, [f"{band:g}" for band in STANDARD_HZ]))
            rows.write_csv(file, include_header=not first, datetime_format="%F %T")
    return path


def run(*command: object, limit_s: float | None = None, environment: dict[str, str] | None = None) -> Run:
    """From start to exit. The memory is that of its largest process."""
    began = time.perf_counter()
    process = subprocess.Popen(
        [sys.executable, "-S", "-c", LAUNCHER, *map(str, command)],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | (environment or {}),
        process_group=0 if limit_s else None,
    )
    assert process.stdout
    watchdog = threading.Timer(limit_s or 0, os.killpg, [process.pid, signal.SIGKILL])
    if limit_s:
        watchdog.start()
    output = process.stdout.read()
    stopped = bool(limit_s and time.perf_counter() - began >= limit_s)
    watchdog.cancel()
    _, status, usage = os.wait4(process.pid, 0)
    if status and not stopped:
        raise SystemExit(f"This failed: {command}")
    output, _, peak_kb = ("0" if stopped else output).rstrip().rpartition("\n")
    peak_mb, cpu_s = round(int(peak_kb) * 1024 / 1e6), usage.ru_utime + usage.ru_stime
    return Run(time.perf_counter() - began, peak_mb, output, cpu_s, stopped)


def analyze(path: Path) -> Run:
    return run(*TIERCE, "analyze", path, "--levels-only", "--json")


def noisemonitor(path: Path, *, tuned: bool = False) -> Run:
    return run(sys.executable, "-c", PEER, path, *["tuned"] * tuned, limit_s=None if tuned else PEER_LIMIT_S)


def imports(path: Path, home: Path) -> dict[str, Run]:
    """Each time includes starting and stopping the database."""
    environment = {"TIERCE_HOME": str(home), "DATABASE_URL": "", "REDIS_URL": ""}  # never a real installation
    run(*TIERCE, "site", "add", "town", "--timezone", "Europe/Paris", environment=environment)
    run(*TIERCE, "sensor", "add", "quay", "--site", "town", "--lat", 47.7, "--lon", -3.4, environment=environment)
    command = (*TIERCE, "import", path, "--sensor", "quay", "--no-wait")
    return {name: run(*command, environment=environment) for name in ("`import`", "`import`, the same again")}


def table(days: float, folder: Path) -> Table:
    full, broadband = write_log(folder / "bands.csv", days), write_log(folder / "laeq.csv", days, bands=False)
    runs = {
        "`analyze --levels-only`, from 29 bands": analyze(full),
        "noisemonitor as documented, from that file's LAeq column": noisemonitor(full),
        "noisemonitor, with pandas parsing the dates": noisemonitor(full, tuned=True),
        "`analyze --levels-only`, a file of LAeq alone": analyze(broadband),
        "noisemonitor, that file, with pandas parsing the dates": noisemonitor(broadband, tuned=True),
        **imports(full, folder / "home"),
    }
    title = f"{days:g} days at 1 s, {full.stat().st_size / 1e6:.0f} MB of CSV"
    return Table(title, {name: done.cells for name, done in runs.items()})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory(prefix="tierce-benchmark-") as scratch:
        Path(scratch).chmod(0o755)  # for PostgreSQL, where it runs as another user
        print(table(float(sys.argv[1]) if sys.argv[1:] else 30, Path(scratch)).markdown())
