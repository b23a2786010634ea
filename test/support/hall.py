"""A box-shaped hall with a mirror on its far wall, worked out by formula from any pose.

The world is the first camera's frame: the mirror's wall is at z = 3, and y is down.
"""

from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from support.walls import CAMERA

WALL = 3.0
RAYS = CAMERA.rays(*np.indices((120, 160)).reshape(2, -1)).reshape(120, 160, 3)


@dataclass
class Shot:
    frame: Frame
    mask: np.ndarray
    glass: np.ndarray
    """The depth of the mirror's wall."""


def pose(x=0.0, z=0.0, yaw=0.0):
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(np.array([0, np.radians(yaw), 0]))[0], (x, 0, z)
    return matrix


def shot(matrix, mirror=(-0.7, 0.7)):
    """`mirror` is its extent in x; None takes it away."""
    eye, rays = matrix[:3, 3], RAYS @ matrix[:3, :3].T + 1e-9
    glass = np.where(rays[..., 2] > 0, (WALL - eye[2]) / rays[..., 2], np.inf)
    x, y, _ = np.moveaxis(eye + rays * np.minimum(glass, 99)[..., None], 2, 0)
    mask = (mirror[0] < x) & (x < mirror[1]) & (np.abs(y) < 0.7) if mirror else x > 999
    # A reflection is the same hall, continued behind the glass.
    high = np.dstack([np.full(mask.shape, 2.5), np.full(mask.shape, 1.0), np.where(mask, 7, WALL)])
    depth = np.min((np.where(rays > 0, high, (-2.5, -1.4, -1.0)) - eye) / rays, axis=2)
    points = eye + rays * depth[..., None]
    texture = np.sin(9 * points + 2 * np.sin(5 * np.roll(points, 1, axis=2))).sum(axis=2)
    color = np.repeat(np.uint8(128 + 40 * texture)[..., None], 3, axis=2)
    return Shot(Frame(color, Depth(np.float32(depth)), CAMERA), mask, glass)
