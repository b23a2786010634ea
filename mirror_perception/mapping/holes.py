"""Finds holes in walls. A mirror that the network never sees is still one of those."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import LEAST_REFLECTION, tolerance
from mirror_perception.core.plane import Plane
from mirror_perception.fitting.readings import unit
from mirror_perception.mapping.crossing import Crossing
from mirror_perception.mapping.level import Level
from mirror_perception.mapping.view import View, dilated, eroded, hull_of, opened, overlap, shifted

_FARTHEST = 6.0
"""Metres."""
_MOST_WALLS = 4
_TRIALS = 48
_FEWEST_POINTS = 12
_UPRIGHT = 0.5
"""The most that the normal of a reading on a wall may rise or fall."""
_PARALLEL = np.cos(np.radians(30))
_GLASS_OFFSET = 0.01
"""Metres by which a mirror usually stands before its wall."""
_SMALLEST_HOLE = 60
"""Coarse pixels."""
_FRAME = 3
"""Coarse pixels beside a hole at which its wall is looked for."""
_FEWEST_SIDES = 1.4
"""Of a hole's four sides, how many must be wall."""


@dataclass(frozen=True, eq=False)
class Hole:
    """Masks are at the coarse size."""

    crossing: Crossing
    mask: Array
    wall: Array
    """The wall around it."""
    merit: float


def holes_in_walls(view: View, level: Level) -> list[Hole]:
    """They hardly overlap: a hole within a hole is more often seen in it than behind it."""
    found = [hole for plane in _walls(view, level) for hole in _holes(Crossing(plane, view), level)]
    kept = list[Hole]()
    for hole in sorted(found, key=lambda each: -each.merit):
        if all(overlap(hole.mask, other.mask) < 1 / 2 for other in kept):
            kept.append(hole)
    return kept


def _holes(crossing: Crossing, level: Level) -> Iterator[Hole]:
    with np.errstate(invalid="ignore"):
        is_open = crossing.passes & (crossing.depth < _FARTHEST)
        is_deep = crossing.distance_behind > LEAST_REFLECTION
    is_open = opened(is_open & (crossing.through | crossing.view.coarse.inner))
    # The edges of what it shows have no readings, and must not cut it into pieces.
    is_open = eroded(dilated(is_open)) & crossing.behind_or_missing
    wall = opened(crossing.on_plane) & ~level.on_floor
    _, labels, boxes, _ = cv2.connectedComponentsWithStats(is_open.view(np.uint8), None)
    for number in 1 + np.flatnonzero(boxes[1:, cv2.CC_STAT_AREA] > _SMALLEST_HOLE):
        mask = labels == number
        # Only readings can be tested for symmetry. Black things return none either.
        if (readings := np.count_nonzero(mask & is_deep)) < _SMALLEST_HOLE:
            continue
        if (sides := _walled_sides(hull_of(mask), wall)) > _FEWEST_SIDES:
            yield Hole(crossing, mask, dilated(mask, 2 * _FRAME) & wall, sides * readings**0.5)


def _walled_sides(hole: Array, wall: Array) -> float:
    """From 0 to 4. A side at the image's border is no wall."""
    sides = 0.0
    for step in ((_FRAME, 0), (-_FRAME, 0), (0, _FRAME), (0, -_FRAME)):
        edge = hole & ~shifted(hole, step)
        sides += np.count_nonzero(edge & shifted(wall, step)) / np.count_nonzero(edge)
    return sides


def _walls(view: View, level: Level) -> Iterator[Plane]:
    """The largest upright planes nearby, by RANSAC on the floor plan."""
    grid = view.sampled.grid
    with np.errstate(invalid="ignore"):
        is_left = np.abs(view.sampled.normals @ level.down) < _UPRIGHT
        is_left &= grid.inverse > 1 / _FARTHEST
    rng = np.random.default_rng(0)
    for _ in range(_MOST_WALLS):
        if len(numbers := np.flatnonzero(is_left)) < _FEWEST_POINTS:
            return
        points = grid.points[numbers]
        first, second = points[rng.integers(len(points), size=(2, _TRIALS))]
        normals = unit(np.cross(second - first, level.down))
        gaps = np.abs(normals @ points.T - (normals * first).sum(axis=1, keepdims=True))
        inliers = gaps < tolerance(points[:, 2]) / 2 + _GLASS_OFFSET
        inliers &= np.abs(normals @ view.sampled.normals[numbers].T) > _PARALLEL
        own = inliers[inliers.sum(axis=1).argmax()]
        if own.sum() < _FEWEST_POINTS:
            return
        if plane := _upright_plane(points[own], level.down):
            yield plane
        is_left[numbers[own]] = False


def _upright_plane(points: Array, down: Array) -> Plane | None:
    """None if it passes through the camera."""
    centre = points.mean(axis=0)
    normal = np.linalg.eigh(np.cov(points.T) + np.outer(down, down) * _FARTHEST**2)[1][:, 0]
    distance = float(normal @ centre)
    if abs(distance) <= 2 * _GLASS_OFFSET:
        return None
    return Plane.from_inverse_depth(normal / (distance - np.copysign(_GLASS_OFFSET, distance)))
