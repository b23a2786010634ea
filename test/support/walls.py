"""A flat wall with a mirror on it, worked out by formula."""

from functools import cache

import numpy as np

from mirror_perception.core.camera import Camera
from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import Settings
from mirror_perception.pipeline import Pipeline

CAMERA = Camera(160, 120, 140.0, 140.0, 79.5, 59.5)
GLASS = np.s_[30:90, 50:110]


def wall(distance=2.0, yaw=0.0):
    """Depth in metres to a wall that is `distance` away, and turned by `yaw` radians."""
    x = (np.arange(CAMERA.width) - CAMERA.cx) / CAMERA.fx
    row = distance / (np.cos(yaw) + np.sin(yaw) * x)
    return np.tile(row, (CAMERA.height, 1)).astype(np.float32)


def mask_of(window=GLASS):
    mask = np.zeros((CAMERA.height, CAMERA.width), bool)
    mask[window] = True
    return mask


def mirror_scene():
    """Colour, and millimetres in which the glass reads 4.5 m on a wall at 2 m."""
    color = np.random.default_rng(0).integers(60, 200, (15, 20, 3), np.uint8)
    return color.repeat(8, 0).repeat(8, 1), np.where(mask_of(), 4500, 2000).astype(np.uint16)


@cache
def _geometry_only():
    return Pipeline(Settings("none", "none"))


def process(raw, mask, scale=0.001, camera=CAMERA, color=None):
    color = np.zeros((*raw.shape, 3), np.uint8) if color is None else color
    frame = Frame(color, Depth(raw, scale), camera)
    return _geometry_only().process(frame, mask=mask)
