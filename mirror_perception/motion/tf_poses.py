"""The camera's pose and mount from TF, by the frames of REP 105."""

from dataclasses import dataclass

from mirror_perception.core.pose import CameraMount, Pose
from mirror_perception.motion.transform_buffer import TransformBuffer

_BASES = ("base_footprint", "base_link")
_LOWEST_CAMERA = 0.03
"""Metres. A base frame that is nearer to the camera's height than this is not on the floor."""


@dataclass(frozen=True)
class Placement:
    pose: Pose | None = None
    mount: CameraMount | None = None
    is_jointed: bool = False
    """Whether the mount can change from one frame to the next."""


class TfPoses:
    def __init__(self, world_frame: str) -> None:
        """Where TF does not reach `world_frame` yet, poses are in odom. `none` gives no poses."""
        self.buffer, self._world = TransformBuffer(), world_frame

    def is_linked(self, frame: str) -> bool:
        return bool(self._paths(frame)[0])

    def is_ready(self, frame: str, stamp: float) -> bool:
        """Whether no transform that is still on its way could change the placement."""
        return self.buffer.reaches(self._paths(frame)[0] or self._to_base(frame), stamp)

    def place(self, frame: str, stamp: float) -> Placement:
        (smooth, corrections), to_base, pose = self._paths(frame), self._to_base(frame), None
        if smooth and (matrix := self.buffer.lookup(smooth, stamp)) is not None:
            pose = Pose(matrix, smooth[-1])
            if corrections:
                pose = Pose(self.buffer.held(corrections, stamp) @ matrix, self._world, pose)
        if not to_base or (on_base := self.buffer.lookup(to_base, stamp)) is None:
            return Placement(pose)
        # Rounded, so that a joint's jitter does not make the scan's table of beams anew.
        height, down = round(float(on_base[2, 3]), 3), -on_base[2, :3].round(3)
        mount = CameraMount.of(height, down) if height > _LOWEST_CAMERA else None
        return Placement(pose, mount, mount is not None and self.buffer.moves(to_base))

    def _paths(self, frame: str) -> tuple[list[str], list[str]]:
        """From the camera to odom, and from there to the world. Either may be empty."""
        if self._world == "none":
            return [], []
        path = self.buffer.ancestors(frame)
        if has_world := self._world in path[1:]:
            path = path[: path.index(self._world) + 1]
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
