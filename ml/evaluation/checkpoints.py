"""Baselines and judges are trained once for a corpus and a setting, then kept."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import torch
from torch import nn

Network = TypeVar("Network", bound=nn.Module)


@dataclass(frozen=True)
class Checkpoints:
    folder: Path
    corpus_key: bytes

    def load_or_train(self, network: Network, setting: object, train: Callable[[Network], None]) -> Network:
        digest = hashlib.sha256(self.corpus_key + repr((setting, network)).encode()).hexdigest()
        path = self.folder / f"{digest[:24]}.pt"
        if path.exists():
            network.load_state_dict(torch.load(path, weights_only=True))
        else:
            train(network)
            self.folder.mkdir(parents=True, exist_ok=True)
            torch.save(network.state_dict(), path.with_suffix(".part"))
            path.with_suffix(".part").replace(path)
        return network.eval()
