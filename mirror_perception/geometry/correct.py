"""Writes mirrors into a depth image."""

from collections.abc import Sequence

import numpy as np

from mirror_perception.geometry.depth import Depth, tolerance
from mirror_perception.geometry.mirror import Sighting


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
