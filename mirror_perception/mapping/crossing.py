"""What a view's depth does at one plane: it ends before it, on it, or passes through."""

from functools import cached_property

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.core.depth import tolerance
from mirror_perception.core.plane import Plane
from mirror_perception.mapping.view import View

WALL_RELIEF = 0.05
"""Metres by which frames and skirting boards stand out from a wall."""
_LEAST_BEHIND = 0.08
"""Metres behind the plane. Less may be an error of the pose."""
_HIDING = 3
"""Tolerances by which a reading must lie in front of the plane to hide it."""


class Crossing:
    """Images are at the view's coarse size."""

    def __init__(self, plane: Plane, view: View) -> None:
        self.plane = plane
        self.view = view
        self.depth = plane.depth_along(*ray_images(view.coarse.camera))
        """Of the plane; NaN where a ray misses it."""

    @cached_property
    def behind(self) -> Array:
        """How far each reading is behind the plane, in tolerances."""
        with np.errstate(invalid="ignore", over="ignore"):
            return np.asarray((self.view.coarse.metres - self.depth) / tolerance(self.depth))

    @cached_property
    def distance_behind(self) -> Array:
        """The same in metres, across the plane."""
        with np.errstate(invalid="ignore", over="ignore"):
            return np.asarray((self.view.coarse.metres / self.depth - 1) * self.plane.distance)

    @cached_property
    def behind_or_missing(self) -> Array:
        with np.errstate(invalid="ignore"):
            return np.asarray(~(self.behind < 2) & np.isfinite(self.depth))

    @cached_property
    def through(self) -> Array:
        """Readings that are clearly behind the plane."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.behind_or_missing & (self.distance_behind > _LEAST_BEHIND))

    @cached_property
    def passes(self) -> Array:
        """Those, and holes that are wider than a sensor leaves along edges."""
        return np.asarray(self.through | (self.view.coarse.wide_holes & self.behind_or_missing))

    @cached_property
    def hidden(self) -> Array:
        """Readings in front of the plane."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.behind < -_HIDING)

    @cached_property
    def on_plane(self) -> Array:
        with np.errstate(invalid="ignore"):
            is_relief = np.abs(self.distance_behind) < WALL_RELIEF
            return np.asarray((np.abs(self.behind) < 2) | is_relief)

    @cached_property
    def pixel_size(self) -> Array:
        """Metres of the plane that each pixel spans. It grows with range and at a glance."""
        with np.errstate(over="ignore"):
            foreshortening = np.maximum(self.depth / max(self.plane.distance, 1e-3), 1)
            return np.asarray(self.depth * foreshortening / self.view.coarse.camera.fx)

    def points(self, pixels: Array) -> Array:
        """(N, 3): where the rays of these flat pixel indices meet the plane."""
        return np.asarray(self.view.coarse.rays(pixels) * self.depth.take(pixels)[:, None])
