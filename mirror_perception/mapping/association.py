"""Data association: which surface of the map a proposal is of."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum, auto

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import tolerance
from mirror_perception.core.mirror import NEAR_OPENING, Kind
from mirror_perception.mapping.crossing import WALL_RELIEF, Crossing
from mirror_perception.mapping.projection import Projection
from mirror_perception.mapping.proposals import Proposal, bar_pixels
from mirror_perception.mapping.surface import LEAST_SLACK, flattened
from mirror_perception.mapping.view import dilated, overlap, sample_of

_SAMPLES = 60
_SAME_RANGE = 0.75
"""The ratio of two ranges down to which they can be two fits of one surface."""
_COVERED = 0.7
"""Of a proposal, that a declared surface must take in."""
_SAME_WIDTH = 0.25
"""The share by which two widths of one surface may differ."""


class Relation(IntEnum):
    """From the weakest to the closest."""

    SEEN_IN_IT = auto()
    """The proposal is part of what the surface shows, or has no plane of its own."""
    OTHER_PLANE = auto()
    """It has the surface's outline, but was fitted elsewhere."""
    SAME_PLANE = auto()


@dataclass(frozen=True, eq=False)
class Match:
    seen: Projection
    relation: Relation
    shared: float
    """The pixels that both have, as a share of the smaller one's."""


def associate(proposal: Proposal, crossing: Crossing, seen: Sequence[Projection]) -> Match | None:
    """`crossing` is of the proposal's plane."""
    # The other side of a wall may have a mirror of its own.
    facing = [each for each in seen if each.surface.is_declared or not each.is_from_behind]
    matches = [
        Match(each, relation, overlap(proposal.mask, each.glass))
        for each in facing
        if each.surface.kind is not Kind.OPENING and (relation := _relate(proposal, crossing, each))
    ]

    def merit(match: Match) -> tuple[float, ...]:
        surface = match.seen.surface
        is_solid_here = surface.is_solid and surface.has_plane and match.shared > 0
        return surface.is_declared, is_solid_here, match.relation, match.shared

    return max(matches, key=merit, default=None)


def displacement(proposal: Proposal, crossing: Crossing, seen: Projection) -> float:
    """Metres along u by which drift has moved a surface away from a proposal of its own width."""
    mask = proposal.mask
    if seen.slack < 2 * LEAST_SLACK or mask[:, 0].any() or mask[:, -1].any():
        return 0.0
    found = flattened(crossing.points(np.flatnonzero(mask)), seen.to_camera)[:, 0]
    low, high = seen.surface.bounds[:, 0]
    if not abs(np.ptp(found) / max(high - low, 1e-3) - 1) < _SAME_WIDTH:
        return 0.0
    shift = float(found.min() + found.max() - low - high) / 2
    return shift if 2 * LEAST_SLACK < abs(shift) < seen.slack else 0.0


def in_opening(depth: Array, openings: Sequence[Projection]) -> Array:
    """bool: the coarse pixels at which something at `depth` would lie in a declared opening."""
    inside = np.zeros(depth.shape, bool)
    with np.errstate(invalid="ignore"):
        for opening in openings:
            gap = np.abs(depth / opening.depth - 1) * opening.plane.distance
            inside |= opening.glass & (gap < NEAR_OPENING)
    return inside


def _relate(proposal: Proposal, crossing: Crossing, seen: Projection) -> Relation | None:
    mask = proposal.mask
    surface = seen.surface
    is_whole = 2 * (mask & seen.glass).sum() > (seen.glass & ~seen.hidden).sum()
    if not surface.is_listed and not is_whole:
        # What holds for a part of a candidate need not hold for all of it.
        return None
    if proposal.is_fitted and surface.has_plane and _is_coplanar(mask, crossing, seen):
        if surface.is_declared:
            is_covered = (mask & dilated(seen.glass, 2)).sum() > _COVERED * mask.sum()
            return Relation.SAME_PLANE if is_covered else None
        touches = (dilated(seen.glass, 1 + 2 * bar_pixels(crossing, mask)) & mask).any()
        return Relation.SAME_PLANE if touches or displacement(proposal, crossing, seen) else None

    both = mask & seen.glass
    if overlap(mask, seen.glass) < 1 / 2:
        return None
    if not surface.has_plane:
        return Relation.OTHER_PLANE
    ratios = crossing.depth[both] / seen.depth[both]
    with np.errstate(invalid="ignore"):
        is_before = np.mean(ratios < _SAME_RANGE) > 1 / 2
        is_beyond = np.mean(ratios > 1 / _SAME_RANGE) > 1 / 2
    is_inside = 2 * both.sum() > mask.sum()
    if is_inside and is_whole and not surface.is_solid and proposal.confidence < surface.confidence:
        # A poor fit does not make a known doorway something new.
        return Relation.SEEN_IN_IT
    if is_before or (is_beyond and not (surface.is_solid and is_inside)):
        return None
    if proposal.is_fitted and is_whole and not surface.is_declared:
        return Relation.OTHER_PLANE
    return Relation.SEEN_IN_IT if is_inside or not proposal.is_fitted else None


def _is_coplanar(mask: Array, crossing: Crossing, seen: Projection) -> bool:
    points = crossing.points(sample_of(mask, _SAMPLES))
    allowed = tolerance(points[:, 2]) + WALL_RELIEF + max(seen.slack - LEAST_SLACK, 0)
    return bool(np.mean(np.abs(flattened(points, seen.to_camera)[:, 2]) / allowed) < 1)
