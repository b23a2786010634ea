"""What the training loop needs to know about a network."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import Optimizer

from mirror_perception.arrays import Array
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

    @abstractmethod
    def __init__(self, plan: Plan, sources: Sequence[Source], backbone_folder: Path | None) -> None:
        super().__init__()

    @abstractmethod
    def draw(self, item: int, rng: Generator) -> dict[str, Array]:
        """One sample. It depends on its arguments alone, which lets a run resume exactly."""

    @abstractmethod
    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Named losses, already weighted."""

    @abstractmethod
    def optimizer(self, rate: float) -> Optimizer: ...

    @abstractmethod
    def schedule(self, progress: float) -> float:
        """The learning rate's multiplier, as `progress` goes from 0 to 1."""
