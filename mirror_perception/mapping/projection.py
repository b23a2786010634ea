"""Where a surface falls in a view, and what the depth says there. Nothing here writes."""

from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.core.depth import LEAST_REFLECTION, tolerance
from mirror_perception.core.patches import Patches
from mirror_perception.core.regions import Region, Window
from mirror_perception.mapping.crossing import Crossing
from mirror_perception.mapping.grid import FREE, GLASS, UNKNOWN, WALL
from mirror_perception.mapping.surface import Surface, is_behind, plane_of
from mirror_perception.mapping.view import View, dilated, opened

FARTHEST = 20.0
"""Metres beyond which a surface is not looked for."""
SURE_RANGE = 6.0
"""Metres. From farther off, the depth is too rough to move or to extend a surface."""
_POOR_PIXEL = 0.12
"""Metres of the plane."""
_ONWARD = 1.0
"""Metres by which glass is taken to go on, until a result of the network says so."""
_FILLS_VIEW = 0.6
"""Of the image. A network may not see a mirror this large, having too little of its border."""
_DRAGGED = 0.4
"""Metres by which someone who walks past can drag a pose from the images along."""
_FEW_HOLES, _MOSTLY_HOLES = 0.03, 0.25
_LARGE_HOLE = 0.02


class Projection(Crossing):
    """Images are at the view's coarse size."""

    def __init__(self, surface: Surface, to_camera: Array, view: View, slack: float = 0.0) -> None:
        """`slack` is how far drift may have moved it, in metres."""
        super().__init__(plane_of(to_camera), view)
        self.surface = surface
        self.to_camera = to_camera
        self.slack = slack
        x, y = ray_images(view.coarse.camera)
        axes, centre = to_camera[:3, :2].T, to_camera[:3, 3]
        self.u, self.v = (
            (a * x + b * y + c) * self.depth - offset
            for (a, b, c), offset in zip(axes.tolist(), (axes @ centre).tolist(), strict=True)
        )
        self.labels = surface.grid.labels_at(self.u, self.v)
        self.glass = self.labels == GLASS
        self._detail: tuple[Window, Array] | None = None

    @property
    def is_from_behind(self) -> bool:
        return is_behind(self.to_camera)

    @property
    def fills_view(self) -> bool:
        return bool(self.glass.mean() > _FILLS_VIEW)

    @cached_property
    def is_sharp(self) -> Array:
        """Where the plane is near enough, and faces the camera enough, to move or extend it."""
        with np.errstate(invalid="ignore"):
            return np.asarray((self.depth < SURE_RANGE) & (self.pixel_size < _POOR_PIXEL))

    def _within(self, margin: float) -> Array:
        """The plane up to this many metres from the glass's bounding rectangle."""
        (left, low), (right, high) = (
            self.surface.bounds + np.array([[-margin], [margin]])
        ).tolist()
        with np.errstate(invalid="ignore"):
            return np.asarray((self.u > left) & (self.u < right) & (self.v > low) & (self.v < high))

    @cached_property
    def extended(self) -> Array:
        """The glass, with the reflections that adjoin it: on ground that was never seen, and on
        wall that the glass may have slipped along. Space that was seen to be real is left out."""
        surface, metres = self.surface, self.view.coarse.metres
        if surface.is_declared or not surface.has_plane or not self.glass.any():
            return self.glass
        with np.errstate(invalid="ignore"):
            reflects = (self.behind > 3) & (self.distance_behind > LEAST_REFLECTION)
            reflects |= np.isnan(metres) & dilated(reflects, 3)
            if (surface.holes or 0) > _MOSTLY_HOLES:
                low, high = surface.bounds[:, 1].tolist()
                beside = (self.v > low) & (self.v < high) & (self.depth < SURE_RANGE)
                reflects |= self.view.coarse.wide_holes & beside
        slack = self.slack if self.view.pose.epoch is None else max(self.slack, _DRAGGED)
        slip = slack * self.view.coarse.camera.fx / float(self.depth[self.glass].mean())
        near_wall = (self.labels == WALL) & dilated(self.glass, 2 + min(round(slip), 20))
        fringe = self.behind_or_missing & dilated(self.glass, 2) & (self.labels != FREE)
        is_new = (self.labels == UNKNOWN) & self.is_sharp & self._within(_ONWARD)
        onward = opened(reflects) & (near_wall | is_new)
        return np.asarray(Patches(fringe | onward).touching(self.glass) | self.glass)

    @cached_property
    def too_near(self) -> Array:
        """Holes that may be something nearer than the camera can measure, and not the glass."""
        holes = self.view.coarse.wide_holes
        if not (over_glass := holes & self.extended).any():
            return over_glass
        # Whoever stands that near hides the wall above or below the glass as well.
        patches = Patches(holes)
        hides_wall = opened(
            holes & (self.labels == WALL) & ~dilated(self.glass, 2) & self.view.coarse.inner
        )
        spans = self.u[hides_wall & patches.touching(over_glass)]
        with np.errstate(invalid="ignore"):
            suspect = (self.u >= spans.min(initial=np.inf)) & (self.u <= spans.max(initial=-np.inf))
        if (self.surface.holes or 0) <= _FEW_HOLES:
            large = patches.larger_than(_LARGE_HOLE * holes.size)
            if self.surface.holes is None:
                # Nothing is known of a declared surface. A body reaches the image's bottom.
                has_readings = over_glass.sum() < 0.8 * self.glass.sum()
                large &= patches.touching(np.arange(len(holes))[:, None] == len(holes) - 1)
                large &= has_readings
            suspect |= large
        return dilated(holes & suspect)

    @property
    def is_concealed(self) -> bool:
        """Whether it is behind a wall, so that a hole before it is a hole in that wall."""
        around = dilated(self.glass, 3)
        shows = around & ~self.hidden & np.isfinite(self.view.coarse.metres)
        hidden = (self.hidden & around).sum()
        return bool(not shows.any() and hidden > 0.5 * around.sum())

    def depth_in(self, window: Window) -> Array:
        """Of the plane, in a window of the full image."""
        if self._detail is None or self._detail[0] != window:
            self._detail = window, self.plane.depth_in(self.view.camera, window)
        return self._detail[1]

    def in_detail(self, glass: Array) -> Region | None:
        """Coarse `glass` at full size, where the depth decides its border."""
        view = self.view
        if not glass.any():
            return None
        reach = glass
        if self.surface.has_plane and not self.surface.is_declared:
            reach = glass | (dilated(glass) & ~((self.labels == FREE) & self.behind_or_missing))
        left, top, width, height = cv2.boundingRect(dilated(reach).view(np.uint8))
        across, down = np.divide(view.camera.size, view.coarse.camera.size)
        window = (
            slice(round(top * down), round((top + height) * down)),
            slice(round(left * across), round((left + width) * across)),
        )
        metres = view.metres[window]

        def enlarged(image: Array) -> Array:
            part = image[top : top + height, left : left + width].view(np.uint8) * np.uint8(255)
            return cv2.resize(part, metres.shape[::-1]) > 127

        if not self.surface.has_plane:
            return Region(window, enlarged(glass))
        depth = self.depth_in(window)
        with np.errstate(invalid="ignore"):
            behind = (metres - depth) / tolerance(depth)
            inside = ~(behind < 1.5) & enlarged(reach) | (behind > -3) & enlarged(
                glass & self.glass
            )
        if self.too_near.any():
            inside &= ~(enlarged(self.too_near) & np.isnan(metres))
        return Region(window, inside & np.isfinite(depth))
