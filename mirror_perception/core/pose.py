"""Where a camera is: in the world, and on its robot."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError


@dataclass(frozen=True, eq=False)
class Pose:
    matrix: Array
    """4x4, from the optical frame to `frame`, in metres."""
    frame: str = "map"
    odometry: "Pose | None" = None
    """The same moment in a frame that drifts but never jumps. It tells a loop closure from a
    move."""
    epoch: int | None = None
    """Of a pose from the images. Such poses relate to each other only within one epoch."""

    def __post_init__(self) -> None:
        if np.shape(self.matrix) != (4, 4) or not np.isfinite(self.matrix).all():
            raise InputError("a pose must be a 4x4 matrix of finite numbers")
        rotation = self.matrix[:3, :3]
        if np.abs(rotation @ rotation.T - np.eye(3)).max() > 0.02 or np.linalg.det(rotation) < 0:
            raise InputError("a pose must be a rotation and a translation, with no scale or flip")

    @property
    def smooth(self) -> "Pose":
        """The same moment in the frame that never jumps."""
        return self.odometry or self

    @property
    def position(self) -> Array:
        return self.matrix[:3, 3]


@dataclass(frozen=True)
class CameraMount:
    """How a camera stands over the floor. Its level frame has x ahead, y left and z up."""

    height: float | None
    """Metres; None while it is not known."""
    pitch: float = 0.0
    """Radians. As in a URDF, a positive pitch looks down, and a positive roll lowers the right."""
    roll: float = 0.0

    @classmethod
    def of(cls, height: float | None, down: Array) -> "CameraMount":
        """`down` is a vector in the optical frame."""
        x, y, z = down.tolist()
        return cls(height, math.atan2(z, math.hypot(x, y)), math.atan2(x, y))

    @property
    def quarter_turns(self) -> int:
        """From 0 to 3: how often `np.rot90` would turn an upright picture into this camera's."""
        return round(self.roll / (np.pi / 2)) % 4

    @property
    def rotation(self) -> Array:
        """3x3, from the optical frame to the level one."""
        pitch, roll = (rigid(turn)[:3, :3] for turn in ((0, self.pitch, 0), (self.roll, 0, 0)))
        return np.asarray(pitch @ roll @ np.array([[0, 0, 1], [-1, 0, 0], [0, -1, 0]]))

    def __str__(self) -> str:
        """As launch arguments."""
        return " ".join(f"camera_{name}:={value or 0:.3f}" for name, value in vars(self).items())


def rigid(turn: Array | tuple[float, ...], move: Array | tuple[float, ...] = (0, 0, 0)) -> Array:
    """The 4x4 that turns by a rotation vector, and then moves."""
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = cv2.Rodrigues(np.array(turn, float))[0], move
    return matrix


def rotation_vector(matrix: Array) -> Array:
    return cv2.Rodrigues(np.ascontiguousarray(matrix[:3, :3]))[0].ravel()


def transformed(points: Array, matrix: Array) -> Array:
    """(..., 3) points, taken through a 4x4."""
    return np.asarray(points @ matrix[:3, :3].T + matrix[:3, 3])
