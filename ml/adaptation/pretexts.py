"""The thesis's pretext tasks (4.2): what the encoder can learn from frames, their sensors and their times alone."""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ml.adaptation.material import Material
from ml.adaptation.teaching import BATCH, RATE
from ml.presence.context import SLOTS
from ml.presence.network import BANDS, MEAN_S, PresenceNetwork
from ml.presence.training import descent, half_precision

AROUND = (-2, -1, 1, 2)  # the seconds from which Audio2Vec guesses the one between


def _head(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class SensorId(nn.Module):
    def __init__(self, width: int, material: Material) -> None:
        super().__init__()
        self.sensors = np.unique(material.sensor)
        self.head = _head(width, 100, len(self.sensors))

    def forward(self, textures: Tensor, clips: Material, there: Tensor) -> Tensor:
        """`textures` is (clips, seconds, width), and `there` says which of those seconds have frames."""
        sensors = torch.from_numpy(self.sensors.searchsorted(clips.sensor))[:, None].expand_as(there)
        return F.cross_entropy(self.head(textures[there]), sensors[there])


class Time(nn.Module):
    def __init__(self, width: int, material: Material) -> None:
        super().__init__()
        self.head = _head(width, 64, 2)

    def forward(self, textures: Tensor, clips: Material, there: Tensor) -> Tensor:
        phase = torch.from_numpy(clips.hour * np.pi / 12).float()[:, None].expand_as(there)[there]
        return F.mse_loss(self.head(textures[there]).tanh(), torch.stack([phase.cos(), phase.sin()], 1))


class Audio2Vec(nn.Module):
    def __init__(self, width: int, material: Material) -> None:
        super().__init__()
        self.head = _head(len(AROUND) * width, 256, SLOTS * BANDS)

    def forward(self, textures: Tensor, clips: Material, there: Tensor) -> Tensor:
        # The encoder knows no absolute level, so the second is guessed relative to the mean of those around it.
        levels_db = torch.from_numpy(clips.levels_db[:, MEAN_S:].astype(np.float32)).flatten(2)
        middle = torch.arange(max(AROUND), textures.shape[1] - max(AROUND))
        level_db = torch.stack([levels_db[:, middle + step] for step in AROUND]).nanmean((0, 3))[..., None]
        wanted = (levels_db[:, middle] - level_db) / 10
        guessed = self.head(torch.cat([textures[:, middle + step] for step in AROUND], 2))
        return F.mse_loss(guessed[wanted.isfinite()], wanted[wanted.isfinite()])


PRETEXTS = {"sensor-id": SensorId, "time": Time, "audio2vec": Audio2Vec}


def pretrain(
    network: PresenceNetwork,
    pretext: str,
    material: Material,
    steps: int,
    rng: np.random.Generator,
    tick: Callable[[], object],
) -> None:
    task = PRETEXTS[pretext](network.presence.in_channels, material)
    descend = descent([*network.eval().encoder().parameters(), *task.parameters()], RATE, steps, steps // 10 + 1)
    for _ in range(steps):
        clips = material[rng.integers(len(material), size=BATCH)]
        levels_db = torch.from_numpy(clips.levels_db.astype(np.float32))
        with half_precision():
            textures = network.encode(levels_db)
        descend(task(textures.float().transpose(1, 2), clips, levels_db[:, MEAN_S:].isfinite().flatten(2).any(2)))
        tick()
