"""Keeps surfaces where the robot has them, as its frames appear, jump and get lost."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import SurfaceState
from mirror_perception.core.pose import Pose, transformed
from mirror_perception.mapping.grid import IS_FREE
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.mapping.surface import Surface, flattened
from mirror_perception.mapping.trajectory import size_of_motion

_NOTICEABLE_JUMP = 0.1
_LONGEST_STEP = 1.0
"""Metres from one frame to the next. A longer one is no drive."""
_PASSAGE, _CLEAR_OF_IT, _HALF_WIDTH, _DOOR_WIDTH = 1.0, 0.25, 0.4, 1.5
"""Metres: the stretch of path that is looked at, how far before and behind a surface it must
start and end, what a robot clears to either side, and the widest surface that goes whole."""


class Placement:
    def __init__(self, store: SurfaceStore) -> None:
        self._store = store
        self.pose: Pose | None = None
        """The camera's latest."""
        self._links: dict[str, Pose] = {}
        """Where the origin of each frame that has been left lies in a later one."""
        self._driven = 0.0

    def current(self, pose: Pose) -> Pose:
        """A pose of some frames ago, after the corrections that have come since."""
        pose = pose.smooth
        while link := self._links.get(pose.frame):
            pose = Pose(link.matrix @ pose.matrix, link.frame)
        return pose

    def move_to(self, pose: Pose) -> None:
        if pose.odometry is not None:
            self.link(pose.odometry, pose)
        elif self._links.pop(pose.frame, None):
            self.pose = None
        before, trajectory = self.pose and self.current(self.pose), self._store.trajectory
        step = np.inf
        if before is not None and before.frame == pose.frame:
            step = size_of_motion(pose.matrix @ np.linalg.inv(before.matrix), before.position)
        else:
            trajectory.restart()
        self.pose = pose
        trajectory.advance(step if step < np.inf else 0.0, pose.position)
        self._driven = self._driven + step if step < _LONGEST_STEP else 0.0
        if self._driven > _PASSAGE and pose.epoch is None:
            start = trajectory.position_before(_PASSAGE)
            for surface in self._store.index(pose.frame).near(pose.position, _PASSAGE):
                self._drive_through(surface, start, pose.position)

    def link(self, old: Pose, new: Pose) -> None:
        """Two poses of one moment. What was found in the first's frame moves into the second's."""
        origin, earlier = new.matrix @ np.linalg.inv(old.matrix), self._links.get(old.frame)
        self._links[old.frame] = Pose(origin, new.frame)
        if earlier is None or earlier.frame != new.frame:
            self._store.trajectory.restart()
            for surface in (each for each in self._store if each.frame == old.frame):
                surface.pose, surface.frame = origin @ surface.pose, new.frame
                self._store.changed(surface)
                self._store.settle(surface)
        elif not np.allclose(origin, earlier.matrix, atol=1e-6, rtol=0):
            jump = origin @ np.linalg.inv(earlier.matrix)
            self._correct(jump, transformed(old.position, earlier.matrix), new.frame)

    def forget(self) -> None:
        self.pose, self._links = None, {}

    def _correct(self, jump: Array, position: Array, frame: str) -> None:
        store, size = self._store, size_of_motion(jump, position)
        start, motion = store.trajectory.spread(jump, position)
        if motion is None:
            store.doubt_localisation()
        for surface in store:
            if surface.frame != frame or surface.is_declared or surface.is_surveyed:
                continue
            if size > _NOTICEABLE_JUMP and not (motion is None and surface.is_stored):
                surface.jumped = max(surface.jumped, min(size, 1.0))
            if motion is None and not surface.is_stored:
                # The pose was wrong, or is now. Either way it stays where the robot saw it.
                surface.pose = jump @ surface.pose
            elif motion is not None and surface.placed_at >= start:
                surface.pose = motion(surface.placed_at) @ surface.pose
            else:
                continue
            store.changed(surface)

    def _drive_through(self, surface: Surface, start: Array, end: Array) -> None:
        if surface.is_declared or surface.state is SurfaceState.OPEN:
            return
        first, second = flattened(np.array([start, end]), surface.pose)
        if first[2] * second[2] > 0 or min(abs(first[2]), abs(second[2])) < _CLEAR_OF_IT:
            return
        u, v, _ = first + (second - first) * first[2] / (first[2] - second[2])
        (left, low), (right, high) = surface.bounds
        # The robot's body reaches from the floor to its camera.
        if left + 0.1 < u < right - 0.1 and low < v < high + 2:
            grid = surface.grid
            across = grid.origin[0] + grid.size * np.arange(grid.cells.shape[1])
            gone = (np.abs(across - u) < _HALF_WIDTH) | (right - left < _DOOR_WIDTH)
            surface.grid = grid.with_cells(np.where(gone & (grid.cells >= 0), IS_FREE, grid.cells))
            self._store.settle(surface)
