"""What is known for and against a surface: a running mean of each cue, which forgets."""

from dataclasses import dataclass, field
from enum import IntEnum, auto

import numpy as np

from mirror_perception.core.arrays import Array

MEMORY = 8.0
"""Good views after which a new one begins to displace the old."""


class Cue(IntEnum):
    """Each is a number from 0 to 1. `mapping/cues.py` measures them."""

    DETECTED = 0
    FAINTLY_DETECTED = auto()
    DETECTED_AS_GLASS = auto()
    STEPPED_RIM = auto()
    PLANE_CONFIDENCE = auto()

    ON_PLANE = auto()
    NO_READING = auto()
    SHALLOW = auto()
    SIZE = auto()
    FRAMED = auto()
    IN_WALL = auto()

    LOWER_EDGE = auto()
    LOWER_EDGE_HEIGHT = auto()
    SILL = auto()
    FLOOR_RUNS_IN = auto()
    JAMB = auto()

    TWINS_IN_VIEW = auto()
    MISSING_IN_VIEW = auto()
    TWINS_IN_ROOM = auto()
    MISSING_IN_ROOM = auto()
    TWINS_IN_SCAN = auto()
    MISSING_IN_SCAN = auto()
    SAME_PATTERN = auto()
    OTHER_HUE = auto()
    OWN_REFLECTION = auto()
    ADJOINS_MIRROR = auto()


NETWORK_CUES = slice(Cue.ON_PLANE)
"""Those that only a network's result can give."""
_SYMMETRY_TESTS = (
    (Cue.TWINS_IN_VIEW, Cue.MISSING_IN_VIEW),
    (Cue.TWINS_IN_ROOM, Cue.MISSING_IN_ROOM),
    (Cue.TWINS_IN_SCAN, Cue.MISSING_IN_SCAN),
)


def raised(features: Array) -> float:
    """From 0 to 1: how clearly a surface ends well above the floor."""
    return float(features[Cue.LOWER_EDGE_HEIGHT] * (1 - features[Cue.FLOOR_RUNS_IN]))


@dataclass(eq=False)
class Evidence:
    sums: Array = field(default_factory=lambda: np.zeros(len(Cue)))
    weights: Array = field(default_factory=lambda: np.zeros(len(Cue)))
    """In good views."""

    def add(self, cue: Cue, value: float, weight: float = 1.0) -> None:
        self.sums[cue] += value * weight
        self.weights[cue] += weight

    def mean(self, cue: Cue) -> float:
        """0 if it was never measured."""
        return float(self.sums[cue] / max(self.weights[cue], 1e-9))

    @property
    def views(self) -> float:
        return float(self.weights[Cue.ON_PLANE])

    @property
    def symmetry(self) -> float:
        """From -1 to 1: found twins less missing ones, by the test that speaks most for it."""
        means = self.features()
        return float(max(means[found] - means[missing] for found, missing in _SYMMETRY_TESTS))

    @property
    def footing(self) -> float:
        """From 0 to 1: how clearly something under it shows that it is no doorway."""
        means = self.features()
        return float(max(means[Cue.SILL], means[Cue.LOWER_EDGE], raised(means)))

    def scaled(self, factor: float) -> "Evidence":
        return Evidence(self.sums * factor, self.weights * factor)

    def joined(self, newer: "Evidence") -> "Evidence":
        room = (MEMORY - newer.weights).clip(min=0)
        kept = np.minimum(room / np.maximum(self.weights, 1e-9), 1)
        return Evidence(self.sums * kept + newer.sums, self.weights * kept + newer.weights)

    def without_network(self) -> "Evidence":
        rest = self.scaled(1.0)
        rest.sums[NETWORK_CUES] = 0
        rest.weights[NETWORK_CUES] = 0
        return rest

    def features(self) -> Array:
        """For the classifier: each cue's mean, shrunk while it is little known, and how well it
        is known."""
        total = self.weights + 1 / 2
        return np.concatenate([self.sums / total, self.weights / total])
