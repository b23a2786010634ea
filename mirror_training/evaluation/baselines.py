"""Simple ways to correct depth, to compare ours with. Images are (H, W) metres, NaN for none."""

from collections.abc import Callable

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.regions import regions_of

_RING_PIXELS = 10
_TRIALS = 200
_INLIER = 0.03
"""Metres."""


def raw_depth(metres: Array, mask: Array, camera: Camera) -> Array:
    return metres


def interpolated(metres: Array, mask: Array, camera: Camera) -> Array:
    """Fills the mask from the pixels around it, as the MirrorNet paper does."""
    unknown = (mask | np.isnan(metres)).astype(np.uint8)
    filled = cv2.inpaint(np.nan_to_num(metres) * 1000, unknown, 3, cv2.INPAINT_NS) / 1000
    return np.where(mask, filled, metres)


def ring_ransac(metres: Array, mask: Array, camera: Camera) -> Array:
    """Gives each region the plane that most of the ring around it lies on."""
    corrected, rng = metres.copy(), np.random.default_rng(0)
    for region in regions_of(mask, _RING_PIXELS, fewest_pixels=1):
        window, corner = region.window, [[part.start] for part in region.window]
        ring = (region.distance() <= _RING_PIXELS) & ~mask[window] & np.isfinite(metres[window])
        if ring.sum() < 3:
            continue
        points = camera.rays(*(np.argwhere(ring).T + corner)) * metres[window][ring, None]
        first, second, third = points[rng.integers(len(points), size=(3, _TRIALS))]
        normals = np.cross(second - first, third - first)
        distances = np.abs(points @ normals.T - (normals * first).sum(axis=1))
        inliers = distances < _INLIER * np.linalg.norm(normals, axis=1)
        best = points[inliers[:, inliers.sum(axis=0).argmax()]]
        if len(best) >= 3:
            normal = np.linalg.eigh(np.cov(best.T))[1][:, 0]
            rays = camera.rays(*(np.argwhere(region.inside).T + corner))
            depths = best.mean(axis=0) @ normal / (rays @ normal)
            corrected[window][region.inside] = np.where(
                (depths > 0) & (depths < 10), depths, np.nan
            )
    return corrected


BASELINES: dict[str, Callable[[Array, Array, Camera], Array]] = {
    "raw depth": raw_depth,
    "interpolation": interpolated,
    "ring RANSAC": ring_ransac,
}
