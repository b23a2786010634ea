"""The room from above, before and after correction: where a phantom room is plain to see."""

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, Size
from mirror_perception.core.colors import SOLID
from mirror_perception.fitting.readings import unit
from mirror_perception.fitting.sampled_frame import SampledFrame

_PAPER, _GRID, _INK, _PHANTOM = (252, 252, 250), (226, 228, 230), (40, 44, 52), (226, 50, 40)
_MOST_POINTS = 80_000


def top_down(
    before: Array, after: Array, mask: Array, camera: Camera, size: Size
) -> tuple[Array, Array]:
    """Two maps at one scale, with 1 m squares, from two (H, W) depth images in metres."""
    stride = max(1, round((mask.size / _MOST_POINTS) ** 0.5))
    rows, columns = np.indices(mask.shape)[:, ::stride, ::stride].reshape(2, -1)
    rays, on_mirror = camera.rays(rows, columns), mask[rows, columns]
    raw, corrected = (rays * metres[rows, columns, None] for metres in (before, after))
    level = _levelling(SampledFrame(mask, before, camera).axes[0])
    seen = np.abs(_measured(np.vstack([raw, corrected]) @ level))
    half_width, reach = np.percentile(np.vstack([seen, (1, 2)]), 99.8, axis=0)
    scale = 0.92 * min(size[0] / 2 / half_width, size[1] / reach)

    def draw(points: Array, mirror_color: tuple[int, int, int]) -> Array:
        canvas, origin = _grid(size, scale)
        for selection, color in ((~on_mirror, _INK), (on_mirror, mirror_color)):
            x, y = (origin + _measured(points[selection] @ level) * (scale, -scale)).T
            counts = np.histogram2d(y, x, size[::-1], [(0, size[1]), (0, size[0])])[0]
            # Upright surfaces pile many points into a cell and come out dark; floors stay faint.
            opacity = (1 - np.exp(-0.2 * cv2.dilate(counts, np.ones((2, 2)))))[..., None]
            canvas = canvas * (1 - opacity) + opacity * color
        picture = canvas.astype(np.uint8)
        marker = (origin + np.array([(0, -9), (-6, 4), (6, 4)])).astype(np.int32)
        return cv2.fillConvexPoly(picture, marker, _INK, cv2.LINE_AA)

    return draw(raw, _PHANTOM), draw(corrected, SOLID)


def _measured(points: Array) -> Array:
    return np.asarray(points[np.isfinite(points[:, 0])])


def _levelling(down: Array) -> Array:
    """(3, 2), from optical coordinates to right and ahead."""
    right = unit(np.cross(down, (0, 0, 1)))
    return np.column_stack([right, np.cross(right, down)])


def _grid(size: Size, scale: float) -> tuple[Array, Array]:
    canvas = np.full((size[1], size[0], 3), _PAPER, np.float64)
    origin = np.array([size[0] / 2, size[1] - 8])
    columns, rows = (
        np.flatnonzero(np.diff(np.floor((np.arange(side) - start) / scale)))
        for side, start in zip(size, origin, strict=True)
    )
    canvas[rows] = canvas[:, columns] = _GRID
    return canvas, origin
