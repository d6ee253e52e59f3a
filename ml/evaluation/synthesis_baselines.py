"""The thesis's ways from bands to sound (Gontier 2020, chapter 5), at a size for two cores, and learned carriers.

Each corrects the pseudo-inverse's spectrogram in log magnitude, and Griffin-Lim then finds a phase.
"""

import itertools
from functools import cache

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import trange

from ml.acoustics.bands import STANDARD_HZ
from ml.acoustics.spectra import band_energies, band_matrix
from ml.evaluation.spectrograms import BINS, HOP, SIZE, griffin_lim, stft
from ml.scenes.labels import by_second
from ml.sources import STEMS
from ml.synthesis.carriers.signals import RATE_HZ
from ml.synthesis.shaping import contour, shape

BANDS = len(STANDARD_HZ)
CROP, BATCH = 64, 8


@cache
def _inverse() -> np.ndarray:
    # The lowest bands share one bin, and the cutoff keeps their inverse from blowing up.
    return np.linalg.pinv(band_matrix(SIZE, RATE_HZ), rcond=0.02) * (SIZE * SIZE * 0.375 / 2)


def pseudo_inverse(energy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(frames, 29) at 125 ms to the log magnitudes of bands and of bins, at the rate of the STFT."""
    held = energy[(np.arange(len(energy) * RATE_HZ // 8 // HOP) * HOP + HOP // 2) * 8 // RATE_HZ]
    return (np.log(held + 1e-6) / 2).astype(np.float32), (np.log(np.maximum(held @ _inverse(), 1e-3)) / 2).astype(
        np.float32
    )


class Corrector(nn.Module):
    """Maps bands (batch, frames, 29), the estimate (batch, frames, bins) and sources to a correction."""

    adversarial = True
    l1_weight = 1.0
    slow = False  # sees only 1 s levels

    def inputs(self, energy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return pseudo_inverse(by_second(energy).repeat(8, axis=0) if self.slow else energy)

    @torch.no_grad()
    def synthesize(self, energy: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """`sources` is (stems,): their shares of the clip."""
        bands, estimate = self.inputs(energy)
        correction = self(*(torch.from_numpy(x).float()[None] for x in (bands, estimate, sources)))[0].numpy()
        return griffin_lim(np.exp(estimate + correction.clip(-8, 5)))

    def fit(self, clips: list[tuple[np.ndarray, str]], steps: int, rng: np.random.Generator) -> None:
        critic = _critic()
        ours, theirs = (torch.optim.Adam(net.parameters(), 1e-3, betas=(0.5, 0.99)) for net in (self, critic))
        self.train()
        for _ in trange(steps, desc=f"Training {type(self).__name__}", disable=None):
            examples = [self._example(*clips[int(rng.integers(len(clips)))], rng) for _ in range(BATCH)]
            bands, estimate, sources, truth = (
                torch.from_numpy(np.stack(x)).float() for x in zip(*examples, strict=True)
            )
            made = self(bands, estimate, sources)
            loss = self.l1_weight * F.l1_loss(made, truth)
            if self.adversarial:
                seen = (
                    (estimate[:, None] - 8) / 4,
                    sources.argmax(1)[:, None, None, None].expand_as(estimate[:, None]) / 7,
                )
                real, fake, judged = (torch.cat([x[:, None], *seen], 1) for x in (truth, made.detach(), made))
                _step(theirs, F.relu(1 - critic(real)).mean() + F.relu(1 + critic(fake)).mean())
                loss = loss - critic(judged).mean()
            _step(ours, loss)

    def _example(self, audio: np.ndarray, source: str, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
        second = audio.reshape(-1, RATE_HZ)[rng.integers(len(audio) // RATE_HZ)].astype(np.float32)
        bands, estimate = self.inputs(band_energies(second, RATE_HZ))
        crop = slice(first := rng.integers(len(bands) - CROP), first + CROP)
        truth = (np.log(np.abs(stft(second)) + 0.03) - estimate).clip(-6, 5)
        return bands[crop], estimate[crop], np.equal(STEMS, source), truth[crop]


class RefiningCnn(Corrector):
    """5.4: five convolutions and an L1 loss."""

    adversarial = False

    def __init__(self) -> None:
        super().__init__()
        sizes = (1, 8, 8, 8, 8, 1)
        layers = [(nn.Conv2d(a, b, (3, 9), padding="same"), nn.ReLU()) for a, b in itertools.pairwise(sizes)]
        self.layers = nn.Sequential(*[layer for pair in layers for layer in pair][:-1])

    def forward(self, bands: Tensor, estimate: Tensor, sources: Tensor) -> Tensor:
        return self.layers((estimate[:, None] - 8) / 4)[:, 0]


class BandGenerator(Corrector):
    """5.5, Ad-SBSR: a small network for each band, which sees every band and fills in its own bins."""

    POINTS, WIDTH = 32, 8
    weights: Tensor

    def __init__(self) -> None:
        super().__init__()
        width = BANDS * self.WIDTH
        self.context = nn.Conv1d(BANDS, width, 9, padding="same")
        self.ups = nn.ModuleList(
            nn.ConvTranspose2d(width, size, (3, up), (1, up), (1, 0), groups=BANDS)
            for size, up in ((width, 4), (BANDS, 8))
        )
        filters = band_matrix(SIZE, RATE_HZ).T  # (bands, bins)
        place = (filters.cumsum(axis=1) - filters / 2) / filters.sum(axis=1, keepdims=True)
        spread = np.equal.outer(np.arange(self.POINTS), (place * self.POINTS).astype(int)) * filters
        self.register_buffer("weights", torch.from_numpy(spread.transpose(1, 0, 2).reshape(-1, BINS)).float())

    def forward(self, bands: Tensor, estimate: Tensor, sources: Tensor) -> Tensor:
        x = self.context((bands.transpose(1, 2) - 4) / 3)[:, :, :, None]
        for up in self.ups:
            x = up(F.dropout(F.leaky_relu(x, 0.2), 0.3, training=True))  # the thesis's source of chance, always on
        return x.transpose(1, 2).flatten(2) @ self.weights


class LearnedCarriers(Corrector):
    """The learned rival of our source models: fine structure from noise, the source and 1 s levels alone."""

    slow = True
    l1_weight = 0.2
    NOISE = 32

    def __init__(self) -> None:
        super().__init__()
        sizes = (BANDS + len(STEMS) + 2 * self.NOISE, 192, 192, 192)
        layers = [
            (nn.Conv1d(a, b, 3, padding="same", dilation=d), nn.LeakyReLU(0.2))
            for a, b, d in zip(sizes, sizes[1:], (4, 2, 1), strict=False)
        ]
        self.layers = nn.Sequential(*(layer for pair in layers for layer in pair), nn.Conv1d(sizes[-1], BINS, 1))

    def forward(self, bands: Tensor, estimate: Tensor, sources: Tensor) -> Tensor:
        batch, frames, _ = bands.shape
        noises = (
            F.interpolate(torch.randn(batch, self.NOISE, frames // step + 1), frames, mode="linear") for step in (2, 16)
        )
        x = torch.cat([(bands.transpose(1, 2) - 4) / 3, sources[:, :, None].expand(-1, -1, frames) * 2, *noises], 1)
        return self.layers(x).transpose(1, 2)

    def synthesize(self, energy: np.ndarray, sources: np.ndarray) -> np.ndarray:
        """Shaped to the 1 s levels, as any carrier is."""
        seconds = by_second(energy)
        return shape(super().synthesize(energy, sources), seconds, contour(np.pad(seconds, ((1, 1), (0, 0)), "edge")))


def _critic() -> nn.Module:
    sizes = (3, 16, 32, 48)
    layers = [
        (nn.utils.parametrizations.spectral_norm(nn.Conv2d(a, b, 4, 2, 1)), nn.LeakyReLU(0.2))
        for a, b in itertools.pairwise(sizes)
    ]
    return nn.Sequential(*(layer for pair in layers for layer in pair), nn.Conv2d(sizes[-1], 1, 3))


def _step(optimiser: torch.optim.Optimizer, loss: Tensor) -> None:
    optimiser.zero_grad()
    loss.backward()
    optimiser.step()
