"""Ends a lidar's beams on the surfaces that they cross."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import NEAR_OPENING, Kind
from mirror_perception.mapping.barrier import Barrier
from mirror_perception.mapping.surface import flattened

_NOISE = 0.03
"""Metres along a beam. A reading that is no farther than this behind the glass is the glass."""
_THROUGH = 0.15
"""Metres behind the plane from which a reading beside the outline has passed through it."""
_DROPOUT = 0.3
"""Metres. A narrower gap in something nearer is a flaw in that thing's readings."""


@dataclass(frozen=True, eq=False)
class Beams:
    """In a world frame. Each starts where the lidar was when it was fired."""

    origins: Array
    directions: Array
    """Both (N, 3); the directions have unit length."""

    @classmethod
    def of(cls, angles: Array, start: Array, end: Array) -> "Beams":
        """From the lidar's 4x4 poses at its first and its last beam."""
        flat = np.array([np.cos(angles), np.sin(angles)])
        share = np.linspace(0, 1, len(angles))
        directions = start[:3, :2] @ flat + (end - start)[:3, :2] @ flat * share
        directions /= np.sqrt(np.square(directions).sum(axis=0))
        return cls((start[:3, 3:] + (end - start)[:3, 3:] * share).T, directions.T)


class BeamCaster:
    """For the barriers of one frame. It is made anew when they change."""

    def __init__(self, barriers: Sequence[Barrier]) -> None:
        self._solid = [each for each in barriers if each.kind is not Kind.OPENING]
        self._openings = [each for each in barriers if each.kind is Kind.OPENING]
        self._poses = np.array([each.pose for each in self._solid]).reshape(-1, 4, 4)
        self._reaches = np.array([each.reach for each in self._solid]).reshape(-1, 2, 2)
        self._radii = np.linalg.norm(np.abs(self._reaches).max(axis=1), axis=1)

    def first_hits(self, beams: Beams, lengths: Array) -> Array:
        """The range at which each beam first crosses a surface within its length: Inf if it
        crosses none, and NaN if that surface has no plane."""
        hits, is_unknown = np.full(len(lengths), np.inf), np.zeros(len(lengths), bool)
        if not len(lengths):
            return hits
        surfaces, numbers, ranges, points, depths = self._crossings(beams, lengths)
        for index in np.unique(surfaces).tolist():
            barrier, own = self._solid[index], np.flatnonzero(surfaces == index)
            is_hit = barrier.contains(points[own])
            if not barrier.is_declared:
                # Neither a found outline nor a pose is exact, and the wall beside it is solid.
                is_hit |= barrier.has_plane & _adjoining(numbers[own], is_hit, depths[own])
                if self._openings:
                    fired = numbers[own]
                    places = beams.origins[fired] + beams.directions[fired] * ranges[own, None]
                    is_hit &= ~self._in_opening(places)
            own = own[is_hit & (ranges[own] < hits[numbers[own]])]
            hits[numbers[own]], is_unknown[numbers[own]] = ranges[own], not barrier.has_plane
        hits[is_unknown] = np.nan
        return hits

    def _crossings(self, beams: Beams, lengths: Array) -> tuple[Array, ...]:
        """Of each beam that passes through a surface's reach: both their numbers, the range, the
        point on the plane, and how far behind the plane the beam ends."""
        centres = self._poses[:, :3, 3] - beams.origins[0]
        near = np.flatnonzero(np.linalg.norm(centres, axis=1) < lengths.max() + self._radii + 1)
        axes, centres = self._poses[near, :3, :3], centres[near]
        normals, origins = axes[..., 2].astype(np.float32), beams.origins - beams.origins[0]
        approach = normals @ beams.directions.T.astype(np.float32)
        gaps = (normals * centres).sum(axis=1, dtype=np.float32)[:, None]
        with np.errstate(divide="ignore", invalid="ignore"):
            ranges = (gaps - normals @ origins.T.astype(np.float32)) / approach
            crosses = (ranges > 0) & (ranges < (lengths - _NOISE).astype(np.float32))
        rows, numbers = np.divmod(np.flatnonzero(crosses), len(lengths))
        ranges = ranges[rows, numbers]
        offsets = origins[numbers] + beams.directions[numbers] * ranges[:, None] - centres[rows]
        points, reaches = np.einsum("ni,nij->nj", offsets, axes[rows, :, :2]), self._reaches[near]
        kept = ((points >= reaches[rows, 0]) & (points <= reaches[rows, 1])).all(axis=1)
        rows, numbers, ranges = rows[kept], numbers[kept], ranges[kept]
        depths = (lengths[numbers] - ranges) * np.abs(approach[rows, numbers])
        return near[rows], numbers, ranges, points[kept], depths

    def _in_opening(self, places: Array) -> Array:
        inside = np.zeros(len(places), bool)
        for opening in self._openings:
            local = flattened(places, opening.pose)
            if (is_near := np.abs(local[:, 2]) < NEAR_OPENING).any():
                inside |= is_near & opening.contains(local[:, :2])
        return inside


def _adjoining(numbers: Array, is_hit: Array, depths: Array) -> Array:
    """Of the beams that cross a surface's reach, in their order: those that pass through its wall
    right beside the glass. Beyond an echo from the wall itself, an opening is a door."""
    passes = is_hit | (depths > _THROUGH)
    runs = np.cumsum(~passes | (np.diff(numbers, prepend=numbers[:1]) > 1))
    return np.asarray(passes & np.isin(runs, runs[is_hit]))


def corrected_ranges(
    caster: BeamCaster, beams: Beams, ranges: Array, nearest: float, farthest: float
) -> Array:
    """A copy of a scan's float32 `ranges`, whose limits are `nearest` and `farthest`.

    Drivers say "no return" with +Inf, NaN, 0 or a range over the limit. "Too near" is -Inf or a
    range under the limit, and stays.
    """
    with np.errstate(invalid="ignore"):
        is_silent = ~(ranges <= farthest) | (ranges == 0)
    hits = caster.first_hits(beams, np.where(is_silent, farthest + _NOISE, ranges))
    with np.errstate(invalid="ignore"):
        changes = (hits != np.inf) & (is_silent | (ranges >= nearest))
    if (changes & is_silent).any():
        changes &= ~_dropouts(beams, ranges, is_silent, hits)
    return np.where(changes, np.maximum(hits, nearest).astype(np.float32), ranges)


def _dropouts(beams: Beams, ranges: Array, is_silent: Array, hits: Array) -> Array:
    """Silent beams amid something that hides the surface. A range would clear that obstacle."""
    heard, silent = np.flatnonzero(~is_silent), np.flatnonzero(is_silent)
    is_dropout = np.zeros(len(ranges), bool)
    if len(heard):
        later = np.searchsorted(heard, silent)
        flanks = heard[later - 1], heard[later % len(heard)]
        first, second = (beams.directions[each] * ranges[each, None].clip(0) for each in flanks)
        with np.errstate(invalid="ignore"):
            is_hidden = np.maximum(*(ranges[each] for each in flanks)) < hits[silent] - _DROPOUT
        is_dropout[silent] = is_hidden & (np.linalg.norm(first - second, axis=1) < _DROPOUT)
    return is_dropout
