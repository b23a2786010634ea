"""Stand-ins for a mirror network, from blind to eager. They work from a rendered view's truth."""

from dataclasses import dataclass, field

import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_training.scenes.sensor import blotches, roughened

_FEWEST_PIXELS = 40


@dataclass(frozen=True, eq=False)
class Things:
    """(H, W) images of the numbers of what a network might mark, with 0 for none."""

    mirrors: Array
    doorways: Array
    glass: Array
    others: Array


@dataclass(eq=False)
class Detector:
    """The chances are of marking a thing. Some things are always easier than others."""

    recall: float
    eagerness: float
    """For doorways and glass."""
    false_alarms: float
    """For each view. A tenth as many things are marked again and again."""
    knows_glass: bool
    _biases: dict[tuple[str, int], float] = field(default_factory=dict)

    @classmethod
    def random(cls, rng: Generator) -> "Detector":
        recall = rng.choice([0, rng.uniform(0.3, 0.8), 0.92, 1], p=(0.25, 0.2, 0.35, 0.2))
        eagerness = rng.choice([0.03, rng.uniform(0.1, 0.6), 1], p=(0.35, 0.45, 0.2)) * (recall > 0)
        return cls(recall, eagerness, rng.uniform(0, 0.3) * (recall > 0), rng.random() < 0.65)

    def look(self, rng: Generator, things: Things) -> tuple[Array, Array, Array | None]:
        """Its mask, that of its faint detections, and its probability of glass."""
        shape = things.mirrors.shape
        sure, faint, glass = np.zeros((3, *shape), bool)
        chances = {"mirrors": self.recall, "doorways": self.eagerness, "glass": self.eagerness}
        for kind, chance in chances.items():
            numbers = getattr(things, kind)
            is_large = np.bincount(numbers.ravel())[1:] > _FEWEST_PIXELS
            for number in (np.flatnonzero(is_large) + 1).tolist():
                luck = self._luck(rng, kind, number)
                if luck < chance:
                    sure |= drawn(rng, numbers == number)
                elif luck < chance + 0.1 * (chance > 0):
                    faint |= drawn(rng, numbers == number)
                as_glass = {"mirrors": 0.08, "doorways": 0.2, "glass": 0.75}[kind]
                if self._luck(rng, f"{kind} as glass", number) < as_glass:
                    glass |= numbers == number
        sizes = np.bincount(things.others.ravel()) / things.others.size
        for number in np.flatnonzero((sizes > 0.01) & (sizes < 0.25)).tolist():
            if self._luck(rng, "others", number) < self.false_alarms / 10:
                sure |= drawn(rng, things.others == number)
        if rng.random() < self.false_alarms:
            false = _anything(rng, things.others)
            sure, faint = (sure | false, faint) if rng.random() < 0.7 else (sure, faint | false)
        probability = glass * np.float32(rng.uniform(0.5, 1)) + np.float32(rng.uniform(0, 0.05))
        return sure, faint & ~sure, probability if self.knows_glass else None

    def _luck(self, rng: Generator, kind: str, number: int) -> float:
        """Uniform from 0 to 1, and mostly the same for one thing."""
        bias = self._biases.setdefault((kind, number), rng.random())
        return bias if rng.random() < 0.6 else rng.random()


def drawn(rng: Generator, mask: Array) -> Array:
    """A few pixels off, and at times in part."""
    if rng.random() < 0.15:
        mask = mask & (blotches(rng, mask.shape, mask.shape[0] // 2) > -0.3)
    return roughened(rng, mask) if mask.any() and rng.random() < 0.8 else mask


def _anything(rng: Generator, numbers: Array) -> Array:
    """One thing of the view, or a box that follows none."""
    row, column = rng.integers(numbers.shape)
    height, width = (np.multiply(numbers.shape, rng.uniform(0.08, 0.4, 2))).astype(int)
    box = np.zeros(numbers.shape, bool)
    box[max(row - height, 0) : row + height, max(column - width, 0) : column + width] = True
    return drawn(rng, box & (numbers == numbers[row, column]) if rng.random() < 0.5 else box)
