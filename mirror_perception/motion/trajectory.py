"""The path that the camera has come, and how a jump of the world frame is spread along it."""

from bisect import bisect_left
from collections.abc import Callable

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.pose import rigid, rotation_vector, transformed

_LEVER = 2.0
"""Metres. A turn counts as the distance by which it moves something this far away."""
_EXACT = 2.0
"""Metres over which odometry is better than any correction."""
_SPACING = 0.1
_MOST_POINTS = 50_000
_PLAUSIBLE = 0.3, 0.1
"""A jump that drift explains is under these metres, plus this share of the distance travelled."""


def size_of_motion(motion: Array, position: Array) -> float:
    """Metres by which a 4x4 moves what a camera at `position` sees."""
    move = np.linalg.norm(transformed(position, motion) - position)
    return float(move + _LEVER * np.linalg.norm(rotation_vector(motion)))


class Trajectory:
    def __init__(self) -> None:
        self.odometer = 0.0
        """Metres travelled, turns included."""
        self._readings: list[float] = []
        self._positions: list[Array] = []
        self._jumps: list[tuple[float, float]] = []
        """The odometer's reading and the size of each jump that no later one has outdone."""

    @property
    def uncorrected(self) -> float:
        """Metres travelled since the last jump."""
        return self.odometer - (self._jumps[-1][0] if self._jumps else 0.0)

    def restart(self) -> None:
        """The positions that follow are in another frame."""
        self._readings, self._positions, self._jumps = [], [], []

    def advance(self, distance: float, position: Array) -> None:
        self.odometer += distance
        if not self._readings or self.odometer - self._readings[-1] >= _SPACING:
            self._readings.append(self.odometer)
            self._positions.append(position.copy())
        if len(self._readings) > _MOST_POINTS:
            del self._readings[: _MOST_POINTS // 2], self._positions[: _MOST_POINTS // 2]

    def latest(self, distance: float) -> Array:
        """(N, 3): the positions over the last metres."""
        first = bisect_left(self._readings, self.odometer - distance)
        return np.reshape(self._positions[first:], (-1, 3))

    def spread(self, jump: Array, position: Array) -> tuple[float, Callable[[float], Array] | None]:
        """Takes in the 4x4 `jump`, which came with the camera at `position`. It undoes the drift
        since the last jump of its order, so it is spread evenly over the path since then, as a
        pose graph would spread it.

        Returns the odometer's reading at that start, and what gives the motion of anything that
        was placed at a later one. That is None if no drift explains the jump.
        """
        size = size_of_motion(jump, position)
        while self._jumps and self._jumps[-1][1] < size / 2:
            self._jumps.pop()
        start = self._jumps[-1][0] if self._jumps else self._readings[0]
        self._jumps = [*(each for each in self._jumps if each[1] > size), (self.odometer, size)]
        first = bisect_left(self._readings, start)
        readings = np.array([*self._readings[first:], self.odometer])
        before = np.array([*self._positions[first:], position])
        if size > _PLAUSIBLE[0] + _PLAUSIBLE[1] * (self.odometer - start):
            self._positions[first:] = list(transformed(before[:-1], jump))
            return start, None

        shares = 1 - (self.odometer - readings) / max(self.odometer - start, _SPACING)
        turn, steps = rotation_vector(jump), np.diff(before, axis=0)
        # To first order: drift turns by a few degrees at most.
        steps += np.cross(shares[1:, None] * turn, steps)
        after = np.vstack([before[0], before[0] + steps.cumsum(axis=0)])
        after += shares[:, None] * (transformed(position, jump) - after[-1])
        self._positions[first:] = list(after[:-1])

        def motion(reading: float) -> Array:
            if reading >= self.odometer - _EXACT:
                return jump
            place = min(int(np.searchsorted(readings, reading)), len(readings) - 1)
            return rigid(shares[place] * turn, after[place]) @ rigid((0, 0, 0), -before[place])

        return min(start, self.odometer - _EXACT), motion
