"""The camera's pose and mount from TF, by the frames of REP 105."""

from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.pose import CameraMount, Pose, rigid, rotation_vector
from mirror_perception.motion.transform_buffer import TransformBuffer

_BASES = ("base_footprint", "base_link")
_LOWEST_CAMERA = 0.03
"""Metres. A base frame that is nearer to the camera's height than this is not on the floor."""
_LONGEST_LAG = 0.5
"""Seconds."""
_OPTICAL = rigid(rotation_vector(CameraMount(None).rotation))


@dataclass(frozen=True)
class Placement:
    pose: Pose | None = None
    mount: CameraMount | None = None
    is_jointed: bool = False
    """Whether the mount can change from one frame to the next."""
    is_body_frame: bool = False
    """Whether the images are stamped with a frame that has x ahead and z up, as Gazebo's can be.
    The pose and the mount are the optical frame's all the same."""


class TfPoses:
    def __init__(self, world_frame: str) -> None:
        """Where TF does not reach `world_frame` yet, poses are in odom. `none` gives no poses."""
        self.buffer, self.world = TransformBuffer(), world_frame
        self._body_frame = "", False

    def is_linked(self, frame: str) -> bool:
        return bool(self._paths(frame)[0])

    def is_ready(self, frame: str, stamp: float) -> bool:
        """Whether no transform that is still on its way could change the placement."""
        return self.buffer.reaches(self._paths(frame)[0] or self._to_base(frame), stamp)

    def place(self, frame: str, stamp: float) -> Placement:
        (smooth, corrections), to_base, pose = self._paths(frame), self._to_base(frame), None
        matrix, on_base = (self.buffer.lookup(p, stamp) if p else None for p in (smooth, to_base))
        is_body_frame = self._is_body_frame(frame, matrix if on_base is None else on_base)
        to_frame = _OPTICAL if is_body_frame else np.eye(4)
        if matrix is not None:
            (pose,) = self._poses([matrix @ to_frame], smooth, corrections, stamp)
        if on_base is None:
            return Placement(pose, is_body_frame=is_body_frame)
        on_base = on_base @ to_frame
        # Rounded, so that a joint's jitter does not make the scan's table of beams anew.
        height, down = round(float(on_base[2, 3]), 3), -on_base[2, :3].round(3)
        mount = CameraMount.of(height if height > _LOWEST_CAMERA else None, down)
        is_jointed = mount.height is not None and self.buffer.moves(to_base)
        return Placement(pose, mount, is_jointed, is_body_frame)

    def sweep(self, frame: str, start: float, end: float) -> tuple[Pose, Pose] | None:
        """A lidar's poses at two stamps. TF's latest stands in for one that is late."""
        smooth, corrections = self._paths(frame)
        if not smooth or not self.buffer.reaches(smooth, start - _LONGEST_LAG):
            return None
        is_late = not self.buffer.reaches(smooth, start)
        first, last = (self.buffer.lookup(smooth, stamp) for stamp in (start, end))
        if first is None and is_late:
            first = self.buffer.lookup(smooth, 0)
        if first is None:
            return None
        poses = self._poses([first, first if last is None else last], smooth, corrections, start)
        return poses[0], poses[1]

    def to_world(self, frame: str) -> Array | None:
        """The latest 4x4 from any frame to the world's."""
        path = self.buffer.ancestors(frame)
        is_linked = self.world in path
        return self.buffer.lookup(path[: path.index(self.world) + 1], 0) if is_linked else None

    def belongs_to_robot(self, frame: str, camera: str) -> bool:
        """Whether hanging `frame` on the camera's would give it a second parent, or make a loop."""
        parents = self.buffer.ancestors(frame)[1:2]
        is_standard = frame.rpartition("/")[2] in (*_BASES, "odom", "map")
        return (
            is_standard or frame in self.buffer.ancestors(camera) or parents not in ([], [camera])
        )

    def _poses(
        self, matrices: list[Array], smooth: list[str], corrections: list[str], stamp: float
    ) -> list[Pose]:
        poses = [Pose(matrix, smooth[-1]) for matrix in matrices]
        if not corrections:
            return poses
        correction = self.buffer.held(corrections, stamp)
        return [Pose(correction @ pose.matrix, self.world, pose) for pose in poses]

    def _is_body_frame(self, frame: str, to_level: Array | None) -> bool:
        """As an optical frame, it would look at the ceiling."""
        if self._body_frame[0] != frame and to_level is not None:
            looks_up = to_level[2, 2] > 0.5 and abs(to_level[2, 1]) < 0.3
            self._body_frame = frame, bool(looks_up) and "optical" not in frame
        return self._body_frame == (frame, True)

    def _paths(self, frame: str) -> tuple[list[str], list[str]]:
        """From the camera to odom, and from there to the world. Either may be empty."""
        if self.world == "none":
            return [], []
        path = self.buffer.ancestors(frame)
        if has_world := self.world in path[1:]:
            path = path[: path.index(self.world) + 1]
        odom = _index_of(("odom",), path[:-1] if has_world else path)
        if odom is None:
            return path * has_world, []
        return path[: odom + 1], path[odom:] * has_world

    def _to_base(self, frame: str) -> list[str]:
        base = _index_of(_BASES, path := self.buffer.ancestors(frame))
        return [] if base is None else path[: base + 1]


def _index_of(names: tuple[str, ...], path: list[str]) -> int | None:
    """Of the first name that is in the path, with any prefix such as `robot1/`."""
    plain = [frame.rpartition("/")[2] for frame in path]
    return next((plain.index(name, 1) for name in names if name in plain[1:]), None)
