"""Keeps obstacles that have left the view above or below, until they are seen to be gone."""

import math

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.pose import transformed
from mirror_perception.correction.beams import BEAMS, FIRST_ANGLE, STEP, Band, beam_of
from mirror_perception.correction.profile import Profile

_CELL = 0.025
_SAME_THING = 0.06
"""Metres."""
_MARGIN = 1, 6
"""Rows at the view's lower edge in which nothing is seen to be gone: from the place where it was
seen, and from another, whose pose has errors."""
_MOVED = 0.01
_MOST_GUESSES = 10
"""Frames of unknown motion through which a point is carried as if the camera stood still."""
_X, _Y, _TOP, _BOTTOM, _TRAVEL, _GUESSES = range(6)


class BlindZone:
    def __init__(self) -> None:
        self._points = np.zeros((0, 6))
        """In the level frame, with heights above the floor."""

    def move(self, motion: Array | None) -> None:
        """The 4x4 takes the last level frame to the new one."""
        points = self._points
        if motion is None:
            points[:, _GUESSES] += 1
            self._points = points[points[:, _GUESSES] <= _MOST_GUESSES]
            return
        moved = transformed(points[:, :3] * (1, 1, 0), motion)[:, :2]
        points[:, _TRAVEL] += np.linalg.norm(moved - points[:, :2], axis=1)
        points[:, :2] = moved

    def update(self, profile: Profile, found: Array, band: Band) -> Array:
        """Takes in this frame's `nearest_readings`. Returns (BEAMS,) ranges of what is kept from
        earlier ones in the bearings in view, and Inf where there is nothing."""
        ranges, beams = np.hypot(*self._points.T[:2]), beam_of(*self._points.T[:2])
        in_view = (beams >= profile.beams[0]) & (beams <= profile.beams[-1])
        kept = ranges < band.farthest
        kept[in_view] &= ~self._is_seen(self._points[in_view], profile)
        shown = kept & in_view & (ranges >= band.nearest)
        shown[shown] = ranges[shown] < found[0, beams[shown]] - _SAME_THING / 2
        # A point stands for its cell, which covers more beams as it comes nearer.
        apart = np.abs(profile.beams - beams[shown, None]) * STEP * ranges[shown, None]
        nearest = np.full(BEAMS, np.inf)
        covered = np.where(apart <= _CELL, ranges[shown, None], np.inf)
        nearest[profile.beams] = covered.min(axis=0, initial=np.inf)

        points = np.vstack([self._new_points(profile, found, band), self._points[kept]])
        cells = np.rint(points[:, _X] / _CELL) + 1j * np.rint(points[:, _Y] / _CELL)
        self._points = points[np.unique(cells, return_index=True)[1]]
        return nearest

    @staticmethod
    def _is_seen(points: Array, profile: Profile) -> Array:
        """Whether the camera sees its place. If it is still there, this frame has it afresh."""
        columns, ranges = beam_of(*points.T[:2]) - profile.beams[0], np.hypot(*points.T[:2])
        slopes = (points[:, [_TOP, _BOTTOM]].T - profile.camera_height) / np.maximum(ranges, 1e-3)
        top, bottom = np.rint(profile.row_of(slopes)).astype(int)
        lowest = profile.in_view.argmax(axis=0)[columns]
        highest = len(profile.ranges) - 1 - profile.in_view[::-1].argmax(axis=0)[columns]
        margin = np.where(points[:, _TRAVEL] > _MOVED, _MARGIN[1], _MARGIN[0])
        shows = (top >= lowest + margin) & (bottom <= highest + 1)
        reading = profile.ranges[np.minimum(top, highest).clip(0), columns]
        with np.errstate(invalid="ignore"):
            return np.asarray(shows & (reading > ranges - _SAME_THING))

    @staticmethod
    def _new_points(profile: Profile, found: Array, band: Band) -> Array:
        (ranges, heights), bearings = found[:, profile.beams], FIRST_ANGLE + STEP * profile.beams
        with np.errstate(invalid="ignore"):
            face = np.abs(profile.ranges - ranges) < _SAME_THING
            face &= (profile.heights > band.bottom_at(ranges)) & (profile.heights < band.highest)
            face_heights = np.vstack([np.where(face, profile.heights, math.nan), heights])
            places = ranges * np.cos(bearings), ranges * np.sin(bearings)
        extent = np.fmax.reduce(face_heights), np.fmin.reduce(face_heights)
        return np.column_stack([*places, *extent, np.zeros((len(ranges), 2))])[np.isfinite(ranges)]
