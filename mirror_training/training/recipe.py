"""What the training loop needs to know about a network."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence, Set
from pathlib import Path
from typing import Any

from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import Optimizer

from mirror_perception.core.arrays import Array
from mirror_training.checkpoint import Checkpoint
from mirror_training.datasets.labelled import Source
from mirror_training.networks.base import Network
from mirror_training.training.plan import Plan


class Recipe(nn.Module, ABC):
    network: Network
    arguments: dict[str, Any]
    """Plain values that rebuild `network`."""
    items: int
    """In one epoch."""
    start: Checkpoint | None = None
    """The weights that it fine-tunes. Their terms carry over."""
    trained_on: Set[int] = frozenset()
    """The fingerprints of the pictures that teach it mirrors."""
    round_steps = 10**9
    """How often `begin_round` is called."""
    largest_gradient: float | None = None
    """The norm that gradients are clipped to."""

    @abstractmethod
    def __init__(self, plan: Plan, sources: Sequence[Source], backbone_folder: Path | None) -> None:
        super().__init__()

    def begin_round(self, progress: float) -> None:
        """The only place to change what `draw` does."""

    def finish(self) -> None:
        """After the last step."""

    @abstractmethod
    def draw(self, item: int, rng: Generator) -> dict[str, Array]:
        """One sample. Within a round it depends on its arguments alone, so runs resume exactly."""

    @abstractmethod
    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Named losses, already weighted."""

    @abstractmethod
    def optimizer(self, rate: float) -> Optimizer: ...

    @abstractmethod
    def schedule(self, progress: float) -> float:
        """The learning rate's multiplier, as `progress` goes from 0 to 1."""


def warm_cosine(progress: float) -> float:
    return min(progress / 0.04 + 0.01, (1 + math.cos(math.pi * progress)) / 2)
