"""The judge of whether a sound is recognisable. It learns from real audio only, and is in no training loss."""

import itertools

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import trange

from ml.evaluation.spectrograms import stft

CLASSES = ("traffic", "voices", "birds", "siren", "dog", "bell", "construction", "other")
BINS = 240  # to 7.5 kHz: above that, a recording's bandwidth would give its class away
CROP = 124  # frames of 16 ms


def picture(audio: np.ndarray) -> np.ndarray:
    """(frames, bins), from -1 at 70 dB under the strongest bin to 1 at it."""
    power = np.abs(stft(audio)[::2, 2 : BINS + 2]) ** 2
    return (10 * np.log10(power / (power.max() + 1e-20) + 1e-7) / 35 + 1).astype(np.float16)


class Classifier(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        sizes = (1, 16, 32, 64, 96)
        blocks = [(nn.Conv2d(a, b, 3, 2, 1), nn.BatchNorm2d(b), nn.ReLU()) for a, b in itertools.pairwise(sizes)]
        self.blocks = nn.Sequential(*(layer for block in blocks for layer in block))
        self.frames = nn.Sequential(nn.Conv2d(sizes[-1], 128, (1, BINS // 16)), nn.ReLU())
        self.output = nn.Sequential(nn.Dropout(0.3), nn.Linear(256, len(CLASSES)))

    def forward(self, pictures: Tensor) -> Tensor:
        x = self.frames(self.blocks(pictures[:, None]))[:, :, :, 0]
        return self.output(torch.cat([x.mean(2), x.amax(2)], 1))

    @torch.no_grad()
    def judge(self, audio: np.ndarray) -> np.ndarray:
        """The probability of each class."""
        return self(torch.from_numpy(picture(audio)).float()[None])[0].softmax(0).numpy()

    def fit(self, pictures: dict[str, list[np.ndarray]], steps: int, rng: np.random.Generator) -> None:
        optimiser = torch.optim.AdamW(self.parameters(), 2e-3, weight_decay=0.05)
        schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 2e-3, total_steps=max(steps, 10))
        labels = np.array([index for index, name in enumerate(CLASSES) if pictures.get(name)] * 4)
        self.train()
        for _ in trange(steps, desc="Training the classifier", disable=None):
            crops = [_crop(own[rng.integers(len(own))], rng) for own in (pictures[CLASSES[label]] for label in labels)]
            loss = F.cross_entropy(
                self(torch.from_numpy(np.stack(crops))), torch.from_numpy(labels), label_smoothing=0.05
            )
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            schedule.step()


def _crop(whole: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The louder of two stretches, a little higher or lower, and tilted."""
    crops = (whole[first : first + CROP] for first in rng.integers(len(whole) - CROP + 1, size=2))
    bins = np.minimum(np.arange(BINS) * rng.uniform(0.88, 1.12), BINS - 1).round().astype(int)
    tilt = rng.normal(0, 0.06) * np.log2(np.arange(2, BINS + 2) / 32) + rng.normal(0, 0.08)
    return np.maximum(max(crops, key=np.max)[:, bins] + tilt, -1).astype(np.float32)
