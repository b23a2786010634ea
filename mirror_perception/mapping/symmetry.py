"""Tests what is seen in a surface against the room before it.

Folded back at a mirror, each reading lands on something real: its twin. Folded back at a doorway,
the next room lands in mid-air.
"""

from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.pose import transformed
from mirror_perception.mapping.keyframes import Keyframes
from mirror_perception.mapping.surface import flattened

_LEAST_DEPTH = 0.25
_MOST_DEPTH = 6.0
"""Metres behind the plane, between which a reading is folded."""
_ROBOT_RADIUS = 0.7
"""Metres around the sensor. The robot was somewhere else in other keyframes."""
_MARGIN = 0.08
"""Metres by which a twin may be off, for the error of the poses."""
_MARGIN_GROWTH = 0.05
"""More for each metre from the plane, for the error of its direction."""
_WRONG_BY = 4
"""Margins by which a twin is moved, to see whether it would be found there too."""


@dataclass(frozen=True, eq=False)
class Twins:
    """For each of N readings that passed through a surface."""

    u: Array
    """Where it passed through."""
    is_found: Array
    is_missing: Array
    """Whether there is empty space in its twin's place. Neither holds where nothing was seen."""
    is_discriminative: Array
    """Whether a twin was found that would be missing for a plane elsewhere. A wall that runs on
    through a doorway is its own twin, wherever it is folded."""
    color: Array
    """(N, 3): the twin's; NaN if it is not known."""

    @classmethod
    def of(cls, readings: Array, sensor: Array, surface: Array, keyframes: Keyframes) -> "Twins":
        """The (N, 3) readings, the sensor's position and the surface's 4x4 are in the world."""
        folded = flattened(readings, surface) * (1, 1, -1)
        eye = flattened(sensor, surface)
        depths = folded[:, 2]
        u = eye[0] + (folded[:, 0] - eye[0]) * eye[2] / np.maximum(eye[2] + depths, 1e-3)
        is_robot = np.hypot(folded[:, 0] - eye[0], depths - eye[2]) < _ROBOT_RADIUS
        is_usable = (depths > _LEAST_DEPTH) & (depths < _MOST_DEPTH) & ~is_robot
        if not len(readings):
            return cls(u, is_usable, is_usable, is_usable, readings)

        margins = _MARGIN + _MARGIN_GROWTH * depths
        misplaced = folded.copy()
        misplaced[:, 2] = np.maximum(depths - _WRONG_BY * margins, _MARGIN)
        points = transformed(np.vstack([folded, misplaced]), surface)
        seen = keyframes.testify(points, np.tile(margins, 2), surface)
        is_missing, misplaced_is_missing = (seen.empty > seen.occupied).reshape(2, -1) & is_usable
        is_found = (seen.occupied[: len(u)] > 0) & is_usable & ~is_missing
        return cls(u, is_found, is_missing, is_found & misplaced_is_missing, seen.color[: len(u)])

    def __getitem__(self, selection: Array) -> "Twins":
        return Twins(*(values[selection] for values in vars(self).values()))
