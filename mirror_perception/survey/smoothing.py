"""Corrects a drive's poses with what its localiser learnt later."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.pose import Pose
from mirror_perception.motion.trajectory import Trajectory, size_of_motion

_LOOP_CLOSURE = 0.2
"""Metres. A smaller jump may be the localiser's noise, which many views average out."""
_STEP = 0.15


class PoseSmoother:
    """It takes a drive's poses in order, and then gives the corrected form of any of them."""

    def __init__(self, frame: str) -> None:
        """`frame` is the best that the drive reaches."""
        self._nodes: list[tuple[float, Pose]] = []
        self._stamps, self._origins = np.empty(0), list[Array]()
        self._frame = frame

    def add(self, time: float, pose: Pose) -> None:
        """`time` must not run backward."""
        before = self._nodes[-1][1] if self._nodes else None
        if before is None or before.frame != pose.frame or _has_changed(before, pose):
            self._nodes.append((time, pose))

    def finish(self) -> None:
        origins = [_origin(pose) for _, pose in self._nodes]
        # Before the localiser's first correction, the robot was where that puts it.
        first = next((n for n, (_, p) in enumerate(self._nodes) if p.frame == self._frame), 0)
        origins[:first] = origins[first : first + 1] * first
        corrections, trajectory, readings = [np.eye(4)] * len(origins), Trajectory(), list[float]()
        smooth = [pose.smooth for _, pose in self._nodes]
        for number, (before, pose) in enumerate(pairwise(smooth[:1] + smooth)):
            earlier = origins[max(number - 1, 0)]
            position = (earlier @ pose.matrix)[:3, 3]
            trajectory.advance(distance(before, pose), position)
            jump = origins[number] @ np.linalg.inv(earlier)
            if (size := size_of_motion(jump, position)) > 1e-6:
                start, motion = trajectory.spread(jump, position)
                since = int(np.searchsorted(readings, start)) if size > _LOOP_CLOSURE else number
                for node in range(since, number):
                    step = jump if motion is None else motion(readings[node])
                    corrections[node] = step @ corrections[node]
            readings.append(trajectory.odometer)
        self._stamps = np.array([time for time, _ in self._nodes])
        self._origins = [later @ then for later, then in zip(corrections, origins, strict=True)]

    def corrected(self, time: float, pose: Pose) -> Array:
        """The 4x4 into `frame`. The pose may be another sensor's, in the same frames."""
        node = max(int(np.searchsorted(self._stamps, time, "right")) - 1, 0)
        return np.asarray(self._origins[node] @ pose.smooth.matrix)

    @property
    def path(self) -> Sequence[Array]:
        """Positions along the drive."""
        return [self.corrected(time, pose)[:3, 3] for time, pose in self._nodes]


def distance(first: Pose, second: Pose) -> float:
    """Metres, in which a turn counts too."""
    return size_of_motion(second.matrix @ np.linalg.inv(first.matrix), first.position)


def _has_changed(before: Pose, pose: Pose) -> bool:
    """Moves and corrections can cancel out."""
    return max(distance(before, pose), distance(before.smooth, pose.smooth)) > _STEP


def _origin(pose: Pose) -> Array:
    return np.asarray(pose.matrix @ np.linalg.inv(pose.smooth.matrix))
