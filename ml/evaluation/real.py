"""Real scenes with people's judgements, in the folder layout of docs/model.md."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import Frames, period_us
from ml.errors import InputError
from ml.sources import MAIN_SOURCES


@dataclass(frozen=True)
class RatedScenes:
    name: str
    frames: list[Frames]
    ratings: pl.DataFrame  # a row for each scene
    presence: np.ndarray  # (scenes, 3), from 0 to 1


def read_table(path: Path) -> pl.DataFrame:
    if not path.is_file():
        raise InputError(f"{path} is missing. docs/model.md gives the layout of the folder of real scenes.")
    return pl.read_csv(path, infer_schema_length=None, schema_overrides={"scene": pl.String})


def lorient(folder: Path) -> RatedScenes:
    return _rated("Lorient", folder / "lorient1k", "time_of_presence.csv", "frames", 1)


def lorient_blocks(folder: Path, scenes: RatedScenes) -> list[np.ndarray]:
    """For each scene, (blocks, 5): the start and end of each block in seconds, then who was heard in it."""
    blocks = read_table(folder / "lorient1k" / "presence.csv")
    return [
        blocks.filter(scene=name).select("start_s", "end_s", *MAIN_SOURCES).to_numpy()
        for name in scenes.ratings["scene"]
    ]


def listening_test(folder: Path) -> RatedScenes:
    return _rated("Listening test", folder / "listening_test", "ratings.csv", "frames", 10)


def grafic(folder: Path) -> RatedScenes:
    return _rated("GRAFIC", folder / "grafic", "pilot_ratings.csv", "frames_1s", 10)


def _rated(name: str, folder: Path, ratings_file: str, frames_folder: str, scale: int) -> RatedScenes:
    ratings = read_table(folder / ratings_file)
    tables = [read_table(folder / frames_folder / f"{scene}.csv").to_numpy() for scene in ratings.to_series()]
    frames = [Frames.of(0, period_us(table[1, 0] - table[0, 0]), STANDARD_HZ, "Z", table[:, 1:]) for table in tables]
    return RatedScenes(name, frames, ratings, ratings.select(MAIN_SOURCES).to_numpy() / scale)
