"""From a model and a town's material to an adapted network."""

import copy
import itertools
from collections.abc import Callable

import numpy as np
import torch

from ml.adaptation.material import Material
from ml.adaptation.methods import steps_for
from ml.adaptation.pretexts import pretrain
from ml.adaptation.teaching import teach
from ml.presence.examples import Examples
from ml.presence.network import PresenceNetwork


def adapt(
    network: PresenceNetwork,
    method: str,
    material: Material,
    local: Examples | None = None,
    seed: int = 0,
    progress: Callable[[float], object] = float,
) -> PresenceNetwork:
    """`local` are scenes mixed from the town's own recordings. `network` is left as it is."""
    torch.manual_seed(seed)
    rng, student, steps = np.random.default_rng(seed), copy.deepcopy(network), steps_for(material.minutes)
    student.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    pretext, _, way = method.rpartition("-")
    done = itertools.count(1)

    def tick() -> None:
        progress(next(done) / steps / (1 if way == "teacher" else 2))

    if way != "teacher":
        pretrain(student, pretext, material, steps, rng, tick)
        student.encoder().requires_grad_(way == "tuned")
    return teach(student, network, material, local, steps, rng, tick, mean=method == "mean-teacher")
