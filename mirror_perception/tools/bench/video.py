"""A video of any size with a mirror in it, made by turning the camera of one demo frame."""

from collections.abc import Iterator

import cv2
import numpy as np

from mirror_perception import DEMO_CLIP
from mirror_perception.core.camera import Camera, Size, ray_images
from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_perception.recordings.folder import FrameFolder

_FRAME = "0014"
_FRAMES = 60
_ZOOM = 1.2
_SWAY = np.radians((2, 5))


def swaying_video(size: Size) -> Iterator[Frame]:
    """It ends where it began. At 30 frames a second it turns at up to 16 degrees a second."""
    still = FrameFolder(DEMO_CLIP).read(_FRAME)
    assert still.camera is not None
    assert still.depth is not None
    focal = _ZOOM * still.camera.fx * size[0] / still.camera.width
    camera = Camera(*size, focal, focal, (size[0] - 1) / 2, (size[1] - 1) / 2)
    x, y = ray_images(camera)
    for phase in np.linspace(0, 2 * np.pi, _FRAMES, endpoint=False):
        turn = cv2.Rodrigues(np.append(_SWAY * (np.cos(phase), np.sin(phase)), 0))[0]
        maps = still.camera.pixel_maps(turn @ np.linalg.inv(camera.matrix), size)
        depth = cv2.remap(still.depth.raw, *maps, cv2.INTER_NEAREST)
        depth = np.rint(depth / (turn[2, 0] * x + turn[2, 1] * y + turn[2, 2])).astype(np.uint16)
        yield Frame(cv2.remap(still.color, *maps, cv2.INTER_LINEAR), Depth(depth), camera)
