"""What goes into the pipeline."""

from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, Size, same_aspect, size_of
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError
from mirror_perception.core.pose import CameraMount, Pose


@dataclass(frozen=True, eq=False, init=False)
class Frame:
    """One view. Depth, where there is any, is registered to colour but may have another size."""

    color: Array
    """(H, W, 3) uint8 RGB."""
    depth: Depth | None
    camera: Camera | None
    """Intrinsics at the depth's size. Required with depth."""
    stamp: float | None
    """Seconds."""
    frame_id: str
    pose: Pose | None
    """Without one, a video's motion is measured from its images."""
    mount: CameraMount | None
    """Without one that has a height, it is measured from the floor in view."""

    def __init__(
        self,
        color: Array,
        depth: Depth | Array | None = None,
        camera: Camera | None = None,
        *,
        stamp: float | None = None,
        frame_id: str = "",
        pose: Pose | Array | None = None,
        mount: CameraMount | None = None,
    ) -> None:
        """An array for `depth` is uint16 millimetres or float32 metres. One for `pose` is the 4x4
        from the optical frame to `map`."""
        depth = Depth(depth) if isinstance(depth, np.ndarray) else depth
        pose = Pose(pose) if isinstance(pose, np.ndarray) else pose
        vars(self).update(color=color, depth=depth, camera=camera, stamp=stamp)
        vars(self).update(frame_id=frame_id, pose=pose, mount=mount)
        self._check()

    def _check(self) -> None:
        if self.color.ndim != 3 or self.color.shape[2] != 3 or self.color.dtype != np.uint8:
            raise InputError(
                f"colour must be (H, W, 3) uint8 RGB, not {self.color.shape} {self.color.dtype}"
            )
        if self.depth is None:
            return
        color, depth = size_of(self.color), self.size
        if not same_aspect(color, depth):
            raise InputError(
                f"colour is {color[0]}x{color[1]} but depth is {depth[0]}x{depth[1]}: they show "
                "different views; use the depth that the driver registers to colour"
            )
        if self.camera is None or self.camera.size != depth:
            raise InputError(f"depth needs intrinsics for its size, {depth[0]}x{depth[1]}")

    @property
    def size(self) -> Size:
        """The size of every output: the depth's, or without depth the colour's."""
        return size_of(self.color if self.depth is None else self.depth.raw)
