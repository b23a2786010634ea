"""Says from its evidence what a surface is. `make fitting` fits the weights again."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import ModelError
from mirror_perception.mapping.evidence import Cue, Evidence, raised

WEIGHTS_FILE = Path(__file__).parents[1] / "data" / "classifier.json"
_HARMLESS = 0.25
"""What it costs to block a place that a robot cannot pass anyway, if a doorway costs 1."""
_HARMLESS_AND_BRIEF = 0.1
"""The same for a second, and not in the keep-out mask."""


class Chances(NamedTuple):
    """They sum to 1."""

    mirror: float
    glass: float
    """A pane through which the depth shows what is really there."""
    opening: float
    """A doorway, or open space."""
    solid: float
    """What the sensor measures rightly and a robot cannot pass, such as a picture or a shelf."""

    @classmethod
    def of(cls, learnt: Array, features: Array) -> "Chances":
        """An opening that ends well above the floor stops a robot, so it counts as solid."""
        mirror, glass, opening, solid = learnt.tolist()
        blocked = opening * raised(features)
        return cls(mirror, glass, opening - blocked, solid + blocked)

    @property
    def barrier(self) -> float:
        """From 0 to 1: the case for a mirror or glass, with each mistake weighed by its cost."""
        return self._case_for(self.mirror + self.glass, _HARMLESS * self.solid)

    @property
    def at_first_sight(self) -> float:
        """The same for as long as a network marks it."""
        return self._case_for(self.mirror + self.glass, _HARMLESS_AND_BRIEF * self.solid)

    @property
    def reflector(self) -> float:
        """The same for a mirror alone."""
        return self._case_for(self.mirror, _HARMLESS * (self.solid + self.glass))

    def _case_for(self, chance: float, lesser_costs: float) -> float:
        return chance / (chance + self.opening + lesser_costs)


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
        features = evidence.features()
        hidden = np.tanh(np.append(features, 1) @ self._hidden)
        odds = np.exp(np.append(hidden, 1) @ self._output)
        return Chances.of(odds / odds.sum(), features)


@cache
def shipped_classifier() -> Classifier:
    return Classifier(msgspec.json.decode(WEIGHTS_FILE.read_bytes(), type=ClassifierWeights))
