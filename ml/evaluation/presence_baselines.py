"""The thesis's ways to tell sources apart (Gontier 2020): two networks (3.3), and levels with the TFSD (1.3)."""

import itertools
from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn

from ml.acoustics.bands import A_GAINS, STANDARD_HZ, to_db, to_energy
from ml.evaluation.checkpoints import Checkpoints
from ml.presence.context import AHEAD_S, PAST_S, SLOTS, pad_context
from ml.presence.examples import Examples
from ml.presence.export import Served
from ml.presence.network import PresenceNetwork
from ml.presence.recipe import training_corpus
from ml.presence.settings import Recipe
from ml.presence.training import fit
from ml.scenes.corpus import Corpus
from ml.scenes.labels import by_second
from ml.sources import MAIN_SOURCES

Detector = Callable[[np.ndarray], np.ndarray]  # (frames, 29) at 125 ms to (seconds, sources)


class ThesisNetwork(nn.Module):
    """Four 5 by 5 convolutions on each second's 8 by 29 texture, then a linear layer, or a GRU at a 1 s hop."""

    def __init__(self, *, recurrent: bool) -> None:
        super().__init__()
        sizes = (1, 128, 64, 32, 32)
        layers = [(nn.Conv2d(a, b, 5, padding=2), nn.LeakyReLU()) for a, b in itertools.pairwise(sizes)]
        self.textures = nn.Sequential(*(layer for pair in layers for layer in pair), nn.Flatten())
        features = sizes[-1] * SLOTS * len(STANDARD_HZ)
        self.gru = nn.GRU(features, 128, batch_first=True) if recurrent else None
        self.output = nn.Linear(128 if recurrent else features, len(MAIN_SOURCES))

    def forward(self, levels_db: Tensor) -> tuple[Tensor, None]:
        x = torch.nan_to_num((levels_db[:, PAST_S:-AHEAD_S] - 45) / 15)
        x = self.textures(x.flatten(0, 1)[:, None]).unflatten(0, x.shape[:2])
        return self.output(self.gru(x)[0] if self.gru else x), None

    @torch.no_grad()
    def detect(self, levels_db: np.ndarray) -> np.ndarray:
        return torch.sigmoid(self(torch.from_numpy(pad_context(levels_db))[None])[0][0]).numpy()


def train_baselines(corpus: Corpus, recipe: Recipe, steps: int, checkpoints: Checkpoints) -> dict[str, Detector]:
    """On the first of the scenes that the recipe's own model saw, with the same labels and sensors."""
    own = replace(recipe, scenes=min(recipe.scenes, 2 * steps), steps=steps, batch=2, learning_rate=5e-4)

    @cache
    def examples() -> Examples:
        return Examples.simulate(training_corpus(corpus, own), own.scenes, np.random.default_rng(own.seed))

    detectors: dict[str, Detector] = {}
    for name, recurrent in (("Thesis CNN", False), ("Thesis CNN+GRU", True)):
        torch.manual_seed(own.seed)
        network = ThesisNetwork(recurrent=recurrent)
        checkpoints.load_or_train(network, (name, own), lambda untrained: fit(untrained, examples(), own))
        detectors[name] = network.detect
    # The same budget for our network, to tell its design from its longer training.
    torch.manual_seed(own.seed)
    short = replace(own, learning_rate=recipe.learning_rate)
    ours = Served(
        checkpoints.load_or_train(PresenceNetwork(), short, lambda untrained: fit(untrained, examples(), short))
    )
    detectors["Tierce, trained only as long as those"] = torch.no_grad()(
        lambda levels_db: ours(torch.from_numpy(pad_context(levels_db))[None])[0][0].numpy()
    )
    return detectors | {"LAeq and TFSD": _fit_indicators(examples())}


def tfsd(levels_db: np.ndarray, band_hz: float) -> float:
    """Eq. 1.1: one band's part of how the spectrum changes in both time and frequency."""
    changes = np.abs(np.diff(np.diff(levels_db, axis=0), axis=1))
    return float(np.mean(changes[:, STANDARD_HZ.index(band_hz)] / (changes[:, 2:].sum(axis=1) + 1e-9)))


def _indicators(levels_db: np.ndarray) -> np.ndarray:
    energy = to_energy(levels_db[: len(levels_db) // SLOTS * SLOTS].astype(float))
    return np.array(
        [to_db((energy @ A_GAINS).mean()), tfsd(to_db(by_second(energy)), 500), tfsd(levels_db.astype(float), 4000)]
    )


def _fit_indicators(examples: Examples) -> Detector:
    """A line from each indicator to its source's time of presence, which then stands for every second."""
    values, shares = np.array(list(map(_indicators, examples.levels_db))), examples.heard.mean(axis=1)
    slopes, offsets = np.transpose(
        [np.polyfit(values[:, source], shares[:, source], 1) for source in range(len(MAIN_SOURCES))]
    )
    return lambda levels_db: np.tile(
        (_indicators(levels_db) * slopes + offsets).clip(0, 1), (-(-len(levels_db) // SLOTS), 1)
    )
