"""The training loop, shared by the presence network and its baselines."""

import math

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F
from tqdm import trange

from ml.presence.examples import Examples
from ml.presence.settings import Recipe
from ml.sources import MAIN_SOURCES, SOURCES

# Of traffic, voices and birds. Listeners hear birds that leave almost no trace in the bands, so a miss costs more.
HEARD_WEIGHTS = torch.tensor([1, 1, 1.8])


def fit(network: nn.Module, examples: Examples, recipe: Recipe) -> None:
    rng = np.random.default_rng([recipe.seed, 1])
    optimiser = torch.optim.AdamW(network.parameters(), recipe.learning_rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min(step / 100 + 0.01, 1) * (1 + math.cos(math.pi * step / recipe.steps)) / 2
    )
    half_precision = torch.cpu._is_avx512_bf16_supported()
    network.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    progress, running = trange(recipe.steps, desc="Training", unit="step", disable=None), 0.0
    for step in progress:
        inputs, heard, shares, weights = map(torch.from_numpy, examples.batch(rng, recipe.batch, recipe.slow_share))
        with torch.autocast("cpu", torch.bfloat16, enabled=half_precision):
            presence_logits, share_logits = network(inputs)
        loss = _presence_loss(presence_logits.float(), heard, weights.sum(2) > 0)
        if share_logits is not None:
            loss = loss + _share_loss(share_logits.float(), shares, weights)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        schedule.step()
        running += (loss.item() - running) / min(step + 1, 200)
        progress.set_postfix(loss=f"{running:.3f}", refresh=False)
    network.eval()


def _presence_loss(logits: Tensor, heard: Tensor, measured: Tensor) -> Tensor:
    main, weights = len(MAIN_SOURCES), torch.full(heard.shape, 0.6)
    # Recordings of street music, dogs or sirens often hold talk, birds or cars that nobody labelled.
    doubtful = heard[:, :, main : SOURCES.index("wind")].any(2, keepdim=True)
    weights[:, :, :main] = torch.where(heard[:, :, :main], HEARD_WEIGHTS, 1 - 0.7 * doubtful.float())
    count = logits.shape[2]
    losses = F.binary_cross_entropy_with_logits(
        logits, heard[:, :, :count].float(), weights[:, :, :count], reduction="none"
    )
    return losses.sum(2)[measured].mean()


def _share_loss(logits: Tensor, shares: Tensor, weights: Tensor) -> Tensor:
    return -((F.log_softmax(logits, 2) * shares).sum(2) * weights).sum(2).mean() / 255
