"""Each way to adapt beside none, as in the thesis's table 4.2: in a simulated town, and on real scenes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from zlib import crc32

import numpy as np
import torch
from tqdm import tqdm

from ml.acoustics.bands import OCTAVES, to_db, to_energy
from ml.adaptation.adapting import adapt
from ml.adaptation.material import CLIP_SHAPE, Material
from ml.adaptation.methods import DEFAULT, METHODS
from ml.evaluation import real
from ml.evaluation.presence import MAIN, lorient_scores, slots
from ml.evaluation.report import Cell, Table
from ml.presence.context import SLOTS, pad_context
from ml.presence.examples import Examples
from ml.presence.export import Served, load_network
from ml.presence.model import Model
from ml.presence.network import PresenceNetwork
from ml.scenes.ambiances import AMBIANCES
from ml.scenes.corpus import Corpus
from ml.scenes.mixing import BANDS, flicker, wander

TOWN_SCENES, SCORED_SCENES, LOCAL_SCENES = 150, 600, 300  # the first make two hours
FOLDS = 3


@dataclass(frozen=True)
class Town:
    """Its microphones are far outside those of training: tilted, with a resonance and a low cut, over a hiss."""

    response_db: np.ndarray
    floor_db: np.ndarray
    ambiances: dict[str, float]  # how many of its sensors stand in each

    @classmethod
    def draw(cls, rng: np.random.Generator) -> "Town":
        tilt = rng.choice([-1, 1]) * rng.uniform(1, 2) * OCTAVES
        resonance = rng.uniform(8, 14) * np.exp(-(((OCTAVES - rng.uniform(1, 2.6)) / 0.6) ** 2))
        response_db = tilt + resonance - 12 * np.maximum(-3 - OCTAVES, 0) + 3 * wander(rng, BANDS, 3)
        floor_db = rng.uniform(22, 30) + 1.5 * OCTAVES.clip(-1)
        return cls(response_db, floor_db, dict(zip(AMBIANCES, rng.dirichlet([2] * len(AMBIANCES)), strict=True)))

    def scenes(self, corpus: Corpus, count: int, rng: np.random.Generator) -> Examples:
        return Examples.simulate(corpus, count, rng, ambiances=self.ambiances)

    def measure(self, examples: Examples, rng: np.random.Generator) -> np.ndarray:
        energy = to_energy(examples.levels_db + self.response_db.astype(np.float32))
        return _inputs([to_db(scene + to_energy(self.floor_db) * flicker(rng, len(scene))) for scene in energy])


def in_towns(model: Model, corpus: Corpus, seeds: Sequence[int], methods: Sequence[str] = METHODS) -> Table:
    """Towns sound of held-out recordings. Half of their groups are adapted on, and the other half is scored."""
    network = load_network(model.folder)
    local_sounds, scored_sounds = (
        corpus.where(lambda entry, half=half: entry.split != "train" and crc32(entry.group.encode()) % 2 == half)  # type: ignore[misc]
        for half in (0, 1)
    )
    rows: dict[str, list[float]] = {}
    for seed in seeds:
        rng = np.random.default_rng([seed, 4])
        town = Town.draw(rng)
        unlabelled, scored = (
            town.scenes(sounds, count, rng)
            for sounds, count in ((local_sounds, TOWN_SCENES), (scored_sounds, SCORED_SCENES))
        )
        # Each ambiance has its own sensors, and the louder scenes come by day.
        kinds = np.unique(unlabelled.ambiances, return_inverse=True)[1]
        loudness = unlabelled.levels_db.mean(axis=(1, 2), dtype=float).argsort().argsort() / TOWN_SCENES
        hours = (3 + 12 * loudness * rng.choice([-1, 1], TOWN_SCENES) + rng.normal(0, 2, TOWN_SCENES)) % 24
        material, inputs = Material(town.measure(unlabelled, rng), kinds, hours), town.measure(scored, rng)
        runs: dict[str, tuple[str, Material, Examples | None]] = {name: (name, material, None) for name in methods}
        runs[f"{DEFAULT}, on ten minutes"] = DEFAULT, material[np.arange(13)], None
        runs[f"{DEFAULT}, with local recordings"] = (
            DEFAULT,
            material,
            Examples.simulate(local_sounds, LOCAL_SCENES, rng),
        )
        rows.setdefault("A flat microphone", []).append(_accuracy(network, _inputs(scored.levels_db), scored))
        rows.setdefault("No adaptation", []).append(_accuracy(network, inputs, scored))
        for name, (method, own, local) in tqdm(runs.items(), f"Adapting to town {seed}", disable=None):
            rows.setdefault(name, []).append(_accuracy(adapt(network, method, own, local, seed), inputs, scored))
    table, before = Table("Adapting to simulated towns"), np.mean(rows["No adaptation"])
    cost = np.mean(rows["A flat microphone"]) - before
    for name, scores in rows.items():
        table.rows[name] = {f"Town {seed}": score for seed, score in zip(seeds, scores, strict=True)}
        table.rows[name] |= {"Accuracy": float(np.mean(scores)), "Recovered": float((np.mean(scores) - before) / cost)}
    return table


def on_real_scenes(model: Model, folder: Path, methods: Sequence[str] = METHODS) -> Iterator[Table]:
    """Each scene is judged by a model that was adapted on the frames of the other folds. Their times are unknown."""
    network, lorient = load_network(model.folder), real.lorient(folder)
    blocks, inputs = real.lorient_blocks(folder, lorient), _inputs([slots(frames) for frames in lorient.frames])
    material, fold = Material(inputs, np.arange(len(inputs)), np.full(len(inputs), 12)), np.arange(len(inputs)) % FOLDS
    lengths = [frames.span_us[1] // 10**6 for frames in lorient.frames]

    def scores(found: np.ndarray) -> dict[str, Cell]:
        return lorient_scores(
            [own[:length] for own, length in zip(found, lengths, strict=True)], blocks, lorient.presence
        )

    found = _probabilities(network, inputs)
    table = Table(f"Adapting to Lorient, in {FOLDS} folds", {"No adaptation": scores(found)})
    for method in tqdm(methods, "Adapting to real scenes", disable=None):
        for number in range(FOLDS):
            found[fold == number] = _probabilities(
                adapt(network, method, material[fold != number]), inputs[fold == number]
            )
        table.rows[method] = scores(found)
    yield table


def _inputs(scenes: Sequence[np.ndarray] | np.ndarray) -> np.ndarray:
    inputs = np.full((len(scenes), *CLIP_SHAPE), np.nan, np.float32)
    for clip, scene in zip(inputs, scenes, strict=True):
        padded = pad_context(scene[: CLIP_SHAPE[0] * SLOTS])
        clip[: len(padded)] = padded[: len(clip)]
    return inputs


@torch.no_grad()
def _probabilities(network: PresenceNetwork, inputs: np.ndarray) -> np.ndarray:
    return torch.cat([Served(network)(batch)[0] for batch in torch.from_numpy(inputs).split(8)]).numpy()


def _accuracy(network: PresenceNetwork, inputs: np.ndarray, examples: Examples) -> float:
    return float(((_probabilities(network, inputs) > 0.5) == examples.heard)[examples.measured][:, MAIN].mean())
