"""Training on what a teacher hears in a town's frames, and on scenes mixed from local recordings if there are any."""

import copy
from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from ml.adaptation.material import Material, measured, perturbed
from ml.presence.context import pad_context
from ml.presence.examples import Examples
from ml.presence.network import PresenceNetwork
from ml.presence.training import descent, half_precision, presence_loss

BATCH, LOCAL_BATCH = 8, 3
RATE, LOCAL_WEIGHT = 4e-4, 0.5
TEACHER_MEMORY = 0.99
EQUALISED_SHARE = 0.25  # of the student's clips; its average must still hear rightly in the teacher's view


def teach(
    student: PresenceNetwork,
    teacher: PresenceNetwork,
    material: Material,
    local: Examples | None,
    steps: int,
    rng: np.random.Generator,
    tick: Callable[[], object],
    *,
    mean: bool = False,
    rate: float = RATE,
) -> PresenceNetwork:
    """The teacher hears each clip with the town's response taken out, and the student as the town's sensors send it.

    With `mean`, the teacher is a moving average of the student (Tarvainen and Valpola, 2017), and is the result.
    Batch statistics stay frozen, since a town's few kinds of scene would skew them.
    """
    teacher = copy.deepcopy(teacher).eval().requires_grad_(False)
    descend = descent((p for p in student.eval().parameters() if p.requires_grad), rate, steps, steps // 10 + 1)
    for _ in range(steps):
        clips = material.levels_db[rng.integers(len(material), size=BATCH)].astype(np.float32)
        equalised, there = clips - material.response_db, torch.from_numpy(measured(clips))
        shown = np.where(rng.random((BATCH, 1, 1, 1)) < EQUALISED_SHARE * mean, equalised, clips)
        with half_precision():
            wanted = teacher(torch.from_numpy(equalised))
            given = student(torch.from_numpy(np.stack([perturbed(clip, rng) for clip in shown])))
            loss = _disagreement(*(logits.float()[there] for logits in (*given, *wanted)))
            if local is not None:
                loss = loss + LOCAL_WEIGHT * _local_loss(student, material, local, rng)
        descend(loss)
        if mean:
            for average, newest in zip(teacher.parameters(), student.parameters(), strict=True):
                average.lerp_(newest.detach(), 1 - TEACHER_MEMORY)
        tick()
    return teacher if mean else student


def _disagreement(presence: Tensor, shares: Tensor, wanted_presence: Tensor, wanted_shares: Tensor) -> Tensor:
    on_presence = F.binary_cross_entropy_with_logits(presence, wanted_presence.sigmoid(), reduction="none").sum(1)
    return on_presence.mean() + F.cross_entropy(shares, wanted_shares.softmax(1))


def _local_loss(student: PresenceNetwork, material: Material, local: Examples, rng: np.random.Generator) -> Tensor:
    chosen = rng.integers(len(local), size=LOCAL_BATCH)
    inputs = np.stack([pad_context(material.through_its_sensors(local.levels_db[index], rng)) for index in chosen])
    heard, there = torch.from_numpy(local.heard[chosen]), torch.from_numpy(local.measured[chosen])
    return presence_loss(student(torch.from_numpy(inputs))[0].float(), heard, there)
