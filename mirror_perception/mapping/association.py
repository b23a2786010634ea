"""Which surface of the map a detection is of."""

from collections.abc import Sequence

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import tolerance
from mirror_perception.core.mirror import NEAR_OPENING, Kind, Sighting
from mirror_perception.mapping.grid import PANE_GAP
from mirror_perception.mapping.projection import Projection
from mirror_perception.mapping.surface import flattened
from mirror_perception.mapping.view import dilated

_PARALLEL = np.cos(np.radians(15))
_SAME_PLANE = 0.04
"""Of the range."""
_LEAST_OVERLAP, _SAME_OUTLINE, _COVERED = 0.3, 0.7, 0.7
_SAME_WIDTH = 0.25


def match(sighting: Sighting, mask: Array, seen: Sequence[Projection]) -> Projection | None:
    """`mask` is the sighting's, at the coarse size."""
    # The other side of a wall may have a mirror of its own.
    seen = [each for each in seen if each.surface.is_declared or not each.is_from_behind]
    if sighting.mirror.plane is None:
        matches = [each for each in seen if _may_be_rim_of(sighting, mask, each)]
    else:
        matches = [
            each for each in seen if each.surface.has_plane and _agrees(sighting, mask, each)
        ]

    def merit(each: Projection) -> tuple[bool, ...] | tuple[float, ...]:
        surface, shared = each.surface, overlap(mask, each.glass)
        return surface.has_plane, surface.is_declared, shared > 0, surface.is_solid, shared

    return max(
        (each for each in matches if each.surface.kind is not Kind.OPENING), key=merit, default=None
    )


def overlap(first: Array, second: Array) -> float:
    """As a share of the smaller of the two."""
    smaller = min(int(first.sum()), int(second.sum()))
    return float(np.count_nonzero(first & second) / max(smaller, 1))


def has_same_outline(mask: Array, seen: Projection) -> bool:
    """Whether a detection on another plane is more likely this surface, fitted differently."""
    shown = seen.extended & (mask | ~seen.hidden)
    return bool((mask & shown).sum() > _SAME_OUTLINE * (mask | shown).sum())


def displacement(sighting: Sighting, mask: Array, seen: Projection) -> float:
    """Metres along u by which drift has moved a surface away from a detection of its own width."""
    found, (low, high) = (
        flattened(sighting.mirror.outline, seen.to_camera)[:, 0],
        seen.surface.bounds[:, 0],
    )
    is_whole = not (mask[:, 0].any() or mask[:, -1].any())
    if not is_whole or abs(np.ptp(found) / max(high - low, 1e-3) - 1) > _SAME_WIDTH:
        return 0.0
    shift = float(found.min() + found.max() - low - high) / 2
    return shift if 0.1 < abs(shift) < seen.slack else 0.0


def in_opening(depth: Array, openings: Sequence[Projection]) -> Array:
    """bool: the coarse pixels at which something at `depth` would lie in a declared opening."""
    inside = np.zeros(depth.shape, bool)
    with np.errstate(invalid="ignore"):
        for opening in openings:
            gap = np.abs(depth / opening.depth - 1) * opening.plane.distance
            inside |= opening.glass & (gap < NEAR_OPENING)
    return inside


def _agrees(sighting: Sighting, mask: Array, seen: Projection) -> bool:
    assert sighting.mirror.plane is not None
    outline, surface = sighting.mirror.outline, seen.surface
    local, depth = flattened(outline, seen.to_camera), outline[:, 2].mean()
    allowed = max(_SAME_PLANE * depth, 0.04 + float(tolerance(depth))) + max(seen.slack - 0.05, 0)
    is_parallel = np.dot(sighting.mirror.plane.normal, seen.plane.normal) > _PARALLEL
    # A sliver's direction is poorly known, but all of it is near the right plane.
    if np.abs(local[:, 2]).mean() > allowed or not (is_parallel or np.ptp(local[:, 2]) < 0.2):
        return False
    if surface.is_declared:
        return bool((mask & dilated(seen.glass, 2)).sum() > _COVERED * mask.sum())
    low, high = surface.bounds
    gap = np.maximum(low - local[:, :2].max(axis=0), local[:, :2].min(axis=0) - high).max()
    return bool(gap < PANE_GAP or displacement(sighting, mask, seen))


def _may_be_rim_of(sighting: Sighting, mask: Array, seen: Projection) -> bool:
    if overlap(mask, seen.glass) < _LEAST_OVERLAP:
        return False
    rim = sighting.mirror.outline[:, 2].min(initial=np.inf)
    return not seen.surface.has_plane or bool(rim > 0.8 * seen.depth[mask & seen.glass].min())
