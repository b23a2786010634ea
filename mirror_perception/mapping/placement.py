"""Keeps surfaces where the robot has them, as its frames appear, jump and get lost."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.pose import Pose, transformed
from mirror_perception.mapping.passage import LONGEST_STEP, open_passage, passage_through
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.motion.trajectory import size_of_motion

_NOTICEABLE_JUMP = 0.1
_LARGE_JUMP = 0.5
"""Metres. Keyframes from before a larger one no longer show the room where it is."""
_PASSAGE = 1.2
"""Metres: the stretch of path in which a passage through a surface is looked for."""


class Placement:
    def __init__(self, store: SurfaceStore) -> None:
        self._store = store
        self.pose: Pose | None = None
        """The camera's latest."""
        self._links: dict[str, Pose] = {}
        """Where the origin of each frame that has been left lies in a later one."""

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
        if 0 < step < LONGEST_STEP and pose.epoch is None:
            self._open_passages(pose)

    def _open_passages(self, pose: Pose) -> None:
        store = self._store
        for surface in store.index(pose.frame, unlisted=True).near(pose.position, _PASSAGE / 2):
            if surface.is_declared or surface not in store:
                continue
            path = np.vstack([store.trajectory.latest(_PASSAGE), pose.position])
            if (u := passage_through(surface, path)) is not None:
                open_passage(surface, u)
                store.settle(surface)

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
        if size > _LARGE_JUMP:
            store.keyframes.clear()
        if motion is None:
            store.doubt_localisation()
        for surface in store:
            if surface.frame != frame or surface.is_declared:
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
