"""The training loop, shared by the presence network and its baselines."""

import math
from collections.abc import Callable, Iterable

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
    descend = descent(network.parameters(), recipe.learning_rate, recipe.steps)
    network.train().to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    progress, running = trange(recipe.steps, desc="Training", unit="step", disable=None), 0.0
    for step in progress:
        inputs, heard, shares, weights = map(torch.from_numpy, examples.batch(rng, recipe.batch, recipe.slow_share))
        with half_precision():
            presence_logits, share_logits = network(inputs)
        loss = presence_loss(presence_logits.float(), heard, weights.sum(2) > 0)
        if share_logits is not None:
            loss = loss + share_loss(share_logits.float(), shares, weights)
        descend(loss)
        running += (loss.item() - running) / min(step + 1, 200)
        progress.set_postfix(loss=f"{running:.3f}", refresh=False)
    network.eval()


def half_precision() -> torch.autocast:
    return torch.autocast("cpu", torch.bfloat16, enabled=torch.cpu._is_avx512_bf16_supported())


def descent(
    parameters: Iterable[nn.Parameter], rate: float, steps: int, warm_up: int = 100
) -> Callable[[Tensor], None]:
    """What takes each of so many steps down a loss."""
    listed = list(parameters)
    optimiser = torch.optim.AdamW(listed, rate, weight_decay=0.05, fused=True)
    schedule = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / warm_up, 1) * (1 + math.cos(math.pi * step / steps)) / 2
    )

    def descend(loss: Tensor) -> None:
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(listed, 2.0)
        optimiser.step()
        schedule.step()

    return descend


def presence_loss(logits: Tensor, heard: Tensor, measured: Tensor) -> Tensor:
    main, weights = len(MAIN_SOURCES), torch.full(heard.shape, 0.6)
    # Recordings of street music, dogs or sirens often hold talk, birds or cars that nobody labelled.
    doubtful = heard[:, :, main : SOURCES.index("wind")].any(2, keepdim=True)
    weights[:, :, :main] = torch.where(heard[:, :, :main], HEARD_WEIGHTS, 1 - 0.7 * doubtful.float())
    count = logits.shape[2]
    losses = F.binary_cross_entropy_with_logits(
        logits, heard[:, :, :count].float(), weights[:, :, :count], reduction="none"
    )
    return losses.sum(2)[measured].mean()


def share_loss(logits: Tensor, shares: Tensor, weights: Tensor) -> Tensor:
    return -((F.log_softmax(logits, 2) * shares).sum(2) * weights).sum(2).mean() / 255
