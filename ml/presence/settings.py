from dataclasses import dataclass


@dataclass(frozen=True)
class Recipe:
    """How a presence model is trained. The defaults make the shipped one, and a model's card keeps its own."""

    seed: int = 0
    scenes: int = 30_000
    steps: int = 8000
    batch: int = 16
    learning_rate: float = 3e-3
    slow_share: float = 0.25  # of the scenes, shown as 1 s frames
    permissive: bool = False  # use only CC0, CC BY and public domain clips
