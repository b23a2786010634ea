"""Writes mirrors into a depth image."""

from collections.abc import Sequence

import numpy as np

from mirror_perception.geometry.depth import Depth, tolerance
from mirror_perception.geometry.mirror import Sighting


def correct(depth: Depth, sightings: Sequence[Sighting]) -> Depth:
    """A copy of `depth` in which each mirror is solid or, without a plane, empty."""
    corrected = depth.raw.copy()
    for sighting in sightings:
        (rows, columns), limit = sighting.pixels, sighting.limit
        own = Depth(depth.raw[rows, columns][None], depth.scale)
        with np.errstate(invalid="ignore"):
            # A reading at or before the limit is the glass itself, or an obstacle.
            real = (own.metres[0] <= limit + tolerance(limit)) | own.too_near[0]
        false = ~real & np.isfinite(limit)
        if sighting.mirror.plane is None:
            # +Inf says that the way is free, which in a mirror is as false as any reading.
            false &= np.isfinite(own.metres[0]) | (own.raw[0] == np.inf)
            limit = np.full_like(limit, np.nan)
        corrected[rows[false], columns[false]] = depth.encode(limit[false])
    return Depth(corrected, depth.scale)
