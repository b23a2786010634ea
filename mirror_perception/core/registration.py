"""Colour and depth that share an optical centre, but not a field of view or a lens's distortion."""

from functools import lru_cache

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_images, ray_limits, same_aspect

_SAME_VIEW = 0.005
"""Of the image's size."""
_UNSEEN = (128, 128, 128)
_BATCH = 50_000
"""Pixels. OpenCV's projection takes 240 bytes for each."""


def color_seen_by(camera: Camera, color: Array, color_camera: Camera) -> Array:
    """The picture that `camera` would have taken; grey where the colour camera does not see."""
    if _is_same_view(camera, color_camera):
        return color
    return cv2.remap(color, *_maps(camera, color_camera), cv2.INTER_LINEAR, borderValue=_UNSEEN)


@lru_cache(maxsize=1)
def _is_same_view(camera: Camera, other: Camera) -> bool:
    shares = np.mgrid[0:1:5j, 0:1:5j].reshape(2, -1)
    rays = camera.rays(*(shares * np.array(camera.size)[::-1, None] - 0.5))
    theirs = (np.array(other.project(rays)) + 0.5) / np.array(other.size)[::-1, None]
    return same_aspect(camera.size, other.size) and np.allclose(shares, theirs, atol=_SAME_VIEW)


@lru_cache(maxsize=1)
def _maps(camera: Camera, color_camera: Camera) -> tuple[Array, Array]:
    x, y = ray_images(camera)
    rays = np.stack([x.ravel(), y.ravel(), np.ones(x.size, np.float32)], axis=1)
    batches = np.array_split(rays, 1 + x.size // _BATCH)
    rows, columns = np.hstack([color_camera.project(batch) for batch in batches]).reshape(
        2, *x.shape
    )
    wide, high = ray_limits(color_camera)
    columns[(np.abs(x) > wide) | (np.abs(y) > high)] = -2
    return columns.astype(np.float32), rows.astype(np.float32)
