"""What a scene is made of. World coordinates are metres, with z up and the floor at z = 0."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from mirror_perception.core.arrays import Array

Vector = Sequence[float] | Array
Shape = Literal["cube", "sphere", "cylinder", "rectangle", "disk"]


@dataclass(frozen=True, eq=False)
class Finish:
    material: str
    """A name from `mirror_perception.core.materials`. "mirror" reflects."""
    albedo: Array
    """Linear RGB: (3,), or an (H, W, 3) texture."""
    roughness: float | None = None
    """Of a glossy coat; None for matt."""
    repeat: float | None = None
    """Metres that one copy of the texture covers; None stretches it over the part."""
    glow: float = 0.0
    """Emitted radiance, as a multiple of the albedo."""


@dataclass(frozen=True, eq=False)
class Part:
    """One of Mitsuba's unit shapes, placed by a 4x4 matrix. Flat shapes face their own +z."""

    shape: Shape
    transform: Array
    finish: Finish


@dataclass(frozen=True, eq=False)
class Light:
    position: Array
    intensity: Array


@dataclass(eq=False)
class Scene:
    parts: list[Part] = field(default_factory=list)
    lights: list[Light] = field(default_factory=list)

    @property
    def mirrors(self) -> list[Part]:
        return [part for part in self.parts if part.finish.material == "mirror"]

    def add(self, parts: Sequence[Part], x: float = 0, y: float = 0, turn: float = 0) -> None:
        """Turns parts about the vertical by `turn` radians, then moves them to (x, y)."""
        self.parts += moved(parts, x, y, turn)


def placement(x: float = 0, y: float = 0, turn: float = 0, lean: float = 0) -> Array:
    """The 4x4 matrix that leans a piece back about its foot, turns it, and moves it to (x, y)."""
    cos, sin = np.cos(turn), np.sin(turn)
    move = np.array([[cos, -sin, 0, x], [sin, cos, 0, y], [0, 0, 1, 0], [0, 0, 0, 1]])
    cos, sin = np.cos(lean), np.sin(lean)
    return move @ np.array([[1, 0, 0, 0], [0, cos, -sin, 0], [0, sin, cos, 0], [0, 0, 0, 1]])


def moved(
    parts: Sequence[Part], x: float = 0, y: float = 0, turn: float = 0, lean: float = 0
) -> list[Part]:
    move = placement(x, y, turn, lean)
    return [replace(part, transform=move @ part.transform) for part in parts]


def box(finish: Finish, x: Vector, y: Vector, z: Vector) -> Part:
    """A box from its (low, high) extent along each axis."""
    extent = np.array([x, y, z], float)
    return _placed("cube", finish, extent.mean(axis=1), np.diag(abs(np.diff(extent)[:, 0]) / 2))


def ball(finish: Finish, centre: Vector, radius: float) -> Part:
    return _placed("sphere", finish, centre, np.eye(3) * radius)


def post(finish: Finish, foot: Vector, radius: float, height: float) -> Part:
    return _placed("cylinder", finish, foot, np.diag([radius, radius, height]))


def sheet(finish: Finish, centre: Vector, width: float, height: float, oval: bool = False) -> Part:
    """An upright flat shape that faces +y."""
    axes = np.array([[-width / 2, 0, 0], [0, 0, 1], [0, height / 2, 0]])
    return _placed("disk" if oval else "rectangle", finish, centre, axes)


def look_at(eye: Vector, target: Vector, roll: float = 0.0) -> Array:
    """The 4x4 camera-to-world pose of an optical frame: x right, y down, z ahead."""
    ahead = np.subtract(target, eye, dtype=float)
    ahead /= np.linalg.norm(ahead)
    level = np.cross(ahead, (0, 0, 1))
    level /= np.linalg.norm(level)
    right = np.cos(roll) * level + np.sin(roll) * np.cross(ahead, level)
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, np.cross(ahead, right), ahead, eye])
    return pose


def _placed(shape: Shape, finish: Finish, origin: Vector, axes: Array) -> Part:
    transform = np.eye(4)
    transform[:3, :3], transform[:3, 3] = axes, origin
    return Part(shape, transform, finish)
