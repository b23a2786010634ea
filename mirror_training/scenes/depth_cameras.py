"""Depth cameras of several kinds, each with the faults of its kind in a strength of its own."""

from dataclasses import dataclass
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import millimetres
from mirror_training.scenes.render import View
from mirror_training.scenes.sensor import Response, any_response, blotches, edge_holes, measure

Kind = Literal["stereo", "time of flight", "filled", "exact"]
"""`filled` has had its holes painted over, as NYU's frames have."""
_KINDS: tuple[Kind, ...] = (
    *(
        "stereo",
        "stereo",
        "stereo",
        "time of flight",
        "time of flight",
        "filled",
        "filled",
        "exact",
    ),
)
_FILLED_RANGE = 8.0
"""Metres."""


@dataclass(frozen=True)
class DepthCamera:
    kind: Kind
    response: Response
    strength: float
    """From 0 to 1."""

    @classmethod
    def random(cls, rng: Generator) -> "DepthCamera":
        return cls(_KINDS[rng.integers(len(_KINDS))], any_response(rng), rng.random())

    def measure(self, rng: Generator, view: View, is_black: Array) -> Array:
        """(H, W) uint16 millimetres. `is_black` marks things that return no light."""
        metres = view.apparent_depth
        if self.kind == "exact":
            return millimetres(metres)
        metres = metres * (1 + 0.004 * self.strength * metres * blotches(rng, metres.shape, 40))
        if self.kind == "time of flight":
            return self._time_of_flight(rng, view, np.where(is_black, np.nan, metres))
        if self.kind == "filled":
            return self._filled(rng, view, metres)
        gap = 1 + round(2 * self.strength)
        return measure(rng, np.where(is_black, np.nan, metres), view.mask, self.response, gap)

    def _filled(self, rng: Generator, view: View, metres: Array) -> Array:
        inverse = np.nan_to_num(1 / metres).astype(np.float32)
        is_lost = (inverse == 0) | (metres > _FILLED_RANGE) | edge_holes(rng, inverse)
        if self.response != "reflection":
            is_lost |= view.mask & (blotches(rng, metres.shape, 24) > 1 - 1.5 * self.strength)
        known = np.dstack([inverse * ~is_lost, ~is_lost]).astype(np.float32)
        blurs = (cv2.GaussianBlur(known, (0, 0), reach) / reach**3 for reach in (1, 4, 12))
        total, weight = np.moveaxis(sum(blurs) + np.float32(1e-9) * np.array([0.1, 1]), 2, 0)
        painted = np.where(is_lost, total / weight, inverse)
        smooth = 1 / cv2.GaussianBlur(painted, (0, 0), 0.5 + 1.2 * self.strength)
        step = 0.005 + 0.034 * round(self.strength)
        return millimetres(np.rint(smooth / step) * step)

    def _time_of_flight(self, rng: Generator, view: View, metres: Array) -> Array:
        known = np.nan_to_num(metres, nan=10.0).astype(np.float32)
        # At an edge, a pixel reads something between the near and the far side.
        mixed: Array = cv2.GaussianBlur(known, (3, 3), 0.5)
        mixed += 0.006 * self.strength * rng.standard_normal(mixed.shape, np.float32)
        signal = view.color[..., 1] / np.square(known) * np.exp(blotches(rng, known.shape, 3) / 3)
        lost = (signal < 0.5 + 3 * self.strength) | (known > 9 - 4 * self.strength)
        lost |= edge_holes(rng, 1 / known) & (self.strength < 0.5)
        lost |= view.mask & (self.response == "nothing")
        return millimetres(np.where(lost, np.nan, mixed))
