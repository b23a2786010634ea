"""Small, immutable copies of surfaces, for the lidar and the keep-out grid."""

from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.mirror import Kind, RangeSource, SurfaceState
from mirror_perception.mapping.entries import wall_margins
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.mapping.surface import Surface, lifted

_SLACK = 0.05
"""Metres by which a found outline, or the end of its wall, may be off."""


@dataclass(frozen=True, eq=False)
class Barrier:
    frame: str
    pose: Array
    outline: Array
    """(K, 2) on the plane, as `Surface` has it."""
    reach: Array
    """(2, 2): the lowest and the highest u and v of it and the wall around it."""
    kind: Kind
    state: SurfaceState
    has_plane: bool = True

    @classmethod
    def of(cls, surface: Surface) -> "Barrier":
        reach = surface.bounds
        if not surface.is_declared:
            left, right, below, above = (np.array(wall_margins(surface)) - _SLACK).clip(_SLACK)
            reach = reach + np.array([(-left, -below), (right, above)])
        labels = surface.kind, surface.state, surface.has_plane
        return cls(surface.frame, surface.pose, surface.outline, reach, *labels)

    @property
    def is_declared(self) -> bool:
        return self.state is SurfaceState.DECLARED

    @property
    def corners(self) -> Array:
        """(K, 3), in its frame."""
        return lifted(self.outline, self.pose)

    def contains(self, points: Array) -> Array:
        """Whether each of (N, 2) points of the plane is within the outline."""
        u0, v0 = self.outline.T[..., None]
        u1, v1 = np.concatenate([self.outline[1:], self.outline[:1]]).T[..., None]
        u, v = points.T
        is_left = ((u1 - u0) * (v - v0) > (v1 - v0) * (u - u0)) == (v1 > v0)
        return np.asarray(np.logical_xor.reduce(((v0 > v) != (v1 > v)) & is_left))


Changes = dict[int, Barrier | None]
"""By id, with None for one that has gone."""


class BarrierFeed:
    """Follows a map's solid surfaces and openings. Only those that have changed are copied."""

    def __init__(self, store: SurfaceStore) -> None:
        self._store, self._revision = store, -1
        self.barriers: dict[int, Barrier] = {}

    def changes(self) -> Changes:
        """Since the last call. It brings `barriers` up to date."""
        store, changes = self._store, Changes()
        if store.revision == self._revision:
            return changes
        wanted = {each.id: each for each in store if _matters(each)}
        for number in self.barriers.keys() - wanted.keys():
            changes[number] = None
            del self.barriers[number]
        for number, surface in wanted.items():
            if surface.revision > self._revision or number not in self.barriers:
                changes[number] = self.barriers[number] = Barrier.of(surface)
        self._revision = store.revision
        return changes


def barriers_of(store: SurfaceStore) -> list[Barrier]:
    return [Barrier.of(each) for each in store if _matters(each)]


def _matters(surface: Surface) -> bool:
    has_range = surface.source in (RangeSource.PLANE, RangeSource.RIM)
    return (surface.is_solid and has_range) or surface.kind is Kind.OPENING
