"""Where a remembered mirror falls in a frame."""

from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.core.depth import tolerance
from mirror_perception.core.patches import Patches
from mirror_perception.core.plane import Plane
from mirror_perception.core.regions import Region
from mirror_perception.mapping.chart import Chart
from mirror_perception.mapping.view import View

_FILLS_VIEW = 0.6
"""Of the image. A network may not see a mirror this large, having too little of its border."""
_SQUARE = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, eq=False)
class Projection:
    """Images are bool, at the view's coarse size."""

    view: View
    plane: Plane
    known: Array
    """Charted as glass."""
    unknown: Array
    """Not charted at all."""
    barred: Array
    """Charted as real space behind the plane."""
    leaks: Array
    """Readings behind the plane, and holes."""
    hidden: Array
    """Readings in front of it."""

    @classmethod
    def of(cls, chart: Chart, view: View) -> "Projection | None":
        """None if no part of the glass is in the view."""
        plane = chart.plane_in(view.pose.matrix)
        if plane.distance < 0.02:
            return None
        evidence = chart.seen_along(*ray_images(view.coarse_camera), view.pose.matrix)
        if not (known := evidence > 0.2).any():
            return None
        return cls(view, plane, known, np.abs(evidence) < 0.2, evidence < -1.3, *sides(plane, view))

    @property
    def visible(self) -> Array:
        return np.asarray(self.known & ~self.hidden)

    @property
    def fills_view(self) -> bool:
        return bool(self.known.mean() > _FILLS_VIEW)

    def overlap(self, pixels: Array) -> float:
        """As a share of the smaller of the two."""
        smaller = min(int(pixels.sum()), int(self.known.sum()))
        return float((pixels & self.known).sum() / max(smaller, 1))

    def extended(self) -> tuple[Array, Array]:
        """The glass with the reflections that adjoin it, and those of them that are new ground."""
        fringe = cv2.dilate(self.known.view(np.uint8), _SQUARE, iterations=2) > 0
        readings = np.isfinite(self.view.coarse_metres)
        # Holes lie along every edge and border. They are glass only if the glass gives holes.
        counts = readings | (readings[self.visible].sum() < 0.8 * self.visible.sum())
        wide = cv2.morphologyEx((self.leaks & counts).view(np.uint8), cv2.MORPH_OPEN, _SQUARE) > 0
        # Wall does not open. Where it seems to, the chart has slipped along it.
        reached = Patches(self.leaks & fringe | wide & ~self.barred).touching(self.known)
        return reached | self.known, reached & self.unknown & ~fringe & readings

    def in_detail(self, glass: Array) -> tuple[Region, Array]:
        """The coarse `glass` at full size, where the depth decides its border; and the plane's
        depth in that region's window."""
        view = self.view
        zones: Array = cv2.dilate(glass.view(np.uint8), _SQUARE)
        zones += cv2.erode(self.known.view(np.uint8), _SQUARE)
        left, top, width, height = cv2.boundingRect(zones)
        across, down = np.divide(view.camera.size, view.coarse_camera.size)
        window = (
            slice(round(top * down), round((top + height) * down)),
            slice(round(left * across), round((left + width) * across)),
        )
        metres, part = view.metres[window], zones[top : top + height, left : left + width]
        zones = cv2.resize(part, metres.shape[::-1], interpolation=cv2.INTER_NEAREST)
        depth = self.plane.depth_in(view.camera, window)
        with np.errstate(invalid="ignore"):
            behind = (metres - depth) / tolerance(depth)
            inside = ~(behind < 1.5) & (zones > 0) | (behind > -3) & (zones > 1)
        return Region(window, inside & np.isfinite(depth)), depth


def sides(plane: Plane, view: View) -> tuple[Array, Array]:
    """Coarse images of the readings that are behind a plane or missing, and of those in front."""
    glass = plane.depth_along(*ray_images(view.coarse_camera))
    with np.errstate(invalid="ignore", over="ignore"):
        behind = (view.coarse_metres - glass) / tolerance(glass)
        return ~(behind < 2) & np.isfinite(glass), behind < -3
