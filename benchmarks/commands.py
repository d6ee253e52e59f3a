"""Every command's start-up, and whole commands from start to exit on a short file and a long one."""

import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import click
import numpy as np
import polars as pl
import soundfile
from tqdm import tqdm

from apps.demo.sounds import frames as town_frames
from benchmarks.product import scratch
from ml.evaluation.report import Table
from tests.product import Product
from tierce import cli

START_S = 1_741_600_800


@click.command(context_settings={"show_default": True})
@click.option("--scale", default=1.0, help="Of the long files.")
def main(scale: float) -> None:
    with scratch() as folder:
        helps = {" ".join(["tierce", *names]): [*names, "--help"] for names in _names(cli.main)}
        print(_timed("Start-up, to the end of --help", folder, helps).markdown(), flush=True)
        starts = Table("tierce up, until it is healthy")
        for name in ("The first time, with the servers already downloaded", "Again"):
            began = time.perf_counter()
            with Product(folder / "home"):
                starts.rows[name] = {"Seconds": f"{time.perf_counter() - began:.1f}"}
        print(starts.markdown(), flush=True)
        commands = _whole_commands(folder, scale)
        with Product(folder / "home"):
            print(_timed("Whole commands, beside a running server", folder, commands).markdown())


def _names(command: click.Command) -> Iterator[list[str]]:
    yield []
    for name, inner in getattr(command, "commands", {}).items():
        if not inner.hidden and inner.context_settings.get("help_option_names") != []:
            yield from ([name, *names] for names in _names(inner))


def _whole_commands(folder: Path, scale: float) -> dict[str, list[str]]:
    hour = town_frames(4, START_S, START_S + 3600)
    for name, count in (("45s", 360), ("1h", int(scale * len(hour))), ("1d", int(scale * 24 * len(hour)))):
        levels = pl.DataFrame(
            np.resize(hour.levels_db, (count, len(hour.bands_hz))), [f"{band:g}" for band in hour.bands_hz]
        )
        levels.insert_column(0, pl.Series("time_s", np.arange(count) / 8)).write_csv(f"{folder}/{name}.csv")
    soundfile.write(
        f"{folder}/10min.wav", np.random.default_rng(0).uniform(-0.5, 0.5, int(scale * 48_000 * 600)), 48_000
    )
    return {
        "site add": ["site", "add", "town", "--timezone", "UTC"],
        "sensor add": ["sensor", "add", "one", "--site", "town", "--lat", "0", "--lon", "0"],
        "admin": ["admin", "someone"],
        "key": ["key", "someone"],
        "analyze, 45 s": ["analyze", "45s.csv"],
        "analyze, a day at 125 ms": ["analyze", "1d.csv"],
        "analyze --levels-only, that day": ["analyze", "1d.csv", "--levels-only"],
        "import and analyse that day": ["import", "1d.csv", "--sensor", "one", "--start", "2025-01-01T00:00:00Z"],
        "compact, with nothing to do": ["compact"],
        "synth, 45 s": ["synth", "45s.csv", "--out", "."],
        "synth, an hour": ["synth", "1h.csv", "--out", "."],
        "bands, 10 minutes at 48 kHz": ["bands", "10min.wav", "--full-scale-db", "100", "--out", "bands.csv"],
    }


def _timed(title: str, folder: Path, commands: dict[str, list[str]]) -> Table:
    result = Table(title)
    for name, arguments in tqdm(commands.items(), leave=False, disable=None):
        began = time.perf_counter()
        subprocess.run([sys.executable, "-m", "tierce", *arguments], cwd=folder, check=True, capture_output=True)
        result.rows[name] = {"Seconds": f"{time.perf_counter() - began:.2f}"}
    return result


if __name__ == "__main__":
    main()
