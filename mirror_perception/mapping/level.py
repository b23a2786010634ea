"""Which way is down in a view, and where its floor is."""

from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.fitting.floor import find_floor, is_on_floor
from mirror_perception.fitting.readings import unit
from mirror_perception.mapping.view import View

_LOWEST_CAMERA = 0.05
"""Metres. A pose that puts the camera lower says nothing of the floor."""
_LOWEST_FURNITURE = 0.15
"""Metres above the stated floor from which a level surface is a counter or a table."""


@dataclass(frozen=True, eq=False)
class Level:
    """In the optical frame."""

    down: Array
    floor: Array | None
    """(3,) coefficients: `floor . point = 1` on it."""
    on_floor: Array
    """bool, at the coarse size."""

    @classmethod
    def of(cls, view: View) -> "Level":
        down, height = _stated(view)
        floor = find_floor(view.sampled)
        if down is not None and height is not None:
            is_furniture = floor is not None and height - _distance(floor) > _LOWEST_FURNITURE
            if floor is None or is_furniture:
                floor = down / height
        if down is None:
            down = view.sampled.axes[0] if floor is None else unit(floor)
        if floor is None:
            return cls(down, None, np.zeros(view.coarse.metres.shape, bool))
        x, y = ray_images(view.coarse.camera)
        a, b, c = floor.tolist()
        heights = (1 - (a * x + b * y + c) * view.coarse.metres) * _distance(floor)
        return cls(down, floor, is_on_floor(heights, view.coarse.metres))

    def heights(self, points: Array) -> Array:
        """Metres above the floor of (..., 3) points; NaN while the floor is not known."""
        if self.floor is None:
            return np.full(points.shape[:-1], np.nan)
        return np.asarray((1 - points @ self.floor) * _distance(self.floor))


def _stated(view: View) -> tuple[Array | None, float | None]:
    """Down and the camera's height, as far as its mount or a pose from TF gives them."""
    if view.mount is not None and view.mount.height is not None:
        return -view.mount.rotation[2], view.mount.height
    if view.pose.epoch is not None:
        return None, None
    height = float(view.pose.position[2])
    return -view.pose.matrix[2, :3], height if height > _LOWEST_CAMERA else None


def _distance(plane: Array) -> float:
    return 1 / float(np.linalg.norm(plane))
