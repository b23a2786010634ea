"""A frame reduced to what measuring the camera's motion needs. Its size is the same for all."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_images

_PIXELS = 320 * 240
_GRID_STEP = 9
_NORMAL_REACH = 4
_CORNERS = 120
_CORNER_SPACING = 16
_FAINTEST = 2e-4
"""The response of a corner of a few grey levels. Fainter ones are noise, which stands still."""


@dataclass(frozen=True, eq=False)
class Snapshot:
    grey: Array
    """(h, w) uint8."""
    metres: Array
    """(h, w), NaN for no reading."""
    camera: Camera

    @classmethod
    def of(cls, color: Array | None, metres: Array, camera: Camera) -> "Snapshot":
        """Without a usable picture, it is black, and the depth alone gives the motion."""
        color = np.zeros((2, 2, 3), np.uint8) if color is None else color
        scale = min((_PIXELS / metres.size) ** 0.5, 1)
        size = max(round(camera.width * scale), 1), max(round(camera.height * scale), 1)
        # Area averaging is slow at most ratios, and quick at exactly a half.
        double = cv2.resize(color, (2 * size[0], 2 * size[1]), interpolation=cv2.INTER_NEAREST)
        grey = cv2.resize(
            cv2.cvtColor(double, cv2.COLOR_RGB2GRAY), size, None, 0, 0, cv2.INTER_AREA
        )
        small = cv2.resize(metres, size, interpolation=cv2.INTER_NEAREST_EXACT).clip(0.01, 1000)
        return cls(grey, small, camera.resized(size))

    def points(self, rows: Array, columns: Array) -> Array:
        """(N, 3) at whole pixels; NaN without a reading."""
        (x, y), depth = ray_images(self.camera), self.metres[rows, columns].astype(np.float64)
        return np.stack([x[rows, columns] * depth, y[rows, columns] * depth, depth], axis=-1)

    @cached_property
    def surfaces(self) -> tuple[Array, Array]:
        """(N, 3) points on an even grid, where the depth is flat, and their (N, 3) unit normals."""
        reach, (height, width) = _NORMAL_REACH, self.metres.shape
        grid = np.mgrid[reach : height - reach : _GRID_STEP, reach : width - reach : _GRID_STEP]
        moves = reach * np.array([(0, 0, 0, 1, -1), (0, 1, -1, 0, 0)])[..., None]
        around = self.points(*(grid.reshape(2, 1, -1) + moves))
        inverse = 1 / around[..., 2]
        bends = np.abs([inverse[1] + inverse[2], inverse[3] + inverse[4]] - 2 * inverse[0])
        flat = bends.max(axis=0) < 0.008 + 0.01 * inverse[0]
        _, right, left, down, up = around = around[:, flat]
        normals = np.cross(right - left, down - up)
        return around.mean(axis=0), normals / np.linalg.norm(normals, axis=1, keepdims=True)

    @cached_property
    def corners(self) -> tuple[Array, Array]:
        """(N, 2) float32 columns and rows that can be followed, and their (N, 3) points."""
        half = cv2.pyrDown(self.grey)
        quality = _FAINTEST / max(float(cv2.cornerMinEigenVal(half, 3).max()), _FAINTEST)
        found = cv2.goodFeaturesToTrack(half, _CORNERS, quality, _CORNER_SPACING / 2)
        pixels = 2 * np.reshape([] if found is None else found, (-1, 2)).astype(int)
        # At a step in depth, a corner is where two things cross, and moves with neither.
        moves = np.array([(0, 0), (3, 0), (-3, 0), (0, 3), (0, -3)])[:, None]
        columns, rows = np.moveaxis(
            (pixels + moves).clip(0, np.subtract(self.camera.size, 1)), 2, 0
        )
        depths = self.metres[rows, columns]
        steady = np.fmax.reduce(np.abs(depths / depths[0] - 1)) < 0.08
        return pixels[steady].astype(np.float32), self.points(rows[0, steady], columns[0, steady])
