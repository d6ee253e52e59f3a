"""From a corpus of sounds to a model's folder."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.frames import US, Frames
from ml.acoustics.grid import Window
from ml.errors import InputError
from ml.indicators import ambiance
from ml.indicators.minutes import Minutes
from ml.indicators.seconds import analyse
from ml.presence.examples import SCENE_S, Examples
from ml.presence.export import save_network
from ml.presence.model import CARD, Model
from ml.presence.network import PresenceNetwork
from ml.presence.settings import Recipe
from ml.presence.training import fit
from ml.scenes.corpus import Corpus
from ml.sources import MAIN_SOURCES, SOURCES

MIN_PRECISION = 0.83  # on held-out mixtures, for a further source to be reported: 0.8, and a margin for chance
MIN_RECALL = 0.05  # under this, a presence of 0 would say nothing
MIN_DETECTIONS_S = 30


def training_corpus(corpus: Corpus, recipe: Recipe) -> Corpus:
    chosen = corpus.where(lambda entry: entry.split == "train" and (entry.is_permissive or not recipe.permissive))
    sources = {clip.entry.source for clip in chosen.clips.values()}
    if missing := [source for source in MAIN_SOURCES if source not in sources]:
        raise InputError(f"There are no clips to train on for: {', '.join(missing)}.")
    return chosen


def train(corpus: Corpus, recipe: Recipe, folder: Path) -> Model:
    examples = Examples.simulate(training_corpus(corpus, recipe), recipe.scenes, np.random.default_rng(recipe.seed))
    torch.manual_seed(recipe.seed)
    network = PresenceNetwork()
    fit(network, examples, recipe)
    return publish(network, corpus, recipe, folder)


def publish(network: PresenceNetwork, corpus: Corpus, recipe: Recipe, folder: Path) -> Model:
    """Save a network with its card: the recipe, the sources that it may report, and its ambiance classifier."""
    save_network(network, folder)
    card: dict[str, Any] = {"recipe": asdict(recipe), "sources": SOURCES}
    (folder / CARD).write_text(json.dumps(card))
    model, rng = Model(folder), np.random.default_rng([recipe.seed, 2])
    scenes = min(recipe.scenes, 3000)
    held_out = Examples.simulate(corpus.where(lambda entry: entry.split != "train"), scenes, rng)
    card["sources"] = _trusted_sources(model, held_out, rng)
    card["ambiance"] = _fit_ambiance(
        model, Examples.simulate(training_corpus(corpus, recipe), max(scenes, 100), rng, hard=False)
    )
    (folder / CARD).write_text(json.dumps(card, indent=1) + "\n")
    return Model(folder)


def scene_minutes(model: Model, examples: Examples) -> list[Minutes]:
    """Each scene at its true level, through the same analysis as a sensor's frames."""
    runs = [Frames.of(0, US // 8, STANDARD_HZ, "Z", scene.astype(float).clip(-60, 160)) for scene in examples.levels_db]
    minutes = map(Minutes.of, analyse([Window([run], 0, SCENE_S) for run in runs], model))
    return [minute for minute in minutes if minute]


def _trusted_sources(model: Model, examples: Examples, rng: np.random.Generator) -> list[str]:
    inputs = np.stack([examples.with_context(index, rng) for index in range(len(examples))])
    detected = model.run(inputs)[0] > 0.5
    found, right = detected.sum(axis=(0, 1)), (detected & examples.heard).sum(axis=(0, 1))
    trusted = (found >= MIN_DETECTIONS_S) & (right >= MIN_PRECISION * found)
    trusted &= right >= MIN_RECALL * examples.heard.sum(axis=(0, 1))
    return [source for source, good in zip(SOURCES, trusted, strict=True) if good or source in MAIN_SOURCES]


def _fit_ambiance(model: Model, examples: Examples) -> dict[str, Any]:
    features = np.vstack([ambiance.features(minute) for minute in scene_minutes(model, examples)])
    fitted = LogisticRegression(max_iter=1000).fit(
        features, [ambiance.NAMES.index(name) for name in examples.ambiances]
    )
    return {"weights": fitted.coef_.round(3).tolist(), "intercepts": fitted.intercept_.round(3).tolist()}
