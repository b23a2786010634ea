"""What the training loop needs to know about a network."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any

from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import Optimizer

from mirror_perception.arrays import Array


class Recipe(nn.Module, ABC):
    name: str
    network: nn.Module
    arguments: dict[str, Any]
    """Plain values that rebuild `network`."""

    @abstractmethod
    def draw(self, rng: Generator) -> dict[str, Array]:
        """One sample. It depends on `rng` alone, which makes a run repeatable."""

    @abstractmethod
    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        """Named losses, already weighted."""

    @abstractmethod
    def optimizer(self) -> Optimizer: ...

    @abstractmethod
    def rate(self, progress: float) -> float:
        """The learning rate's multiplier, as `progress` goes from 0 to 1."""
