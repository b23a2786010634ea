"""A plane in a camera's optical frame."""

from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_images
from mirror_perception.core.regions import Window


@dataclass(frozen=True)
class Plane:
    """The points p with `normal . p + distance = 0`. The unit normal faces the camera."""

    normal: tuple[float, float, float]
    distance: float
    """Metres from the camera; positive."""

    @classmethod
    def from_inverse_depth(cls, coefficients: Array) -> "Plane":
        """The plane on which `1 / depth = coefficients . ray`."""
        distance = 1 / float(np.linalg.norm(coefficients))
        x, y, z = (-float(value) * distance for value in coefficients)
        return cls((x, y, z), distance)

    def moved(self, motion: Array) -> "Plane":
        """In the frame into which the 4x4 `motion` takes points. From behind, its distance is
        negative."""
        normal = motion[:3, :3] @ self.normal
        x, y, z = normal.tolist()
        return Plane((x, y, z), self.distance - float(normal @ motion[:3, 3]))

    def depth_along(self, x: Array, y: Array) -> Array:
        """Depth in metres at which each ray (x, y, 1) meets the plane; NaN if it misses."""
        approach = np.asarray(-self.normal[0] * x - self.normal[1] * y)
        approach -= self.normal[2]
        approach[approach <= 1e-9] = np.nan
        return np.asarray(np.divide(self.distance, approach, out=approach))

    def depth_in(self, camera: Camera, window: Window) -> Array:
        """(h, w) metres, in a window of the camera's image."""
        x, y = ray_images(camera)
        return self.depth_along(x[window], y[window])

    def points_along(self, rays: Array) -> Array:
        """Where (N, 3) rays with z = 1 meet the plane. Those that miss it are left out."""
        points = rays * self.depth_along(rays[:, 0], rays[:, 1])[:, None]
        return np.asarray(points[np.isfinite(points[:, 2])])
