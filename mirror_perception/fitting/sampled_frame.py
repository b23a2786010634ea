"""What a frame says about the room as a whole: the sensor's noise, surfaces and directions."""

from functools import cached_property

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_images
from mirror_perception.core.depth import tolerance
from mirror_perception.core.pose import CameraMount
from mirror_perception.fitting.directions import dominant_directions
from mirror_perception.fitting.readings import Readings, unit

_GRID_STEP = 14
_FEWEST_BENDS = 30
_NOT_NOISE = 0.04
"""In inverse metres: 16 cm at 2 m."""
_LENGTHS = (0.01, 1000.0)
"""Metres. Readings beyond these come from no camera, and their inverses would overflow."""


class SampledFrame:
    """One frame. Everything is sampled, so the cost does not grow with its size."""

    def __init__(
        self, mask: Array, metres: Array, camera: Camera, mount: CameraMount | None = None
    ) -> None:
        """`mask` is (H, W) bool and `metres` (H, W), NaN for no reading."""
        self.mask, self.metres, self.camera = mask, metres, camera
        self.mount = mount or CameraMount(None)
        self.upright = CameraMount(None).rotation.T @ self.mount.rotation
        """3x3, from the optical frame to that of an upright, level camera, as far as is known."""
        self.step = max(float(np.hypot(*mask.shape)) / 800, 0.5)
        """Pixels in the unit of lengths in the image. It is one pixel at 640x480."""
        self.x, self.y = ray_images(camera)

        axes = (np.arange(0, side, _GRID_STEP * self.step).astype(int) for side in mask.shape)
        rows, columns = np.meshgrid(*axes, indexing="ij")
        self._lattice, inner = (rows, columns), (rows[1:-1, 1:-1], columns[1:-1, 1:-1])
        self.grid_pixels = inner[0].ravel(), inner[1].ravel()
        self.grid_shape, self.grid_masked = inner[0].shape, mask[self.grid_pixels]

        inverse = self._inverse_at(rows, columns)
        across = inverse[1:-1, 2:] + inverse[1:-1, :-2] - 2 * inverse[1:-1, 1:-1]
        down = inverse[2:, 1:-1] + inverse[:-2, 1:-1] - 2 * inverse[1:-1, 1:-1]
        self._bends = np.abs([across.ravel(), down.ravel()])
        real = self._bends[:, ~self.grid_masked]
        real = real[real < _NOT_NOISE]
        # On a plane the second difference is noise alone, and a third of a room is that plain.
        self.noise = float(np.percentile(real, 33)) if len(real) > _FEWEST_BENDS else 0.0
        """The deviation of readings, in inverse depth."""

    def read(self, rows: Array, columns: Array) -> Readings:
        """Pixels are rounded. Those outside the image have no reading."""
        rows, columns, within = self.clamp(rows, columns)
        inverse = np.where(within, self._inverse_at(rows, columns), np.nan)
        x, y = self.x[rows, columns], self.y[rows, columns]
        rays = np.stack([x, y, np.ones(x.shape)], axis=-1)
        return Readings(rays, inverse, self.tolerance(1 / inverse) * np.square(inverse))

    def clamp(self, rows: Array, columns: Array) -> tuple[Array, Array, Array]:
        """The nearest pixels of the image, and whether the positions lay within it."""
        wanted, (height, width) = (np.rint(rows), np.rint(columns)), self.mask.shape
        rows, columns = wanted[0].clip(0, height - 1), wanted[1].clip(0, width - 1)
        return rows.astype(int), columns.astype(int), (rows == wanted[0]) & (columns == wanted[1])

    def tolerance(self, depth: Array) -> Array:
        """In metres: a good sensor's, or this one's if it is noisier."""
        return np.maximum(tolerance(depth), 2.5 * self.noise * np.square(depth))

    @cached_property
    def grid(self) -> Readings:
        """At `grid_pixels`, which cover the image evenly."""
        return self.read(*self.grid_pixels)

    @cached_property
    def normals(self) -> Array:
        """(N, 3) unit normals at `grid`, facing away from the camera. NaN where it is not flat."""
        x, y = self.x[self._lattice], self.y[self._lattice]
        inverse, grid = self._inverse_at(*self._lattice), self.grid
        a = ((inverse[1:-1, 2:] - inverse[1:-1, :-2]) / (x[1:-1, 2:] - x[1:-1, :-2])).ravel()
        b = ((inverse[2:, 1:-1] - inverse[:-2, 1:-1]) / (y[2:, 1:-1] - y[:-2, 1:-1])).ravel()
        planes = np.stack([a, b, grid.inverse - a * grid.rays[:, 0] - b * grid.rays[:, 1]], axis=1)
        flat = self._bends.max(axis=0) < 1.5 * grid.slack
        return np.where(flat[:, None], unit(planes), np.nan)

    @cached_property
    def axes(self) -> Array:
        """(3, 3): the room's dominant directions as rows. The first points down."""
        flat = ~np.isnan(self.normals[:, 0])
        real = flat & ~self.grid_masked
        # Reflections are the second choice: a mirror that stands askew turns the room in it.
        normals = self.normals[real if real.sum() > 0.2 * flat.sum() else flat]
        return np.asarray(dominant_directions(normals @ self.upright.T) @ self.upright)

    def _inverse_at(self, rows: Array, columns: Array) -> Array:
        return np.asarray(1 / self.metres[rows, columns].astype(np.float64).clip(*_LENGTHS))
