"""The presence network. It sees only differences between levels, so a calibration error changes nothing."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from ml.acoustics.bands import FRAME_FREEDOM, OCTAVES, STANDARD_HZ
from ml.presence.context import AHEAD_S, PAST_S, SLOTS
from ml.sources import SOURCES, STEMS

BANDS = len(STANDARD_HZ)
MEAN_S = 8  # the running mean of each band, up to and with the present second


class Features(nn.Module):
    """Levels, with NaN for what is missing, to changes in time and the shape of the spectrum."""

    steadiness: Tensor
    middle: Tensor

    def __init__(self) -> None:
        super().__init__()
        # A step of 1 dB is an event at 4 kHz and chance at 50 Hz.
        self.register_buffer("steadiness", torch.tensor(np.sqrt(np.minimum(FRAME_FREEDOM, 80)) / 4.34))
        self.register_buffer("middle", torch.tensor(((OCTAVES > -2.5) & (OCTAVES < 2.1)).astype(np.float32)))

    def forward(self, levels_db: Tensor) -> tuple[Tensor, Tensor]:
        # levels_db: (batch, seconds, slots, bands)
        sent = (levels_db == levels_db).float()
        levels_db = torch.where(levels_db == levels_db, levels_db, 0.0)
        count = sent.sum(2)
        there = count.clamp(max=1)  # (batch, seconds, bands)
        second = levels_db.sum(2) / count.clamp(min=1)
        pool = (MEAN_S, 1)
        usual = F.avg_pool2d(second[:, None], pool, 1) / F.avg_pool2d(there[:, None], pool, 1).clamp(min=1e-3)
        floor = -F.max_pool2d((-second - 1e3 * (1 - there))[:, None], pool, 1)
        usual, floor = usual[:, 0], floor[:, 0]
        levels_db, sent, there, second = (x[:, MEAN_S - 1 :] for x in (levels_db, sent, there, second))
        weights = there * self.middle
        reference = (usual * weights).sum(2, keepdim=True) / weights.sum(2, keepdim=True).clamp(min=1)
        shape = ((usual - reference) / 15).clamp(-3, 3)

        within = (levels_db - second[:, :, None]) * self.steadiness
        above = (levels_db - floor[:, :, None]) / 4
        change = ((second - usual) * self.steadiness / 2)[:, :, None]
        fine = torch.stack(
            [_squash(within), _squash(above), _squash(change).expand_as(above), shape[:, :, None].expand_as(above)], 1
        )
        coarse = torch.cat([shape * there, ((second - reference) / 15).clamp(-3, 4) * there, there], 2)
        # (batch, 4, seconds * slots, bands) and (batch, 3 * bands, seconds)
        return (fine * sent[:, None]).flatten(2, 3), coarse.transpose(1, 2)


def _squash(x: Tensor) -> Tensor:
    return 5 * F.softsign(x / 5)


def _conv2d(inputs: int, outputs: int, kernel: tuple[int, int], stride: tuple[int, int]) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, kernel, stride, (0, 1), bias=False), nn.BatchNorm2d(outputs), nn.ReLU()
    )


def _conv1d(inputs: int, outputs: int, kernel: int = 1, dilation: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv1d(inputs, outputs, kernel, dilation=dilation, bias=False), nn.BatchNorm1d(outputs), nn.ReLU()
    )


class PresenceNetwork(nn.Module):
    """No convolution pads in time, so any span gives the same results as a longer one around it."""

    def __init__(self, channels: tuple[int, int, int] = (32, 48, 64), width: int = 160) -> None:
        super().__init__()
        self.features = Features()
        self.textures = nn.Sequential(
            _conv2d(4, channels[0], (4, 3), (2, 1)),
            _conv2d(channels[0], channels[1], (3, 3), (2, 2)),
            _conv2d(channels[1], channels[2], (2, 3), (2, 2)),
        )
        self.merge = _conv1d(channels[2] * 8 + 3 * BANDS, width)
        self.dropout = nn.Dropout(0.1)
        self.context = nn.ModuleList(_conv1d(width, width, 3, dilation) for dilation in (1, 1, 3))
        self.presence = nn.Conv1d(width, len(SOURCES), 1)
        self.shares = nn.Conv1d(width, len(STEMS) * BANDS, 1)

    def forward(self, levels_db: Tensor) -> tuple[Tensor, Tensor]:
        """Logits of presence (batch, seconds, sources), and of energy shares (batch, seconds, stems, bands).

        `levels_db` is (batch, PAST_S + seconds + AHEAD_S, slots, bands).
        """
        return self.decide(self.encode(levels_db))

    def encoder(self) -> nn.ModuleList:
        return nn.ModuleList([self.textures, self.merge])

    def encode(self, levels_db: Tensor) -> Tensor:
        """(batch, width, seconds): each second's texture, from the second after the first `MEAN_S`."""
        with torch.autocast("cpu", enabled=False):
            fine, coarse = self.features(levels_db)
        # A second's texture takes in the last six slots of the one before.
        textures = self.textures(fine[:, :, SLOTS - 6 :])  # (batch, channels, seconds, 8)
        x = torch.cat([textures.transpose(2, 3).flatten(1, 2), coarse[:, :, 1:].to(textures.dtype)], 1)
        return self.dropout(self.merge(x))

    def decide(self, x: Tensor) -> tuple[Tensor, Tensor]:
        # The first two blocks each look one second ahead, and the last only back.
        x = x[:, :, 1:-1] + self.context[0](x)
        x = x[:, :, 1:-1] + self.context[1](x)
        x = x[:, :, 6:] + self.context[2](x)
        shares = self.shares(x).transpose(1, 2).unflatten(2, (len(STEMS), BANDS))
        return self.presence(x).transpose(1, 2), shares


assert (PAST_S, AHEAD_S) == (MEAN_S - 1 + 1 + 2 + 6, 2)
