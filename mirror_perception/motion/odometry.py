"""The camera's pose, from the colour and depth stream alone."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import count

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.plane import Plane
from mirror_perception.core.pose import Pose, rigid, rotation_vector
from mirror_perception.motion.alignment import align
from mirror_perception.motion.snapshot import Snapshot

_ROBOT_RADIUS = 0.6
"""Metres around the camera, at any height, that may be the robot's own body."""
_KEY_MOVE, _KEY_TURN, _KEY_FRAMES = 0.06, np.radians(4), 10
"""Frames are aligned to one key frame until the camera has left it by this much. Every change of
key adds an error that stays."""


class VisualOdometry:
    def __init__(self) -> None:
        self._epochs = count()
        self._key: tuple[Snapshot, Pose] | None = None
        self._lost_keys: dict[int | None, tuple[Snapshot, Pose]] = {}
        self._pose, self._step, self._age = _pose(np.eye(4), -1), np.eye(4), 0

    @property
    def is_running(self) -> bool:
        return self._key is not None

    def stop(self) -> None:
        """The next pose begins a new epoch."""
        self._key, self._lost_keys = None, {}

    def estimate_pose(
        self, snapshot: Snapshot, mirrors: Sequence[Plane] = (), rejoin: int | None = None
    ) -> Pose:
        """`mirrors` are those in view, in the previous frame. `rejoin` is a lost epoch to go back
        to if its last view comes again, as after a person has passed close by."""
        self._lost_keys = {c: key for c, key in self._lost_keys.items() if c == rejoin}
        pose = None
        if rejoin in self._lost_keys:
            key = self._lost_keys[rejoin]
            pose = self._located(snapshot, key, key[1].matrix, mirrors)
        if pose is None and self._key is not None:
            pose = self._located(snapshot, self._key, self._pose.matrix @ self._step, mirrors)
        if pose is None:
            pose = _pose(self._pose.matrix, next(self._epochs))
            if self._key is not None:
                self._lost_keys[self._key[1].epoch] = self._key

        unbroken = pose.epoch == self._pose.epoch
        self._step = np.linalg.inv(self._pose.matrix) @ pose.matrix if unbroken else np.eye(4)
        self._pose, self._age = pose, self._age + 1
        if not unbroken or self._has_left_key():
            self._key, self._age = (snapshot, pose), 0
        return pose

    def _located(
        self, snapshot: Snapshot, key: tuple[Snapshot, Pose], guess: Array, mirrors: Sequence[Plane]
    ) -> Pose | None:
        earlier, pose = key
        if earlier.camera != snapshot.camera:
            return None
        # A reflected room moves as a real one does. The robot's own reflection moves with it.
        to_key = np.linalg.inv(pose.matrix) @ self._pose.matrix
        planes = [plane.moved(to_key) for plane in mirrors]

        def is_still(points: Array) -> Array:
            still = np.ones(len(points), bool)
            for plane in planes:
                normal = np.array(plane.normal)
                near_image = np.linalg.norm((points + 2 * plane.distance * normal)[:, ::2], axis=1)
                still &= (near_image > _ROBOT_RADIUS) | (points @ normal + plane.distance > -0.05)
            return still

        motion = align(earlier, snapshot, np.linalg.inv(guess) @ pose.matrix, is_still)
        if motion is None:
            return None
        matrix = pose.matrix @ np.linalg.inv(motion)
        # Rounding would otherwise build up, and doubles with each guess.
        return replace(pose, matrix=rigid(rotation_vector(matrix), matrix[:3, 3]))

    def _has_left_key(self) -> bool:
        assert self._key is not None
        offset = np.linalg.inv(self._key[1].matrix) @ self._pose.matrix
        turned = np.trace(offset[:3, :3]) < 1 + 2 * np.cos(_KEY_TURN)
        return bool(turned or np.linalg.norm(offset[:3, 3]) > _KEY_MOVE or self._age >= _KEY_FRAMES)


def _pose(matrix: Array, epoch: int) -> Pose:
    return Pose(matrix, f"epoch {epoch}", epoch=epoch)
