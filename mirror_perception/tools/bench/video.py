"""A video of any size with a mirror in it, made by turning the camera of one demo frame."""

from collections.abc import Iterator

import cv2
import numpy as np

from mirror_perception import DEMO_CLIP
from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, Size, ray_images
from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import CameraMount, rigid
from mirror_perception.recordings.folder import FrameFolder

_FRAME = "0014"
_FRAMES = 60
_ZOOM = 1.2
_LEVEL = CameraMount(1.0)


def on_base(mount: CameraMount) -> Array:
    """The 4x4 from the optical frame to a base on the floor below it."""
    matrix = rigid((0, 0, 0), (0, 0, mount.height or 0))
    matrix[:3, :3] = mount.rotation
    return matrix


def swaying_video(
    size: Size,
    still: Frame | None = None,
    degrees: tuple[float, float] = (2, 5),
    mount: CameraMount = _LEVEL,
) -> Iterator[Frame]:
    """It ends where it began, and each frame has its pose. At 30 frames a second, a sway of 5
    degrees turns it at up to 16 degrees a second."""
    still = still or FrameFolder(DEMO_CLIP).read(_FRAME)
    assert still.camera is not None
    assert still.depth is not None
    focal = _ZOOM * still.camera.fx * size[0] / still.camera.width
    camera = Camera(*size, focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)
    x, y = ray_images(camera)
    for phase in np.linspace(0, 2 * np.pi, _FRAMES, endpoint=False):
        pose = rigid(np.append(np.radians(degrees) * (np.cos(phase), np.sin(phase)), 0))
        turn = pose[:3, :3]
        maps = still.camera.pixel_maps(turn @ np.linalg.inv(camera.matrix), size)
        depth = cv2.remap(still.depth.raw, *maps, cv2.INTER_NEAREST)
        depth = np.rint(depth / (turn[2, 0] * x + turn[2, 1] * y + turn[2, 2])).astype(np.uint16)
        color = cv2.remap(still.color, *maps, cv2.INTER_LINEAR)
        yield Frame(color, Depth(depth), camera, pose=on_base(mount) @ pose)
