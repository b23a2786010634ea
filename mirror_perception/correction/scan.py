"""A level scan: for each bearing, the nearest reading in a band of heights above the floor."""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera, ray_images
from mirror_perception.core.pose import CameraMount

FIRST_ANGLE, STEP, BEAMS = -math.pi / 2, math.radians(0.5), 361
"""The same for every camera and mount: SLAM takes a laser's layout from its first scan."""
NEAREST = 0.05
_RISE = 0.015
"""Of the band's bottom, per metre of range. Far floor is noisy, and a robot rocks."""
_WITHOUT_FLOOR = (-0.1, 0.25)
"""The band's heights above the camera, while the camera's own is not known."""
_TOO_NEAR = 0.2
"""The depth at which "too near" is taken to lie, to tell an obstacle from the floor."""


@dataclass(frozen=True)
class Band:
    """Metres."""

    lowest: float
    highest: float
    farthest: float


def level_scan(metres: Array, camera: Camera, mount: CameraMount, band: Band) -> Array:
    """(BEAMS,) float32 ranges from right to left, from (H, W) depth that may hold infinities.

    As in REP 117, +Inf is free, -Inf is too near and NaN is unknown. A beam is free only if the
    camera saw past `band.farthest` there: floor alone says nothing of a black wall beyond it.
    """
    beams = _beams(camera, mount, band)
    depth = metres.ravel().take(beams.pixels)
    too_near = depth == -np.inf
    depth[too_near] = _TOO_NEAR
    with np.errstate(over="ignore"):
        ranges = depth * beams.reach
    hits = np.where((depth >= beams.enters) & (depth <= beams.leaves), ranges, np.float32("inf"))
    if too_near.any():
        hits[too_near & np.isfinite(hits)] = 0

    found = np.minimum.reduceat(hits, beams.starts)
    saw_past = np.fmax.reduceat(ranges, beams.starts) > band.farthest
    found[np.isinf(found) & ~saw_past] = np.nan
    found[found < NEAREST] = -np.inf
    scan = np.full(BEAMS, np.nan, np.float32)
    scan[beams.numbers] = found
    return scan


@dataclass(frozen=True, eq=False)
class _Beams:
    """Pixels sorted by beam, so that a frame costs a few passes over its depth."""

    pixels: Array
    reach: Array
    """Of each: its level range per metre of depth."""
    enters: Array
    leaves: Array
    """The depths between which its ray is in the band."""
    numbers: Array
    starts: Array
    """The beams that have pixels, and where theirs begin."""


@lru_cache(maxsize=1)
def _beams(camera: Camera, mount: CameraMount, band: Band) -> _Beams:
    x, y = (rays.ravel() for rays in ray_images(camera))
    ahead, left, up = (a * x + b * y + c for a, b, c in mount.rotation.tolist())
    beam = np.rint((np.arctan2(left, ahead) - FIRST_ANGLE) / STEP).astype(np.int16)
    pixels = np.argsort(beam, kind="stable")
    pixels = pixels[slice(*np.searchsorted(beam[pixels], (0, BEAMS)))]
    reach, up, beam = np.hypot(ahead, left)[pixels], up[pixels], beam[pixels]

    low, high = _WITHOUT_FLOOR
    if mount.height is not None:
        low, high = band.lowest - mount.height, band.highest - mount.height
    enters = np.zeros_like(reach)
    with np.errstate(divide="ignore", invalid="ignore"):
        leaves = band.farthest / reach
        # Each bound is slope * depth >= limit.
        for slope, limit in ((up - _RISE * reach, low), (-up, -high)):
            crossing = limit / slope
            enters = np.where(slope >= 0, np.fmax(enters, crossing), enters)
            leaves = np.where(slope < 0, np.fmin(leaves, crossing), leaves)
    starts = np.flatnonzero(np.diff(beam, prepend=-1))
    return _Beams(pixels, reach, enters, leaves, beam[starts], starts)
