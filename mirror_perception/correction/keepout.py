"""Surfaces on the floor plan, as a mask for Nav2's keep-out filter."""

from collections.abc import Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import NEAR_OPENING, Kind, SurfaceState
from mirror_perception.mapping.barrier import Barrier

UNKNOWN, FREE, OCCUPIED = -1, 0, 100
"""As in nav_msgs/OccupancyGrid."""
_RESOLUTION, _BORDER, _MOST_CELLS = 0.05, 1.0, 16_000_000
_HALF_THICKNESS = 0.05
_ABOVE_FLOOR = 0.05
"""Metres. A robot drives over anything lower."""
_SUBCELL_BITS = 4


@dataclass(frozen=True)
class GridLayout:
    """Of a grid whose rows run along x, the lowest y first."""

    origin: tuple[float, float]
    """Of the first cell's outer corner."""
    resolution: float
    shape: tuple[int, int]

    @classmethod
    def around(cls, points: Array) -> "GridLayout":
        """Its edges lie on whole metres, so that it stays as it is while the points shift."""
        if not len(points):
            return cls((0.0, 0.0), _RESOLUTION, (1, 1))
        low, high, resolution = points[:, :2].min(axis=0), points[:, :2].max(axis=0), _RESOLUTION
        while ((high - low + 4 * _BORDER) / resolution + 4).prod() > _MOST_CELLS:
            resolution *= 2
        low = np.floor(low - (border := max(_BORDER, resolution)))
        size = np.ceil(high + border) - low
        columns, rows = np.ceil(size / resolution - 1e-6).astype(int).tolist()
        return cls((float(low[0]), float(low[1])), resolution, (rows, columns))

    def cells(self, points: Array) -> Array:
        """Columns and rows, not rounded, of (..., 2 or 3) points. Centres are whole numbers."""
        return np.asarray((points[..., :2] - self.origin) / self.resolution - 0.5)

    def fill(self, image: Array, polygon: Array, value: int) -> None:
        """Paints the convex hull of points on a uint8 image of this layout."""
        corners = np.rint(self.cells(polygon).clip(-1e6, 1e6) * 2**_SUBCELL_BITS).astype(np.int32)
        cv2.fillConvexPoly(image, cv2.convexHull(corners), (value,), cv2.LINE_4, _SUBCELL_BITS)


def keepout_grid(
    barriers: Sequence[Barrier], height: float, layout: GridLayout | None = None
) -> tuple[GridLayout, Array]:
    """int8 cells for a robot of this `height`. All else is UNKNOWN, and not FREE: Nav2's filter
    would write a free cell over unknown space in the costmap."""
    lasting = (each for each in barriers if each.state is not SurfaceState.TENTATIVE)
    parts = [(each, _between(each.corners, _ABOVE_FLOOR, height)) for each in lasting]
    parts = [(each, part) for each, part in parts if len(part) and each.has_plane]
    solid = [part for each, part in parts if each.kind is not Kind.OPENING]
    layout = layout or GridLayout.around(np.vstack([np.empty((0, 3)), *solid]))
    image, half = np.zeros(layout.shape, np.uint8), max(_HALF_THICKNESS, 0.6 * layout.resolution)
    # An opening clears what was found, and not what was declared.
    for barrier, part in sorted(parts, key=lambda p: (p[0].is_declared, p[0].kind != Kind.OPENING)):
        is_opening = barrier.kind is Kind.OPENING
        across = barrier.pose[:3, 2] * (NEAR_OPENING if is_opening else half)
        layout.fill(image, np.vstack([part - across, part + across]), int(not is_opening))
    return layout, np.where(image, np.int8(OCCUPIED), np.int8(UNKNOWN))


def _between(corners: Array, low: float, high: float) -> Array:
    """The corners of the part of a (K, 3) polygon that lies between two heights, in no order."""
    heights, steps = corners[:, 2], np.roll(corners, -1, axis=0) - corners
    points = [corners[(heights >= low) & (heights <= high)]]
    for level in (low, high):
        cut = (heights < level) != (heights + steps[:, 2] < level)
        points.append(corners[cut] + steps[cut] * ((level - heights[cut]) / steps[cut, 2])[:, None])
    return np.vstack(points)
