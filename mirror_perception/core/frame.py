"""What goes into the pipeline."""

from dataclasses import dataclass

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, Size, same_aspect, size_of
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Frame:
    """One view. Depth, where there is any, is registered to colour but may have another size."""

    color: Array
    """(H, W, 3) uint8 RGB."""
    depth: Depth | None = None
    camera: Camera | None = None
    """Intrinsics at the depth's size. Required with depth."""

    def __post_init__(self) -> None:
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
