"""A drive from a frame folder, with poses from its `poses.txt`."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import CameraMount, Pose
from mirror_perception.core.settings import CameraSettings
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.poses import POSES, read_poses
from mirror_perception.survey.drive import START_FRAME, Drive, Shot
from mirror_perception.survey.recording import LEAST_PERIOD

_LOWEST_CAMERA = 0.05
"""Metres above the floor."""
_MOST_TILT = np.radians(70)
"""Between the picture's down and the map's."""

_log = logging.getLogger(__name__)


class FolderDrive(Drive):
    """A folder has no times. Its frames count as far enough apart for each to be a keyframe."""

    def __init__(self, path: Path, settings: CameraSettings, world: str) -> None:
        self._folder = FrameFolder(path, settings.depth_scale)
        if self._folder.camera is None:
            raise InputError(f"{path} is neither a ROS 2 bag nor a frame folder with depth/")
        self._stated_mount = settings.stated_mount
        count = len(self._folder.names)
        self._poses: Sequence[Pose | None] = [None] * count
        self._faults: list[str] = []
        frame = START_FRAME
        if settings.world_of(world) != "none" and (path / POSES).exists():
            self._poses = _upright_poses(path / POSES, count, world)
            frame = world
        super().__init__(path, path.resolve().name, frame, count)

    @property
    def dropped(self) -> int:
        return len(self._faults)

    @property
    def cause(self) -> str:
        return self._faults[0]

    def recorded(self) -> Iterator[Shot]:
        self._faults = []
        for number, (name, pose) in enumerate(zip(self._folder.names, self._poses, strict=True)):
            time = number * LEAST_PERIOD
            decode = partial(self._decode, name, time, pose)
            yield Shot(time, pose, decode, partial(self._drop, name))

    def _decode(self, name: str, time: float, pose: Pose | None) -> Frame:
        mount = self._stated_mount
        if pose is not None:
            mount = CameraMount.of(float(pose.position[2]), -pose.matrix[2, :3])
        return replace(self._folder.read(name), stamp=time, pose=pose, mount=mount)

    def _drop(self, name: str, error: InputError) -> None:
        _log.warning("Dropped frame %s: %s", name, error)
        self._faults.append(str(error))


def _upright_poses(path: Path, count: int, frame: str) -> list[Pose]:
    """Many SLAM systems give poses in their first camera's frame, where no wall is upright."""
    poses = read_poses(path, count, frame)
    height = np.median([pose.position[2] for pose in poses])
    downward = np.median([-pose.matrix[2, 1] for pose in poses])
    if downward < np.cos(_MOST_TILT):
        fault = "the camera is not upright"
    elif height < _LOWEST_CAMERA:
        fault = f"the camera is at a height of {height:.2f} m"
    else:
        return poses
    raise InputError(
        f"by {path}, {fault}. Its z must point up from the floor; or give --world-frame none, "
        "to measure the motion from the images"
    )
