"""What lies near a mirror appears again, mirrored, behind it."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_limits
from mirror_perception.fitting.readings import Readings
from mirror_perception.fitting.sampled_frame import SampledFrame

_NEAREST = 0.3
"""Metres. A sensor reads nothing closer, so a twin there cannot be looked for."""


def twin_pixels(
    readings: Readings, planes: Array, sampled: SampledFrame
) -> tuple[Array, Array, Array]:
    """Rows, columns and depths, each (M, N), of N readings mirrored in M planes.

    The depth is NaN for a twin that is out of view.
    """
    points = np.nan_to_num(readings.points)
    beyond = (planes @ points.T - 1) / np.square(planes).sum(axis=1, keepdims=True)
    twins = points - 2 * beyond[..., None] * planes[:, None]
    sideways = np.abs(twins[..., :2]) / np.maximum(twins[..., 2:], _NEAREST)
    widest = ray_limits(sampled.camera)
    ahead = readings.valid & (twins[..., 2] > _NEAREST) & (sideways < widest).all(axis=-1)
    twins[~ahead] = (0, 0, 1)
    rows, columns, within = sampled.clamp(*sampled.camera.project(twins))
    return rows, columns, np.where(ahead & within, twins[..., 2], np.nan)


def twin_votes(readings: Readings, planes: Array, sampled: SampledFrame) -> tuple[Array, Array]:
    """Two (M, N) bool arrays for reflections: a real twin was found, or empty space in its place.

    A twin that is hidden or out of view gives neither.
    """
    rows, columns, depths = twin_pixels(readings, planes, sampled)
    # The error of a far reflection stays as large when it is folded back to the near side.
    slack = 0.01 + 0.6 * readings.slack / np.square(readings.inverse)
    seen, reflected = sampled.metres[rows, columns], readings.behind(planes) > 2
    found = reflected & (np.abs(seen - depths) < slack) & ~sampled.mask[rows, columns]
    # A small error in the plane carries the twin of a thin thing past it.
    for way in (-1, 1):
        beside = sampled.clamp(rows + way * 2 * sampled.step, columns + way * 5 * sampled.step)
        seen = np.minimum(seen, sampled.metres[beside[:2]])
    return found, reflected & (seen - depths > 2.5 * slack)
