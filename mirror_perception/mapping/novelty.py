"""Whether a view shows anything that the network has not just judged."""

import math
from collections import deque
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.core.depth import tolerance
from mirror_perception.core.pose import Pose
from mirror_perception.mapping.view import CoarseImages, View

_MEMORY = 2.5
"""Seconds for which a view stays judged."""
_SAME_PLACE, _NEW_SHARE, _OTHER_LIGHT = 0.1, 0.025, 12
"""Metres, a share of the image, and grey levels."""
_OTHER_VIEW, _VIEWS_TOGETHER = 0.12, 4
"""One of them must have lacked less than this share, or it had too little of a mirror."""
_STEP, _NOMINAL_RANGE, _MOST_VIEWS = 4, 3.0, 16
_WINDOW = np.ones((5, 5), np.uint8)


@dataclass(frozen=True, eq=False)
class _Judged:
    coarse: CoarseImages
    pose: Pose
    stamp: float
    conditions: tuple[object, ...]
    light: float

    @classmethod
    def of(cls, view: View) -> "_Judged":
        pose, light = view.pose.smooth, cv2.mean(view.coarse.color)[1]
        return cls(view.coarse, pose, view.stamp, (pose.frame, view.picture, view.video), light)

    def is_like(self, other: "_Judged") -> bool:
        return (
            self.conditions == other.conditions
            and abs(self.light - other.light) < _OTHER_LIGHT
            and math.dist(self.pose.position, other.pose.position) < _SAME_PLACE
        )

    @cached_property
    def limits(self) -> Array:
        """(3, pixels): the nearest and the farthest reading around each, and whether a hole is."""
        metres = self.coarse.metres
        nearest = cv2.erode(np.nan_to_num(metres, nan=1e3), _WINDOW)
        farthest = cv2.dilate(np.nan_to_num(metres), _WINDOW)
        holes = cv2.dilate(np.isnan(metres).view(np.uint8), _WINDOW)
        limits = nearest - 2 * tolerance(nearest), farthest + 2 * tolerance(farthest), holes
        return np.array(limits, np.float32).reshape(3, -1)

    def showed(self, points: Array, is_hole: Array, pose: Pose) -> Array:
        """For (3, N) points of a camera at `pose`: whether each was there, and in view."""
        camera = self.coarse.camera
        motion = (np.linalg.inv(self.pose.matrix) @ pose.matrix).astype(np.float32)
        moved = (motion[:3, :3] @ points + motion[:3, 3:]).T
        moved[:, 2] = np.maximum(moved[:, 2], 1e-3)
        rows, columns = np.rint(camera.project(moved)).clip(-1, 1e4).astype(int)
        inside = (rows >= 0) & (rows < camera.height) & (columns >= 0) & (columns < camera.width)
        nearest, farthest, holes = self.limits.take(rows * camera.width + columns, 1, mode="clip")
        is_same = np.where(is_hole, holes > 0, (moved[:, 2] > nearest) & (moved[:, 2] < farthest))
        return np.asarray(inside & is_same)


class JudgedViews:
    def __init__(self) -> None:
        self._judged: deque[_Judged] = deque(maxlen=_MOST_VIEWS)

    def add(self, view: View) -> None:
        self._judged.appendleft(_Judged.of(view))

    def discard(self, view: View) -> None:
        kept = (each for each in self._judged if each.coarse is not view.coarse)
        self._judged = deque(kept, _MOST_VIEWS)

    def clear(self) -> None:
        self._judged.clear()

    def cover(self, view: View) -> bool:
        """Whether they showed nearly all of it, as it is now, from about the same place."""
        while self._judged and not 0 <= view.stamp - self._judged[-1].stamp < _MEMORY:
            self._judged.pop()
        now = _Judged.of(view)
        if not (alike := [each for each in self._judged if each.is_like(now)]):
            return False
        part, coarse = np.s_[_STEP // 2 :: _STEP, _STEP // 2 :: _STEP], view.coarse
        x, y, z = (image[part].ravel() for image in (*ray_images(coarse.camera), coarse.metres))
        # Thin holes flicker along every edge.
        is_hole = coarse.wide_holes[part].ravel()
        kept = is_hole | np.isfinite(z)
        z = np.where(is_hole, np.float32(_NOMINAL_RANGE), z)
        points, ahead = np.array([x * z, y * z, z])[:, kept], now.pose.matrix[:3, 2]
        alike.sort(key=lambda each: -each.pose.matrix[:3, 2] @ ahead)
        is_hole, total = is_hole[kept], kept.sum()
        for each in alike[:_VIEWS_TOGETHER]:
            is_new = ~each.showed(points, is_hole, now.pose)
            points, is_hole = points[:, is_new], is_hole[is_new]
            if not _NEW_SHARE * total <= len(is_hole) < _OTHER_VIEW * total:
                break
        return bool(len(is_hole) < _NEW_SHARE * total)
