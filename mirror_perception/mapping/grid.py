"""An occupancy grid on a surface's plane. Coordinates are metres: u across it, and v up it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_limits

UNKNOWN, GLASS, WALL, FREE = range(4)
"""Labels. WALL is anything solid in the plane, and FREE is real space behind it."""
IS_WALL, IS_FREE = -1.0, -2.0
"""Their values in `cells`."""
MARGIN = 0.4
"""Metres around the glass that the grid takes in."""
PANE_GAP = 0.2
"""Metres. Pieces of glass that are closer than this are one surface."""
_CELL = 0.025
_MOST_CELLS = 1_000_000
_LONGEST_SIDE = 10_000
_SUBCELL_BITS = 4


@dataclass(frozen=True, eq=False)
class OccupancyGrid:
    cells: Array
    """(rows along v, columns along u) float32: 0 for unknown, IS_WALL, IS_FREE, or for glass the
    seconds of clear views against it that it would outlast."""
    origin: Array
    """u and v of the first cell's centre."""
    size: float
    """Metres a cell."""

    @classmethod
    def around(cls, points: Array) -> "OccupancyGrid":
        """An unknown grid that takes in (N, 2) points."""
        low, extent = points.min(axis=0) - MARGIN, np.ptp(points, axis=0) + 2 * MARGIN
        size = max(_CELL, (extent.prod() / _MOST_CELLS) ** 0.5, extent.max() / _LONGEST_SIDE)
        columns, rows = np.ceil(extent / size).astype(int)
        return cls(np.zeros((rows, columns), np.float32), low + size / 2, float(size))

    def including(self, points: Array) -> "OccupancyGrid":
        """Grown to take in (N, 2) points, unless that would make it too large."""
        ends = self.indices(np.array([points.min(axis=0) - MARGIN, points.max(axis=0) + MARGIN]))
        before = np.floor(-ends[0]).clip(min=0).astype(int)
        after = np.floor(ends[1] + 1 - self.cells.shape[::-1]).clip(min=0).astype(int)
        shape = before + after + self.cells.shape[::-1]
        if shape.max() > _LONGEST_SIDE or shape.prod() > 2 * _MOST_CELLS or not any(before + after):
            return self
        cells = np.pad(self.cells, list(zip(before[::-1], after[::-1], strict=True)))
        return OccupancyGrid(cells, self.origin - before * self.size, self.size)

    def with_cells(self, cells: Array) -> "OccupancyGrid":
        return replace(self, cells=cells.astype(np.float32))

    def indices(self, points: Array) -> Array:
        """Columns and rows, not rounded, of (..., 2) points."""
        return np.asarray((points - self.origin) / self.size)

    def points(self, indices: Array) -> Array:
        return np.asarray(indices * self.size + self.origin)

    def inside(self, polygon: Array) -> Array:
        """bool: the cells in a (K, 2) polygon."""
        corners = np.rint(self.indices(polygon) * 2**_SUBCELL_BITS).astype(np.int32)
        image = np.zeros(self.cells.shape, np.uint8)
        return cv2.fillPoly(image, [corners], (1,), shift=_SUBCELL_BITS) > 0

    def labels_at(self, u: Array, v: Array) -> Array:
        """For two float32 images. NaN, and all that is off the grid, is UNKNOWN."""
        (left, low), limit = self.origin.tolist(), _LONGEST_SIDE + 9
        maps = (np.fmin(np.fmax(each / self.size, -9), limit) for each in (u - left, v - low))
        return cv2.remap(self.labels, next(maps), next(maps), cv2.INTER_NEAREST)

    def gather(self, image: Array, camera: Camera, to_camera: Array) -> Array:
        """The pixel of a uint8 image that shows each cell; 0 for a cell that is out of view.
        `to_camera` is the surface's 4x4 pose in the optical frame."""
        rows, columns = self.cells.shape
        homography = to_camera[:3, [0, 1, 3]] @ self._to_plane
        across, up = np.arange(columns, dtype=np.float32), np.arange(rows, dtype=np.float32)
        x, y, z = (a * across + (b * up[:, None] + c) for a, b, c in homography.tolist())
        wide, high = ray_limits(camera)
        ahead = (np.abs(x) < wide * z) & (np.abs(y) < high * z)
        maps = camera.pixel_maps(homography, (columns, rows))
        return np.asarray(cv2.remap(image, *maps, cv2.INTER_NEAREST) * ahead)

    def resampled(self, other: "OccupancyGrid", to_other: Array) -> Array:
        """The other grid's cells at this one's. The 4x4 takes this plane's points to its."""
        flat = np.vstack([to_other[:2, [0, 1, 3]], (0, 0, 1)])
        matrix = (np.linalg.inv(other._to_plane) @ flat @ self._to_plane)[:2]
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(other.cells, matrix, self.cells.shape[::-1], flags=flags)

    @cached_property
    def labels(self) -> Array:
        """uint8. Unknown cells amid glass, such as those behind a plant, count as glass."""
        glass = (self.cells > 0).view(np.uint8)
        if glass.any():
            hull = cv2.convexHull(np.vstack(_contours(glass)))
            amid = cv2.fillConvexPoly(np.zeros_like(glass), hull, (1,))
            glass = glass | (amid & (self.cells == 0))
        others = WALL * (self.cells == IS_WALL) + FREE * (self.cells == IS_FREE)
        return np.asarray(glass + others, np.uint8)

    @cached_property
    def area(self) -> float:
        """Square metres of glass."""
        return np.count_nonzero(self.labels == GLASS) * self.size**2

    @cached_property
    def pieces(self) -> list[Array]:
        """A (K, 2) polygon around each piece of glass, the largest first."""
        side = 2 * round(PANE_GAP / self.size / 2) + 1
        glass = (self.labels == GLASS).view(np.uint8)
        closed = cv2.morphologyEx(glass, cv2.MORPH_CLOSE, np.ones((side, side), np.uint8))
        contours = sorted(_contours(closed), key=cv2.contourArea, reverse=True)
        return [self.points(cv2.approxPolyDP(each, 1.5, True)[:, 0]) for each in contours]

    @cached_property
    def wall_points(self) -> Array:
        """(N, 2): a sample of the WALL cells, without those of a frame if there are others."""
        labels = self.labels[::2, ::2]
        near = cv2.dilate((labels == GLASS).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        wall, clear = labels == WALL, (labels == WALL) & ~near
        rows, columns = np.nonzero(clear if clear.sum() > 0.3 * wall.sum() else wall)
        return self.points(2 * np.column_stack([columns, rows]))

    @property
    def _to_plane(self) -> Array:
        """The 3x3 that takes a cell's (column, row, 1) to its (u, v, 1)."""
        return np.array([(self.size, 0, self.origin[0]), (0, self.size, self.origin[1]), (0, 0, 1)])


def _contours(image: Array) -> list[Array]:
    return list(cv2.findContours(image, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0])
