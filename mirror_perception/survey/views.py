"""Which keyframes show a surface, and what each shows of it."""

from collections.abc import Sequence
from typing import TypeVar

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_limits
from mirror_perception.core.pose import transformed
from mirror_perception.mapping.barrier import Barrier
from mirror_perception.mapping.projection import Projection
from mirror_perception.mapping.surface import Surface, flattened, lifted
from mirror_perception.survey.stored_view import StoredView

_Item = TypeVar("_Item")

FARTHEST = 8.0
"""Metres from which a view says anything."""
SAME_PLACE = 0.25
_LEAST_FACING = 0.17


def spread(items: Sequence[_Item], most: int) -> Sequence[_Item]:
    return items[:: 1 + max(len(items) - 1, 0) // most]


def lattice(surface: Surface) -> Array:
    """(N, 3): points all over its bounding rectangle."""
    across, up = (each[1::2] for each in np.linspace(surface.bounds[0], surface.bounds[1], 21).T)
    return lifted(np.stack(np.meshgrid(across, up), axis=-1).reshape(-1, 2), surface.pose)


def covered(surface: Surface, other: Surface, within: float = SAME_PLACE) -> float:
    """The share of a surface that lies in another. Mirrors that are back to back are two."""
    if surface.pose[:3, 2] @ other.pose[:3, 2] < 0 and not other.is_declared:
        return 0.0
    local = flattened(lattice(surface), other.pose)
    if not (is_near := np.abs(local[:, 2]) < within).any():
        return 0.0
    return float(np.mean(is_near & Barrier.of(other).contains(local[:, :2])))


def views_of(surface: Surface, keyframes: Sequence[StoredView]) -> list[StoredView]:
    """Those that face it from nearby, whether or not something is in between."""
    cameras = flattened(
        np.array([each.position for each in keyframes]).reshape(-1, 3), surface.pose
    )
    gaps = np.hypot(
        np.linalg.norm(cameras[:, :2] - cameras[:, :2].clip(*surface.bounds), axis=1), cameras[:, 2]
    )
    before = np.abs(cameras[:, 2]) if surface.is_declared else cameras[:, 2]
    points, views = lattice(surface), []
    for number in np.flatnonzero((gaps < FARTHEST) & (before > _LEAST_FACING * gaps)).tolist():
        x, y, z = transformed(points, np.linalg.inv(keyframes[number].pose)).T
        wide, tall = ray_limits(keyframes[number].camera)
        if ((np.abs(x) < wide * z) & (np.abs(y) < tall * z) & (z < FARTHEST)).any():
            views.append(keyframes[number])
    return views


def project(surface: Surface, keyframe: StoredView) -> Projection:
    return Projection(surface, np.linalg.inv(keyframe.pose) @ surface.pose, keyframe.view())
