"""An occupancy grid on a surface's plane. Coordinates are metres: u across it, and v up it."""

from dataclasses import dataclass, replace
from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_limits
from mirror_perception.mapping.view import hull_of

UNKNOWN, GLASS, WALL, FREE = range(4)
"""Labels. WALL is anything solid in the plane, and FREE is real space behind it."""
MOST_ODDS = 3.0
"""Log-odds are clamped to this, so that a few views can follow a change."""
_LEAST_SOLID = -0.5
"""So one good view of something solid outweighs any number of empty space."""
MARGIN = 0.4
"""Metres around the glass that the grid takes in."""
PANE_GAP = 0.2
"""Metres. Pieces of glass that are closer than this are one surface."""
_CELL = 0.025
_MOST_CELLS = 1_000_000
_LONGEST_SIDE = 10_000
_SUBCELL_BITS = 4
_RECTANGULAR = 0.85
"""The share of its bounding rectangle from which an outline is that rectangle."""
_LONGER_LINES = 70
"""A percentile. What stands before a mirror only ever shortens a row, or a column."""


@dataclass(frozen=True, eq=False)
class OccupancyGrid:
    glass: Array
    """(rows along v, columns along u) float32: the log-odds that a cell is part of the surface."""
    solid: Array
    """The log-odds that the depth ends at a cell, rather than passing through."""
    origin: Array
    """u and v of the first cell's centre."""
    size: float
    """Metres a cell."""

    @classmethod
    def around(cls, points: Array) -> "OccupancyGrid":
        """An unknown grid that takes in (N, 2) points."""
        low = points.min(axis=0) - MARGIN
        extent = np.ptp(points, axis=0) + 2 * MARGIN
        size = max(_CELL, (extent.prod() / _MOST_CELLS) ** 0.5, extent.max() / _LONGEST_SIDE)
        columns, rows = np.ceil(extent / size).astype(int)
        unknown = np.zeros((rows, columns), np.float32)
        return cls(unknown, unknown, low + size / 2, float(size))

    @property
    def shape(self) -> tuple[int, ...]:
        return self.glass.shape

    @property
    def u(self) -> Array:
        """Of each column."""
        return np.asarray(self.origin[0] + self.size * np.arange(self.shape[1]))

    @property
    def v(self) -> Array:
        """Of each row."""
        return np.asarray(self.origin[1] + self.size * np.arange(self.shape[0]))

    def including(self, points: Array) -> "OccupancyGrid":
        """Grown to take in (N, 2) points, unless that would make it too large."""
        ends = self.indices(np.array([points.min(axis=0) - MARGIN, points.max(axis=0) + MARGIN]))
        before = np.floor(-ends[0]).clip(min=0).astype(int)
        after = np.floor(ends[1] + 1 - self.shape[::-1]).clip(min=0).astype(int)
        shape = before + after + self.shape[::-1]
        if shape.max() > _LONGEST_SIDE or shape.prod() > 2 * _MOST_CELLS or not any(before + after):
            return self
        padding = list(zip(before[::-1], after[::-1], strict=True))
        layers = np.pad(self.glass, padding), np.pad(self.solid, padding)
        return OccupancyGrid(*layers, self.origin - before * self.size, self.size)

    def updated(self, glass: Array | float, solid: Array | float = 0.0) -> "OccupancyGrid":
        """With these log-odds added."""
        glass = np.clip(self.glass + glass, -MOST_ODDS, MOST_ODDS)
        solid = np.clip(self.solid + solid, _LEAST_SOLID, MOST_ODDS)
        return replace(self, glass=glass.astype(np.float32), solid=solid.astype(np.float32))

    def with_glass(self, cells: Array, odds: float) -> "OccupancyGrid":
        """With these log-odds in the cells of a bool image."""
        return replace(self, glass=np.where(cells, np.float32(odds), self.glass))

    def indices(self, points: Array) -> Array:
        """Columns and rows, not rounded, of (..., 2) points."""
        return np.asarray((points - self.origin) / self.size)

    def points(self, indices: Array) -> Array:
        return np.asarray(indices * self.size + self.origin)

    def inside(self, polygon: Array) -> Array:
        """bool: the cells in a (K, 2) polygon."""
        corners = np.rint(self.indices(polygon) * 2**_SUBCELL_BITS).astype(np.int32)
        image = np.zeros(self.shape, np.uint8)
        return cv2.fillPoly(image, [corners], (1,), shift=_SUBCELL_BITS) > 0

    def labels_at(self, u: Array, v: Array) -> Array:
        """For two float32 images. NaN, and all that is off the grid, is UNKNOWN."""
        left, low = self.origin.tolist()
        columns, rows = (
            np.fmin(np.fmax(each / self.size, -2), 2 * _LONGEST_SIDE)
            for each in (u - left, v - low)
        )
        return cv2.remap(self.labels, columns, rows, cv2.INTER_NEAREST)

    def gather(self, image: Array, camera: Camera, to_camera: Array) -> Array:
        """The pixel of an image that shows each cell; 0 for a cell that is out of view.
        `to_camera` is the surface's 4x4 pose in the optical frame."""
        rows, columns = self.shape
        homography = to_camera[:3, [0, 1, 3]] @ self._to_plane
        across = np.arange(columns, dtype=np.float32)
        up = np.arange(rows, dtype=np.float32)
        x, y, z = (a * across + (b * up[:, None] + c) for a, b, c in homography.tolist())
        wide, high = ray_limits(camera)
        image_columns, image_rows = camera.pixel_maps(homography, (columns, rows))
        image_rows[(np.abs(x) >= wide * z) | (np.abs(y) >= high * z)] = -2
        return cv2.remap(image, image_columns, image_rows, cv2.INTER_NEAREST)

    def joined(self, other: "OccupancyGrid", to_other: Array) -> "OccupancyGrid":
        """With the glass of both. The 4x4 takes this plane's points to the other's."""
        flat = np.vstack([to_other[:2, [0, 1, 3]], (0, 0, 1)])
        matrix = (np.linalg.inv(other._to_plane) @ flat @ self._to_plane)[:2]
        flags = cv2.INTER_NEAREST | cv2.WARP_INVERSE_MAP
        glass, solid = (
            cv2.warpAffine(layer, matrix, self.shape[::-1], flags=flags)
            for layer in (other.glass, other.solid)
        )
        is_theirs = (self.glass == 0) | (glass > self.glass.clip(min=0))
        glass = np.where(is_theirs, glass, self.glass)
        return replace(self, glass=glass, solid=np.where(is_theirs, solid, self.solid))

    @cached_property
    def labels(self) -> Array:
        """uint8. Unknown cells amid glass, such as those behind a plant, count as glass."""
        glass = self.glass > 0
        if glass.any():
            glass |= hull_of(glass) & (self.glass == 0)
        others = (self.glass < 0) * np.where(self.solid > 0, np.uint8(WALL), np.uint8(FREE))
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
        # Stray cells along an edge would join up into a ragged border.
        kept = cv2.morphologyEx(glass, cv2.MORPH_OPEN, np.ones((2, 2), np.uint8))
        kept = cv2.dilate(kept, np.ones((3, 3), np.uint8)) & glass
        gap = np.ones((side, side), np.uint8)
        outlines = self._outlines(cv2.morphologyEx(kept, cv2.MORPH_CLOSE, gap))
        if len(outlines) > 1:
            # Pieces whose outlines touch would be merged again at once.
            filled = np.any([self.inside(each) for each in outlines], axis=0).view(np.uint8)
            joined = self._outlines(cv2.morphologyEx(filled, cv2.MORPH_CLOSE, gap))
            return min(outlines, joined, key=len)
        return outlines

    def _outlines(self, glass: Array) -> list[Array]:
        contours = cv2.findContours(glass, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]
        largest_first = sorted(contours, key=cv2.contourArea, reverse=True)
        return [self.points(_outline(each, glass)) for each in largest_first]

    @cached_property
    def wall_points(self) -> Array:
        """(N, 2): a sample of the WALL cells, without those of a frame if there are others."""
        labels = self.labels[::2, ::2]
        near = cv2.dilate((labels == GLASS).view(np.uint8), np.ones((5, 5), np.uint8)) > 0
        wall = labels == WALL
        clear = wall & ~near
        rows, columns = np.nonzero(clear if 2 * clear.sum() > (wall & near).sum() else wall)
        return self.points(2 * np.column_stack([columns, rows]))

    @property
    def _to_plane(self) -> Array:
        """The 3x3 that takes a cell's (column, row, 1) to its (u, v, 1)."""
        return np.array([(self.size, 0, self.origin[0]), (0, self.size, self.origin[1]), (0, 0, 1)])


def rectangle(bounds: Array) -> Array:
    """The corners, from the lowest and the highest u and v."""
    (left, low), (right, high) = bounds
    return np.array([(left, low), (right, low), (right, high), (left, high)])


def _outline(contour: Array, glass: Array) -> Array:
    """In cells: a rectangle through the middle of its ragged edges, or a polygon if it is none."""
    left, low, width, height = cv2.boundingRect(contour)
    corners = cv2.approxPolyDP(contour, 1.0, True)[:, 0]
    is_rectangle = cv2.contourArea(cv2.convexHull(contour)) >= _RECTANGULAR * width * height
    if len(corners) > 2 and not is_rectangle:
        return np.asarray(corners)
    part = glass[low : low + height, left : left + width]
    return rectangle(np.transpose([_ends(part), _ends(part.T)]) + np.array([left, low]))


def _ends(lines: Array) -> tuple[float, float]:
    rank = len(lines) - 1 - _LONGER_LINES * len(lines) // 100
    before, after = (np.sort(each.argmax(axis=1))[rank] for each in (lines, lines[:, ::-1]))
    return before - 1 / 2, lines.shape[1] - after - 1 / 2
