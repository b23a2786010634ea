"""The room as the camera and the lidar have lately seen it, in bounded memory."""

from collections import deque
from dataclasses import dataclass
from functools import lru_cache

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_limits
from mirror_perception.core.depth import tolerance
from mirror_perception.core.pose import Pose, transformed
from mirror_perception.mapping.view import View

_COLUMNS = 88
_ROWS = 66
"""Every keyframe is resampled to a pinhole image of this size."""
_WINDOW = np.ones((5, 5), np.uint8)
"""Coarse pixels by which a pose's error may move a thing."""
_SAME_PLACE = 0.4
"""Metres. A new keyframe replaces one that is this near, if it has the same heading."""
_SAME_HEADING = np.cos(np.radians(15))
_MOST_WITNESSES = 32
_FARTHEST = 7.0
"""Metres from which a keyframe's reading counts."""
_MOST_SCANS = 4
_BEARINGS = 360
_SCAN_THICKNESS = 0.1
"""Metres above and below a lidar's plane, for which its beams speak."""
_NOTHING_NEAR = 1e3


@dataclass(frozen=True, eq=False)
class Testimony:
    """For each of N points of the room."""

    occupied: Array
    """How many keyframes and scans show something there."""
    empty: Array
    """How many see past it."""
    color: Array
    """(N, 3), from a keyframe that shows it; NaN if there is none."""


class Scan:
    def __init__(self, pose: Pose, echoes: Array) -> None:
        """`echoes` are (N, 3), in the lidar's frame."""
        self.pose = pose
        self.echoes = echoes
        self._from_world = np.linalg.inv(pose.matrix)
        bearings, ranges = _polar(echoes)
        nearest = np.full(_BEARINGS, np.nan)
        farthest = nearest.copy()
        for step in (-1, 0, 1):
            np.fmin.at(nearest, (bearings + step) % _BEARINGS, ranges)
            np.fmax.at(farthest, (bearings + step) % _BEARINGS, ranges)
        self._limits = np.array([nearest, farthest])

    def testify(self, points: Array, margins: Array) -> tuple[Array, Array]:
        local = transformed(points, self._from_world)
        bearings, ranges = _polar(local)
        ranges[np.abs(local[:, 2]) > _SCAN_THICKNESS] = np.nan
        return _compare(ranges, margins, *self._limits[:, bearings])


class Keyframes:
    """They are all in one frame. When another comes, they are forgotten."""

    def __init__(self, capacity: int) -> None:
        self._poses = np.zeros((capacity, 4, 4))
        self._projections = np.zeros((capacity, 3, 4), np.float32)
        self._limits = np.zeros((capacity, _ROWS * _COLUMNS, 2), np.float16)
        """The nearest and the farthest reading around each pixel."""
        self._colors = np.zeros((capacity, _ROWS * _COLUMNS, 3), np.uint8)
        self._added = np.zeros(capacity, int)
        """The order in which they came, from 1; 0 for an empty place."""
        self._scans: deque[Scan] = deque(maxlen=_MOST_SCANS)
        self._frame = ""

    def __len__(self) -> int:
        return int(np.count_nonzero(self._added))

    def clear(self) -> None:
        self._added[:] = 0
        self._scans.clear()

    def add(self, view: View, pose: Pose) -> None:
        self._use_frame(pose.frame)
        is_near = np.linalg.norm(self._poses[:, :3, 3] - pose.position, axis=1) < _SAME_PLACE
        is_same = is_near & (self._poses[:, :3, 2] @ pose.matrix[:3, 2] > _SAME_HEADING)
        is_same &= self._added > 0
        # One that was replaced at every step would creep along with the robot.
        if is_same.any() and self._added[is_same].max() == self._added.max():
            return
        place = int(is_same.argmax() if is_same.any() else self._added.argmin())
        lens, columns, rows = _pinhole(view.coarse.camera)
        metres = view.coarse.metres
        is_missing = np.isnan(metres)
        nearest = cv2.erode(np.where(is_missing, np.float32(_NOTHING_NEAR), metres), _WINDOW)
        farthest = cv2.dilate(np.where(is_missing, np.float32(0), metres), _WINDOW)
        limits = cv2.merge([nearest * ~is_missing, farthest])
        limits, colors = (
            cv2.remap(image, columns, rows, cv2.INTER_NEAREST).reshape(_ROWS * _COLUMNS, -1)
            for image in (limits, view.coarse.blurred)
        )
        self._limits[place] = limits
        self._colors[place] = colors
        self._poses[place] = pose.matrix
        self._projections[place] = lens @ np.linalg.inv(pose.matrix)[:3]
        self._added[place] = self._added.max() + 1

    def add_scan(self, scan: Scan) -> None:
        self._use_frame(scan.pose.frame)
        self._scans.append(scan)

    def testify(self, points: Array, margins: Array, surface: Array) -> Testimony:
        """What was seen at (N, 3) points, within their margins in metres, by the keyframes and
        scans in front of the 4x4 `surface`."""
        chosen = self._witnesses(surface, points.mean(axis=0))
        homogeneous = np.vstack([points.T, np.ones(len(points))]).astype(np.float32)
        x, y, depths = np.moveaxis(self._projections[chosen] @ homogeneous, 1, 0)
        scales = 1 / np.maximum(depths, np.float32(1e-3))
        columns = x * scales
        rows = y * scales
        is_shown = (columns >= 0) & (columns < _COLUMNS) & (rows >= 0) & (rows < _ROWS)
        witnesses, numbers = np.nonzero(is_shown & (depths > 0) & (depths < _FARTHEST))
        shown = witnesses, numbers
        pixels = chosen[witnesses], rows[shown].astype(int) * _COLUMNS + columns[shown].astype(int)
        nearest, farthest = self._limits[pixels].astype(np.float32).T
        nearest[nearest == 0] = np.nan
        is_there, is_empty = _compare(depths[shown], margins[numbers], nearest, farthest)

        occupied = np.bincount(numbers[is_there], minlength=len(points))
        empty = np.bincount(numbers[is_empty], minlength=len(points))
        color = np.full(points.shape, np.nan)
        color[numbers[is_there]] = self._colors[pixels][is_there]
        for scan in self._scans:
            if (scan.pose.position - surface[:3, 3]) @ surface[:3, 2] > 0:
                is_there, is_empty = scan.testify(points, margins)
                occupied += is_there
                empty += is_empty
        return Testimony(occupied, empty, color)

    def _witnesses(self, surface: Array, around: Array) -> Array:
        """Their places, the nearest last."""
        positions = self._poses[:, :3, 3]
        is_before = (positions - surface[:3, 3]) @ surface[:3, 2] > 0
        places = np.flatnonzero(is_before & (self._added > 0))
        distances = np.linalg.norm(positions[places] - around, axis=1)
        return np.asarray(places[np.argsort(-distances)[-_MOST_WITNESSES:]])

    def _use_frame(self, frame: str) -> None:
        if frame != self._frame:
            self._frame = frame
            self.clear()


def _compare(ranges: Array, margins: Array, nearest: Array, farthest: Array) -> tuple[Array, Array]:
    """Whether readings within these limits show something at each range, and see past it."""
    margins = margins + tolerance(ranges)
    with np.errstate(invalid="ignore"):
        is_there = (nearest < ranges + margins) & (farthest > ranges - margins)
        return is_there, nearest > ranges + 2 * margins


def _polar(points: Array) -> tuple[Array, Array]:
    turns = np.arctan2(points[:, 1], points[:, 0]) / (2 * np.pi)
    return np.rint(turns * _BEARINGS).astype(int) % _BEARINGS, np.hypot(*points.T[:2])


@lru_cache
def _pinhole(camera: Camera) -> tuple[Array, Array, Array]:
    """The 3x3 of a keyframe's lens, and the camera's column and row for each of its pixels."""
    wide, high = ray_limits(camera)
    lens = np.diag([_COLUMNS / 2 / wide, _ROWS / 2 / high, 1])
    lens[:2, 2] = _COLUMNS / 2, _ROWS / 2
    centres = np.array([(1, 0, 1 / 2), (0, 1, 1 / 2), (0, 0, 1)])
    return lens, *camera.pixel_maps(np.linalg.inv(lens) @ centres, (_COLUMNS, _ROWS))
