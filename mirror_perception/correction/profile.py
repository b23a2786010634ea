"""A frame resampled by bearing and elevation, which says what each beam could not see."""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_limits
from mirror_perception.core.pose import CameraMount
from mirror_perception.correction.beams import BEAMS, FIRST_ANGLE, STEP, Band

_STEEPEST = math.radians(85)
_WIDE_HOLE = np.ones((3, 3), np.uint8)
_WIDEST_BORDER, _JAMB = 12, 14
"""Rows, and beams."""
_IN_LINE = 0.1
_ON_FLOOR = 0.15
_ARMS_LENGTH = 1.0
_ABOUT_AS_FAR = 0.2
"""Metres."""


@dataclass(frozen=True, eq=False)
class _Rays:
    """Columns are the beams in view, and rows rise by one step of the beams."""

    beams: Array
    slopes: Array
    """(rows, 1): metres up for each metre of range."""
    pixels: Array
    reach: Array
    """Metres of range for each metre of depth; NaN outside the view."""


class Profile:
    def __init__(self, metres: Array, camera: Camera, mount: CameraMount, band: Band) -> None:
        assert mount.height is not None
        rays, self._band, self.camera_height = _rays(camera, mount), band, mount.height
        self.beams, self.slopes = rays.beams, rays.slopes
        self._rows = np.arange(len(rays.slopes), dtype=np.int16)[:, None]
        with np.errstate(invalid="ignore", over="ignore"):
            self.ranges = metres.take(rays.pixels) * rays.reach
            self.in_view = np.isfinite(rays.reach) & ~(self.ranges < band.nearest)
            """The robot's own body is not."""
            self.ranges[~self.in_view] = np.nan
            self.heights = self.height_at(self.ranges)

    def height_at(self, ranges: Array | float) -> Array:
        """Of each ray, above the floor."""
        return np.asarray(self.camera_height + self.slopes * ranges)

    def row_of(self, slopes: Array) -> Array:
        """Not rounded."""
        return np.asarray((np.arctan(slopes) - math.atan(self.slopes[0, 0])) / STEP)

    def may_hide(self, ranges: Array) -> Array:
        """For each beam in view: whether something that returns nothing may stand before its range.
        A hole that hides only floor is no reason to drop an obstacle: dark floors make those."""
        band, below, lowest = self._band, self._last_reading, self.in_view.argmax(axis=0)
        with np.errstate(divide="ignore", invalid="ignore"):
            feet = np.where(self.slopes < 0, -self.camera_height / self.slopes, np.inf)
            feet = feet.take(np.maximum(below, lowest))
            stands = self.height_at(feet) > band.bottom_at(feet)
            stands &= feet < np.minimum(ranges, band.farthest) - _ABOUT_AS_FAR
            # One that comes up from below the view may be at any range, unless it is a border.
            stands |= (below < 0) & _is_no_border(self._holes & (below < 0))
            stands &= np.isinf(ranges) | (self.height_at(ranges) > _ON_FLOOR)
        return np.asarray((stands & self._holes).any(axis=0))

    def has_hole_at_top(self) -> Array:
        return _is_no_border(self._holes & (self._rows > self._last_reading[-1]))

    def passes_under(self, ranges: Array) -> Array:
        """Whether something hangs above the band before that range, other than a lintel."""
        with np.errstate(invalid="ignore"):
            steps = np.abs(np.diff([self.heights, self.ranges], axis=1, prepend=np.nan))
            tops = np.sort(np.nan_to_num(np.fmax.reduce(self.heights), posinf=0))
            is_ceiling = (steps[0] < steps[1]) & (
                self.heights > tops[len(tops) * 9 // 10] - _ON_FLOOR
            )
            hangs = (self.heights > self._band.highest) & ~is_ceiling & np.isfinite(steps[0])
            hangs &= self.ranges < np.minimum(ranges, self._band.farthest) - _ABOUT_AS_FAR
        # Noise on a ceiling makes no face of three rows.
        faces = cv2.erode(hangs.view(np.uint8), np.ones((3, 1), np.uint8), borderValue=0)
        overhead = np.where(faces > 0, self.ranges, np.inf).min(axis=0)
        under, bearings = np.isfinite(overhead), FIRST_ANGLE + STEP * self.beams
        ends = np.flatnonzero(np.diff(under, prepend=False, append=False))
        for start, stop in ends.reshape(-1, 2):
            under[start:stop] &= ~_in_line_with_wall(bearings, overhead, ranges, start, stop)
        return np.asarray(under)

    def is_free(self) -> Array:
        """Whether the camera saw past the scan's range. Floor alone says nothing of a black wall
        beyond it, and neither does a reflection under the floor."""
        band = self._band
        with np.errstate(invalid="ignore"):
            past = (self.ranges > band.farthest) & (self.height_at(band.farthest) > -_ON_FLOOR)
            # A hole with readings all round is a thing that returns nothing, at any range. One
            # above far floor is only the end of the sensor's range.
            below = self._last_reading
            is_enclosed = (below >= 0) & (self._rows < below[-1])
            is_on_floor = np.take_along_axis(np.abs(self.heights) < _ON_FLOOR, below, axis=0)
            ends = np.array([self.height_at(_ARMS_LENGTH), self.height_at(band.farthest)])
            crosses = (ends.min(axis=0) < band.highest) & (ends.max(axis=0) > band.lowest)
            floats = self._holes & is_enclosed & ~is_on_floor & crosses
        return np.asarray((past.sum(axis=0) > 1) & ~floats.any(axis=0))

    @cached_property
    def _last_reading(self) -> Array:
        """The row of the nearest one at or below each cell, or -1."""
        return np.maximum.accumulate(np.where(np.isnan(self.ranges), -1, self._rows), axis=0)

    @cached_property
    def _holes(self) -> Array:
        """Sensors leave thin ones along every edge."""
        holes = (self.in_view & np.isnan(self.ranges)).view(np.uint8)
        return cv2.morphologyEx(holes, cv2.MORPH_OPEN, _WIDE_HOLE, borderValue=0) > 0


def _is_no_border(holes: Array) -> Array:
    """For each beam, of the holes along one edge of the view. A blank border runs all along it."""
    heights = holes.sum(axis=0)
    return np.asarray(heights > min(float(np.median(heights)) + 2, _WIDEST_BORDER))


def _in_line_with_wall(
    bearings: Array, overhead: Array, ranges: Array, start: int, stop: int
) -> Array:
    """Of a run of beams, those whose overhead face continues the wall on either side of it."""
    rays = np.column_stack([np.cos(bearings), np.sin(bearings)])
    found = np.zeros(stop - start, bool)
    for side in np.s_[max(start - _JAMB, 0) : max(start - 2, 0)], np.s_[stop + 2 : stop + _JAMB]:
        if len(ranges[side]) > _JAMB / 2 and np.isfinite(ranges[side]).all():
            points = np.vstack(
                [rays[side] * ranges[side, None], rays[start:stop] * overhead[start:stop, None]]
            )
            line = np.linalg.lstsq(points, np.ones(len(points)), rcond=None)[0]
            is_on_it = np.abs(points @ line - 1) < _IN_LINE * np.linalg.norm(line)
            found |= is_on_it[len(ranges[side]) :] & is_on_it[: len(ranges[side])].all()
    return found


@lru_cache(maxsize=1)
def _rays(camera: Camera, mount: CameraMount) -> _Rays:
    bearings = FIRST_ANGLE + STEP * np.arange(BEAMS)
    slopes = np.tan(np.arange(-_STEEPEST, _STEEPEST, STEP))[:, None]
    level = np.stack(np.broadcast_arrays(np.cos(bearings), np.sin(bearings), slopes), axis=-1)
    rays = level @ mount.rotation
    limits = 1.2 * np.multiply(ray_limits(camera), rays[..., 2:])
    seen = (np.abs(rays[..., :2]) < limits).all(axis=2)
    rows, columns = np.rint(camera.project(rays[seen])).astype(int)
    inside = (rows >= 0) & (rows < camera.height) & (columns >= 0) & (columns < camera.width)
    pixels, reach = np.zeros(seen.shape, int), np.full(seen.shape, np.nan, np.float32)
    pixels[seen] = inside * (rows * camera.width + columns)
    reach[seen] = np.where(inside, 1 / rays[seen][:, 2], np.nan)
    left, top, width, height = cv2.boundingRect(np.isfinite(reach).view(np.uint8))
    window = np.s_[top : top + max(height, 1), left : left + max(width, 1)]
    return _Rays(
        np.arange(BEAMS)[window[1]],
        slopes[window[0]].astype(np.float32),
        pixels[window],
        reach[window],
    )
