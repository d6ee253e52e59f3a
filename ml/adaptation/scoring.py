"""What can be said of a model in a town that has no labels. Each figure is on clips that it did not learn from."""

import numpy as np

from ml.acoustics.bands import to_db
from ml.adaptation.material import Material, measured, perturbed
from ml.presence.context import pad_context
from ml.presence.examples import Examples
from ml.presence.model import Model
from ml.scenes.mixing import flicker
from ml.sources import MAIN_SOURCES


def score(model: Model, held_out: Material, town: Material, local: Examples | None) -> dict[str, float | None]:
    """`local` are scenes of held-out local recordings: the only ones in which the truth is known."""
    rng, clips = np.random.default_rng(0), held_out.levels_db.astype(np.float32)

    def presence(inputs: np.ndarray | list[np.ndarray]) -> np.ndarray:
        return model.run(np.asarray(inputs, np.float32))[0][..., : len(MAIN_SOURCES)]

    found, again = (presence(inputs)[measured(clips)] for inputs in (clips, [perturbed(clip, rng) for clip in clips]))
    hiss = presence([pad_context(town.floor_db + to_db(flicker(rng, 480))) for _ in range(5)])
    accuracy = None
    if local is not None:
        heard = presence([pad_context(town.through_its_sensors(scene, rng)) for scene in local.levels_db]) > 0.5
        heard, truth = heard[local.measured], local.heard[local.measured][:, : len(MAIN_SOURCES)]
        if (recorded := truth.any(axis=0)).any():  # a source with no recording would be right for nothing
            accuracy = float((heard == truth)[:, recorded].mean())
    return {
        "accuracy": accuracy,
        **{source: float(share) for source, share in zip(MAIN_SOURCES, found.mean(axis=0), strict=True)},
        "undecided": float((abs(found - 0.5) < 0.25).mean()),
        "unsteady": float(((found > 0.5) != (again > 0.5)).mean()),
        "false_alarms": float(hiss[..., 1:].mean()),
    }
