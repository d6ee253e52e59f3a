"""Whole commands, from start to exit, on a short file and a long one."""

import subprocess
import sys
import time

import numpy as np
import polars as pl
import soundfile

from apps.demo.sounds import frames as town_frames
from benchmarks.serving import START_S
from ml.evaluation.report import Table


def table(folder: str) -> Table:
    hour = town_frames(4, START_S, START_S + 3600)
    for name, count in (("45s", 360), ("1h", len(hour)), ("1d", 24 * len(hour))):
        levels = pl.DataFrame(
            np.resize(hour.levels_db, (count, len(hour.bands_hz))), [f"{band:g}" for band in hour.bands_hz]
        )
        levels.insert_column(0, pl.Series("time_s", np.arange(count) / 8)).write_csv(f"{folder}/{name}.csv")
    soundfile.write(f"{folder}/10min.wav", np.random.default_rng(0).uniform(-0.5, 0.5, 48_000 * 600), 48_000)
    commands = {
        "--help": ["--help"],
        "analyze, 45 s": ["analyze", "45s.csv"],
        "analyze, a day at 125 ms": ["analyze", "1d.csv"],
        "analyze --levels-only, that day": ["analyze", "1d.csv", "--levels-only"],
        "import and analyse that day": ["import", "1d.csv", "--sensor", "json-10-0", "--start", "2025-01-01T00:00:00Z"],
        "synth, 45 s": ["synth", "45s.csv", "--out", "."],
        "synth, an hour": ["synth", "1h.csv", "--out", "."],
        "bands, 10 minutes at 48 kHz": ["bands", "10min.wav", "--full-scale-db", "100", "--out", "bands.csv"],
    }
    result = Table("Commands")
    for name, arguments in commands.items():
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "tierce", *arguments], cwd=folder, check=True, capture_output=True)
        result.rows[name] = {"Seconds": f"{time.perf_counter() - began:.1f}"}
    return result
