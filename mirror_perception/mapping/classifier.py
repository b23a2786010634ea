"""Says from its evidence what a surface is. `make fitting` fits the weights again."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from mirror_perception.core.errors import ModelError
from mirror_perception.mapping.evidence import Cue, Evidence

WEIGHTS_FILE = Path(__file__).parents[1] / "data" / "classifier.json"
_HARMLESS = 0.25
"""What it costs to block a place that a robot cannot pass anyway, if a doorway costs 1."""


class Chances(NamedTuple):
    """They sum to 1."""

    mirror: float
    glass: float
    """A pane through which the depth shows what is really there."""
    opening: float
    """A doorway, or open space."""
    solid: float
    """What the sensor measures rightly and a robot cannot pass, such as a picture or a shelf."""

    @property
    def barrier(self) -> float:
        """From 0 to 1: the case for a mirror or glass, with each mistake weighed by its cost."""
        barrier = self.mirror + self.glass
        return barrier / (barrier + self.opening + _HARMLESS * self.solid)

    @property
    def reflector(self) -> float:
        """The same for a mirror alone."""
        return self.mirror / (self.mirror + self.opening + _HARMLESS * (self.solid + self.glass))


class ClassifierWeights(msgspec.Struct, frozen=True):
    """Of a perceptron with one hidden layer. Each layer's last row is its bias."""

    cues: list[str]
    hidden: list[list[float]]
    output: list[list[float]]
    origin: str


class Classifier:
    def __init__(self, weights: ClassifierWeights) -> None:
        if weights.cues != [cue.name.lower() for cue in Cue]:
            raise ModelError("the classifier was fitted on other cues; run `make fitting`")
        self._hidden = np.array(weights.hidden)
        self._output = np.array(weights.output)

    def __call__(self, evidence: Evidence) -> Chances:
        hidden = np.tanh(np.append(evidence.features(), 1) @ self._hidden)
        odds = np.exp(np.append(hidden, 1) @ self._output)
        return Chances(*(odds / odds.sum()).tolist())


@cache
def shipped_classifier() -> Classifier:
    return Classifier(msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=ClassifierWeights))
