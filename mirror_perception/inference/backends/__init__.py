"""Inference engines behind one small interface. Each is imported only when it is chosen."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from mirror_perception.core.arrays import Array


class Runner(Protocol):
    """One loaded graph. Any failure to load or run it is a ModelError."""

    on_gpu: bool

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> dict[str, Array]:
        """The caller owns the returned arrays."""
        ...
