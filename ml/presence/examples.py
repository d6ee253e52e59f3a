"""Simulated scenes with their labels, as arrays to train and score on."""

from dataclasses import dataclass

import numpy as np
from tqdm import trange

from ml.acoustics.bands import A_GAINS, to_db, to_energy
from ml.presence.context import AHEAD_S, PAST_S, SLOTS, pad_context
from ml.scenes import sensor
from ml.scenes.corpus import Corpus
from ml.scenes.generation import close_ups, generate
from ml.scenes.labels import by_second, label
from ml.scenes.mixing import BANDS, add_stems, mix_stems
from ml.sources import SOURCES, STEMS

SCENE_S = 48
CLOSE_UP_SHARE = 0.25


@dataclass
class Examples:
    levels_db: np.ndarray  # (scenes, frames, 29), before any sensor
    heard: np.ndarray  # (scenes, seconds, sources)
    shares: np.ndarray  # (scenes, seconds, stems, 29), in 255ths of each band's energy
    measured: np.ndarray  # (scenes, seconds); the others are gaps
    ambiances: list[str]

    @classmethod
    def simulate(
        cls,
        corpus: Corpus,
        count: int,
        rng: np.random.Generator,
        *,
        hard: bool = True,
        ambiances: dict[str, float] | None = None,
    ) -> "Examples":
        """`ambiances` are the chances of each, in a town's streets, which have no close-ups."""
        examples = cls(
            np.empty((count, SCENE_S * SLOTS, BANDS), np.float16),
            np.empty((count, SCENE_S, len(SOURCES)), bool),
            np.empty((count, SCENE_S, len(STEMS), BANDS), np.uint8),
            np.ones((count, SCENE_S), bool),
            [],
        )
        for index in trange(count, desc="Simulating", unit="scene", disable=None):
            kind = str(rng.choice(list(ambiances), p=list(ambiances.values()))) if ambiances else None
            close = hard and not kind and rng.random() < CLOSE_UP_SHARE
            scenario = close_ups(corpus, rng, SCENE_S) if close else generate(corpus, rng, SCENE_S, kind, hard=hard)
            if close and scenario.sounds and rng.random() < 0.7:  # as short files, each with one sound and nothing else
                examples.measured[index] = False
                for sound in scenario.sounds:
                    examples.measured[index, round(sound.onset_s) : round(sound.onset_s + sound.duration_s)] = True
            stems = mix_stems(scenario, corpus)
            seconds = by_second(stems)
            examples.levels_db[index] = to_db(add_stems(stems, rng))
            examples.heard[index] = label(stems)[:, : len(SOURCES)]
            examples.shares[index] = (seconds / seconds.sum(axis=0) * 255 + 0.5).transpose(1, 0, 2)
            examples.ambiances.append(scenario.ambiance)
        return examples

    def __len__(self) -> int:
        return len(self.levels_db)

    def with_context(self, index: int, rng: np.random.Generator, *, slow: bool = False) -> np.ndarray:
        """One scene through a random sensor, as the network takes it."""
        levels_db = sensor.measure(to_energy(self.levels_db[index].astype(np.float32)), rng)
        inputs = pad_context(sensor.at_one_second(levels_db) if slow else levels_db)
        inputs[PAST_S:-AHEAD_S][~self.measured[index]] = np.nan
        return inputs

    def batch(self, rng: np.random.Generator, size: int, slow_share: float) -> tuple[np.ndarray, ...]:
        """Inputs with their context, presence labels, shares, and each band's weight in the loss on shares."""
        chosen = rng.integers(len(self), size=size)
        inputs = np.stack([self.with_context(index, rng, slow=rng.random() < slow_share) for index in chosen])
        scenes = inputs[:, PAST_S:-AHEAD_S]
        for scene in scenes:
            if rng.random() < 0.2:
                gap = rng.integers(SCENE_S)
                scene[gap : gap + rng.integers(1, 4)] = np.nan
        weighted = np.nan_to_num(to_energy(np.fmax.reduce(scenes, axis=2)) * A_GAINS)
        sent = weighted > 0
        # Half by A-weighted energy, which makes each source's LAeq; half evenly, which splits a scene for listening.
        weights = (weighted / (weighted.sum(axis=2, keepdims=True) + 1e-30) + sent / BANDS) / 2
        return inputs, self.heard[chosen], self.shares[chosen], weights.astype(np.float32)
