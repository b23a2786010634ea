"""One camera's way through a building, with a pose for each frame: recorded, or from the images."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import Pose, transformed
from mirror_perception.detection.depth_monitor import check_unit
from mirror_perception.mapping.localiser import Localiser
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.messages.lidar import Sweep
from mirror_perception.motion.floor_estimator import FloorEstimator
from mirror_perception.survey.smoothing import PoseSmoother

START_FRAME = "camera_start"
"""Of a drive with no poses: on the floor below the first frame's camera, with x ahead and z up."""
_ASSUMED_HEIGHT = 1.0


@dataclass(frozen=True, eq=False)
class Shot:
    """A recorded frame, which is decoded only if it is asked for."""

    time: float
    """Seconds into the drive."""
    pose: Pose | None
    decode: Callable[[], Frame]
    drop: Callable[[InputError], None]
    """Names and counts it as a bad frame."""


@dataclass(frozen=True, eq=False)
class Moment(Shot):
    """A shot that has a pose."""

    pose: Pose


class Drive(ABC):
    is_damaged = False

    def __init__(self, source: Path, name: str, frame: str, length: int) -> None:
        """`frame` is that of its poses, and `length` the expected number of shots."""
        self.source = source
        self.name = name
        self.frame = frame
        self.has_poses = frame != START_FRAME
        self.has_floor = self.has_poses
        self.seconds = 0.0
        self._length = length
        self._floor = FloorEstimator()
        self._smoother = PoseSmoother(frame)
        self._level = np.eye(4)
        self._epoch: int | None = None
        self.frames = self.unplaced = self.motion_losses = self._decoded = 0

    @abstractmethod
    def recorded(self) -> Iterator[Shot | tuple[float, Sweep]]:
        """From the start. It counts `dropped` anew."""

    @property
    @abstractmethod
    def dropped(self) -> int: ...

    @property
    @abstractmethod
    def cause(self) -> str:
        """The likely one, if no frame could be used."""

    @property
    def is_odometry(self) -> bool:
        return self.frame.rpartition("/")[2] == "odom"

    @property
    def path(self) -> Array:
        """(N, 3)"""
        return transformed(np.array(self._smoother.path), self._level)

    def read(self, title: str) -> Iterator[Moment | tuple[float, Sweep]]:
        """Frames, and the lidar's sweeps with their times. After it, `placed` can be used. It
        can be read again, and gives the same."""
        smoother = PoseSmoother(self.frame)
        localiser = Localiser(SurfaceMap())
        self.frames = self.unplaced = self.motion_losses = self._decoded = 0
        with tqdm(desc=title, total=self._length or None, unit="frame") as progress:
            for item in self.recorded():
                if not isinstance(item, Shot):
                    yield item
                    continue
                progress.update()
                self.seconds = item.time
                if moment := self._with_pose(item, localiser):
                    self.frames += 1
                    smoother.add(moment.time, moment.pose)
                    yield moment
        if not self._decoded and (self.dropped or not self.frames):
            raise InputError(f"no frame of {self.source} could be used: {self.cause}")
        smoother.finish()
        self._smoother = smoother

    def placed(self, time: float, pose: Pose) -> Array:
        """The best 4x4 into `frame`, for a pose that `read` gave."""
        return np.asarray(self._level @ self._smoother.corrected(time, pose))

    def decoded(self, shot: Shot) -> Frame | None:
        """None for a bad frame, which is named."""
        try:
            frame = shot.decode()
            assert frame.depth is not None
            if not self._floor.knows_unit:
                check_unit(frame.depth)
                self._floor.update(frame, frame.depth, np.zeros(frame.size[::-1], bool))
        except InputError as error:
            shot.drop(error)
            return None
        self._decoded += 1
        return frame

    def _with_pose(self, shot: Shot, localiser: Localiser) -> Moment | None:
        if not self.has_poses:
            return self._from_images(shot, localiser)
        if shot.pose is None:
            self.unplaced += 1
            return None
        return Moment(shot.time, shot.pose, shot.decode, shot.drop)

    def _from_images(self, shot: Shot, localiser: Localiser) -> Moment | None:
        if (frame := self.decoded(shot)) is None:
            return None
        # Each epoch begins where the last one ended, which is the best guess there is.
        pose = localiser.locate(replace(frame, pose=None)).pose
        self.motion_losses += bool(self.frames) and pose.epoch != self._epoch
        self._epoch = pose.epoch
        if not self.has_floor:
            mount = self._floor.best(frame.mount)
            self.has_floor = mount.height is not None
            if self.has_floor or not self.frames:
                self._level = _levelling(pose.matrix, mount.rotation, mount.height)
        return Moment(shot.time, Pose(pose.matrix, START_FRAME), lambda: frame, shot.drop)


def _levelling(camera: Array, to_level: Array, height: float | None) -> Array:
    """The 4x4 from the first camera's optical frame to START_FRAME, from a later camera's pose in
    it and its mount."""
    up = camera[:3, :3] @ to_level[2]
    left = np.cross(up, (0, 0, 1))
    left /= np.linalg.norm(left)
    level = np.eye(4)
    level[:3, :3] = np.cross(left, up), left, up
    level[2, 3] = (height or _ASSUMED_HEIGHT) - up @ camera[:3, 3]
    return level
