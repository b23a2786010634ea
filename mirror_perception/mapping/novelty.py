"""Whether a view shows anything that the network has not just judged."""

from collections import deque
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.core.depth import tolerance
from mirror_perception.mapping.view import View

_MEMORY = 1.0
"""Seconds for which a view stays judged."""
_SAME_PLACE, _NEW_SHARE, _OTHER_LIGHT = 0.1, 0.025, 12
"""Metres, a share of the image, and grey levels."""
_STEP, _NOMINAL_RANGE, _MOST_VIEWS = 4, 3.0, 8
_WINDOW = np.ones((5, 5), np.uint8)


@dataclass(frozen=True, eq=False)
class _Judged:
    view: View

    @cached_property
    def limits(self) -> Array:
        """(3, pixels): the nearest and the farthest reading around each, and whether a hole is."""
        metres = self.view.coarse.metres
        nearest = cv2.erode(np.nan_to_num(metres, nan=1e3), _WINDOW)
        farthest = cv2.dilate(np.nan_to_num(metres), _WINDOW)
        holes = cv2.dilate(np.isnan(metres).view(np.uint8), _WINDOW)
        limits = nearest - 2 * tolerance(nearest), farthest + 2 * tolerance(farthest), holes
        return np.array(limits, np.float32).reshape(3, -1)

    def covers(self, view: View, points: Array, is_hole: Array) -> bool:
        then, now, camera = self.view.pose.smooth, view.pose.smooth, self.view.coarse.camera
        is_alike = (then.frame, self.view.picture, self.view.video) == (
            now.frame,
            view.picture,
            view.video,
        )
        if not is_alike or np.linalg.norm(now.position - then.position) > _SAME_PLACE:
            return False
        motion = (np.linalg.inv(then.matrix) @ now.matrix).astype(np.float32)
        moved = (motion[:3, :3] @ points + motion[:3, 3:]).T
        moved[:, 2] = np.maximum(moved[:, 2], 1e-3)
        rows, columns = np.rint(camera.project(moved)).clip(-1, 1e4).astype(int)
        inside = (rows >= 0) & (rows < camera.height) & (columns >= 0) & (columns < camera.width)
        nearest, farthest, holes = self.limits.take(rows * camera.width + columns, 1, mode="clip")
        is_same = np.where(is_hole, holes > 0, (moved[:, 2] > nearest) & (moved[:, 2] < farthest))
        is_lit_alike = abs(_light(view) - _light(self.view)) < _OTHER_LIGHT
        return is_lit_alike and bool(np.mean(inside & is_same) > 1 - _NEW_SHARE)


class JudgedViews:
    def __init__(self) -> None:
        self._judged: deque[_Judged] = deque(maxlen=_MOST_VIEWS)

    def add(self, view: View) -> None:
        self._judged.appendleft(_Judged(view))

    def discard(self, view: View) -> None:
        self._judged = deque((each for each in self._judged if each.view is not view), _MOST_VIEWS)

    def clear(self) -> None:
        self._judged.clear()

    def cover(self, view: View) -> bool:
        """Whether one of them showed nearly all of it, as it is now, from about the same place."""
        while self._judged and not 0 <= view.stamp - self._judged[-1].view.stamp < _MEMORY:
            self._judged.pop()
        part, coarse = np.s_[_STEP // 2 :: _STEP, _STEP // 2 :: _STEP], view.coarse
        x, y, z = (image[part].ravel() for image in (*ray_images(coarse.camera), coarse.metres))
        # Thin holes flicker along every edge.
        is_hole = coarse.wide_holes[part].ravel()
        kept = is_hole | np.isfinite(z)
        z = np.where(is_hole, np.float32(_NOMINAL_RANGE), z)
        points = np.array([x * z, y * z, z])[:, kept]
        return bool(kept.any()) and any(
            each.covers(view, points, is_hole[kept]) for each in self._judged
        )


def _light(view: View) -> float:
    return float(view.coarse.color[::8, ::8].mean())
