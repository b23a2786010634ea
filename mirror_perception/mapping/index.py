"""Picks the few surfaces that a camera may see from a map of any size."""

from collections.abc import Iterator, Sequence

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_limits
from mirror_perception.core.depth import tolerance
from mirror_perception.core.pose import transformed
from mirror_perception.mapping.projection import FARTHEST
from mirror_perception.mapping.surface import Surface, lifted
from mirror_perception.mapping.view import CoarseImages

_TILE = 8
"""Coarse pixels."""
_NEAREST = 0.05


class SurfaceIndex:
    """The bounding rectangles of surfaces in one frame, as arrays. It is made anew on a change."""

    def __init__(self, surfaces: Sequence[Surface], corners: Array) -> None:
        self.surfaces, self._corners = surfaces, corners.reshape(-1, 4, 3)
        self._centres = self._corners.mean(axis=1)
        self._radii = np.linalg.norm(self._corners[:, 0] - self._centres, axis=1)

    def near(self, point: Array, distance: float) -> list[Surface]:
        gaps = np.linalg.norm(self._centres - point, axis=1) - self._radii
        return [self.surfaces[number] for number in np.flatnonzero(gaps < distance).tolist()]

    def in_view(self, pose: Array, coarse: CoarseImages, depth: Array) -> Iterator[Surface]:
        """Those that are not wholly behind `depth`, the nearest first. That coarse image has Inf
        where anything may show. The caller may lower it between one surface and the next."""
        ahead = (self._centres - pose[:3, 3]) @ pose[:3, 2]
        numbers = np.flatnonzero((ahead > -self._radii) & (ahead < FARTHEST + self._radii))
        x, y, z = np.moveaxis(transformed(self._corners[numbers], np.linalg.inv(pose)), 2, 0)
        wide, high = ray_limits(coarse.camera)
        outside = np.array([x > wide * z, -x > wide * z, y > high * z, -y > high * z, z < 0])
        kept = ~outside.all(axis=2).any(axis=0)
        if not kept.any():
            return
        numbers, x, y, z = numbers[kept], x[kept], y[kept], z[kept]
        nearest, covers = z.min(axis=1), _tiles_of(x, y, z, coarse)
        nearest -= 3 * tolerance(nearest)
        waiting = np.argsort(nearest, kind="stable")
        while len(waiting):
            farthest = _tile_maxima(depth)
            shows = (covers[waiting] & (farthest > nearest[waiting, None, None])).any(axis=(1, 2))
            if len(waiting := waiting[shows]):
                yield self.surfaces[numbers[waiting[0]]]
                waiting = waiting[1:]


def corners_of(surface: Surface, padding: float) -> Array:
    """(4, 3), in its frame."""
    (left, low), (right, high) = surface.bounds + np.array([[-padding], [padding]])
    return lifted(np.array([(left, low), (right, low), (right, high), (left, high)]), surface.pose)


def _tiles_of(x: Array, y: Array, z: Array, coarse: CoarseImages) -> Array:
    """(N, rows, columns) bool: the tiles that each rectangle's bounding box touches."""
    camera, spans = coarse.camera, []
    # A rectangle that reaches behind the camera, or is seen through a lens, may fall anywhere.
    anywhere = (z.min(axis=1) < _NEAREST)[:, None]
    margin = _TILE * (1 + 2 * any(camera.distortion))
    for values, focal, centre, side in (
        (y, camera.fy, camera.cy, camera.height),
        (x, camera.fx, camera.cx, camera.width),
    ):
        pixels, starts = (
            values / np.maximum(z, _NEAREST) * focal + centre,
            np.arange(0, side, _TILE),
        )
        first, last = pixels.min(axis=1, keepdims=True), pixels.max(axis=1, keepdims=True)
        spans.append(anywhere | (starts > first - margin) & (starts < last + margin - _TILE))
    return np.asarray(spans[0][:, :, None] & spans[1][:, None])


def _tile_maxima(image: Array) -> Array:
    for axis in (0, 1):
        image = np.maximum.reduceat(image, np.arange(0, image.shape[axis], _TILE), axis)
    return image
