"""Writes mirrors into a depth image."""

from collections.abc import Sequence

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth, tolerance
from mirror_perception.core.mirror import RangeSource, Sighting

_WITHOUT_RIM = RangeSource.REST_OF_FRAME, RangeSource.NOTHING
_WIDEST_OBSTACLE = 0.6
"""Of a region's width."""
_STANDS_OUT = 0.9
_FAR = np.float32(1e4)
_TOO_NEAR = 0.2
"""Metres. Nav2 would drop -Inf, and clears what is within the robot's footprint."""


def correct(depth: Depth, sightings: Sequence[Sighting]) -> Depth:
    """A copy of `depth` in which each mirror is solid or, without a plane, empty. The sightings
    must not overlap."""
    corrected = depth.raw.copy()
    for sighting in sightings:
        window, limit = sighting.region.window, sighting.limit
        if limit is None:
            continue
        raw, metres = depth.raw[window], depth.metres[window]
        with np.errstate(invalid="ignore"):
            # A reading at or before the limit is the glass itself, or an obstacle.
            real = (metres <= limit + tolerance(limit)) | Depth(raw).too_near
        if sighting.source in _WITHOUT_RIM:
            real |= _foreground(metres, sighting.region.inside)
        false = sighting.region.inside & ~real
        if sighting.mirror.plane is None:
            # +Inf says that the way is free, which in a mirror is as false as any reading.
            false &= np.isfinite(metres) | (raw == np.inf)
            limit = np.full_like(limit, np.nan)
        else:
            false &= np.isfinite(limit)
        np.copyto(corrected[window], depth.encode(limit), where=false)
    return Depth(corrected, depth.scale)


def obstacles(corrected: Depth, sightings: Sequence[Sighting]) -> Array:
    """(H, W) float32 metres for a planner, which would take an empty mirror for free space: one
    without a plane stands at the depth of its rim. "Too near" is an obstacle just ahead.
    +Inf stays, and no reading is NaN."""
    metres = corrected.metres
    if corrected.raw.dtype == np.float32:
        metres = np.where(corrected.raw == np.inf, corrected.raw, metres)
        metres[corrected.too_near] = _TOO_NEAR
    for sighting in sightings:
        if sighting.mirror.plane is None and sighting.limit is not None:
            metres = metres.copy() if metres is corrected.metres else metres
            window = metres[sighting.region.window]
            np.fmin(window, sighting.limit, out=window, where=sighting.region.inside)
            if sighting.source is RangeSource.NOTHING:
                bearings = metres[:, sighting.region.window[1]]
                bearings[bearings == np.inf] = np.nan
    return metres


def _foreground(metres: Array, inside: Array) -> Array:
    """With no rim to say where the glass is, whatever stands out from what is to its left and
    right may be real."""
    holes = np.isnan(metres)
    returns_nothing = holes[inside].mean() > 0.5
    depth = np.where(inside, np.where(holes, _FAR * returns_nothing, metres), 0).astype(np.float32)
    width = 2 * round(_WIDEST_OBSTACLE * inside.any(axis=0).sum() / 2) + 1
    background = cv2.morphologyEx(depth, cv2.MORPH_CLOSE, np.ones((1, width), np.uint8))
    return np.asarray(~holes & (depth < _STANDS_OUT * background))
