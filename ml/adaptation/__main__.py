"""One adaptation in a process of its own, so that torch never stays in a worker's memory.

Its folder holds `order.json`, `town.npz`, `held-out.npz` and the model `current`, and gets the model `adapted` and
`scores.json`. It prints the share of the work that is done. What is wrong with its input goes in `refusal.txt`.
"""

import json
import os
import shutil
import sys
from pathlib import Path

import numpy as np
import torch

from ml.adaptation.adapting import adapt
from ml.adaptation.material import Material
from ml.adaptation.scoring import score
from ml.errors import InputError
from ml.presence.examples import Examples
from ml.presence.export import load_network, save_network
from ml.presence.model import CARD, Model, current_model
from ml.scenes.corpus import load_corpus
from ml.sources import MAIN_SOURCES

LOCAL_SCENES = {"train": 300, "test": 100}


def run(folder: Path, method: str, seed: int, recordings: str | None) -> None:
    town, held_out = (Material.load(folder / name) for name in ("town.npz", "held-out.npz"))
    base, (local, sounds) = current_model(), _local_scenes(recordings, folder, seed)
    network = adapt(
        load_network(base.folder), method, town, local.get("train"), seed, lambda done: print(0.9 * done, flush=True)
    )
    save_network(network, folder / "adapted")
    shutil.copy(base.folder / CARD, folder / "adapted")
    scores = {name: score(Model(folder / name), held_out, town, local.get("test")) for name in ("current", "adapted")}
    counts = {"sensors": len(np.unique(town.sensor)), "held_out_recordings": sounds.get("test", 0)}
    (folder / "scores.json").write_text(json.dumps(scores | counts))


def _local_scenes(recordings: str | None, folder: Path, seed: int) -> tuple[dict[str, Examples], dict[str, int]]:
    """For each split that has a main source: scenes, and how many recordings of main sources they are mixed from."""
    if recordings is None:
        return {}, {}
    corpus, scenes, sounds = load_corpus(Path(recordings), folder / "sounds"), {}, {}
    for split, count in LOCAL_SCENES.items():
        own = corpus.where(lambda entry, split=split: entry.split == split)  # type: ignore[misc]
        if main := sum(clip.entry.source in MAIN_SOURCES for clip in own.clips.values()):
            scenes[split], sounds[split] = Examples.simulate(own, count, np.random.default_rng(seed)), main
    if "train" not in scenes:
        raise InputError(f"{recordings} has no recordings of {', '.join(MAIN_SOURCES)} to learn from.")
    return scenes, sounds


if __name__ == "__main__":
    os.nice(15)
    torch.set_num_threads(1)
    try:
        run(Path(sys.argv[1]), **json.loads(Path(sys.argv[1], "order.json").read_text()))
    except InputError as error:
        Path(sys.argv[1], "refusal.txt").write_text(str(error))
