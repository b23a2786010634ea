"""Writes mirrors into a depth image."""

from collections.abc import Sequence

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth, tolerance
from mirror_perception.core.mirror import Sighting


def correct(depth: Depth, sightings: Sequence[Sighting]) -> Depth:
    """A copy of `depth` in which each mirror is solid or, without a plane, empty."""
    corrected = depth.raw.copy()
    for sighting in sightings:
        window, limit = sighting.region.window, sighting.limit
        if limit is None:
            continue
        raw, metres = depth.raw[window], depth.metres[window]
        with np.errstate(invalid="ignore"):
            # A reading at or before the limit is the glass itself, or an obstacle.
            real = (metres <= limit + tolerance(limit)) | Depth(raw).too_near
        false = sighting.region.inside & ~real & np.isfinite(limit)
        if sighting.mirror.plane is None:
            # +Inf says that the way is free, which in a mirror is as false as any reading.
            false &= np.isfinite(metres) | (raw == np.inf)
            limit = np.full_like(limit, np.nan)
        np.copyto(corrected[window], depth.encode(limit), where=false)
    return Depth(corrected, depth.scale)


def obstacles(corrected: Depth, sightings: Sequence[Sighting]) -> Array:
    """(H, W) float32 metres for a planner, which would take an empty mirror for free space: one
    without a plane stands at the depth of its rim. Infinities stay; no reading is NaN."""
    metres = corrected.metres
    if corrected.raw.dtype == np.float32:
        metres = np.where(corrected.raw == np.inf, corrected.raw, metres)
        metres[corrected.too_near] = -np.inf
    for sighting in sightings:
        if sighting.mirror.plane is None and sighting.limit is not None:
            metres = metres.copy() if metres is corrected.metres else metres
            window = metres[sighting.region.window]
            np.fmin(window, sighting.limit, out=window, where=sighting.region.inside)
    return metres
