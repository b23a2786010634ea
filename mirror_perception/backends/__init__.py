"""Inference engines behind one small interface. Each is imported only when it is chosen."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from mirror_perception.arrays import Array
from mirror_perception.segmentation.manifest import Input


class Runner(Protocol):
    """One loaded graph. Any failure to load or run it is a ModelError."""

    on_gpu: bool

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> dict[str, Array]:
        """The caller owns the returned arrays."""
        ...


@dataclass(frozen=True)
class GraphFile:
    """A graph whose checksum has been verified."""

    path: Path
    sha256: str
    """It changes with the weights too, wherever they are kept."""
    image: Input
