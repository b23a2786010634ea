"""Scores a map against the floor plan of a rendered building."""

from collections.abc import Iterable

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_training.scenes.floor_plan import FloorPlan

NEAR_ENOUGH = 0.1
"""Metres."""
_DOORSTEP = 0.5
"""Metres before and behind a doorway that must stay free."""


def ends_of(outline: Array) -> Array:
    """(2, 2): the ends of a (K, 3) outline on the floor plan."""
    corners = outline[:, :2]
    gaps = np.linalg.norm(corners[:, None] - corners, axis=2)
    return corners[list(np.unravel_index(gaps.argmax(), gaps.shape))]


def errors(plan: FloorPlan, found: Iterable[Array]) -> dict[str, float]:
    """For each mirror, the metres by which the worse end of the nearest surface is off."""
    either_way = [ends[::way] for ends in found for way in (1, -1)]
    surfaces = np.reshape(either_way, (-1, 2, 2))
    gaps = {name: np.linalg.norm(surfaces - plan.glass_of(name), axis=2) for name in plan.mirrors}
    return {name: float(each.max(axis=1).min(initial=np.inf)) for name, each in gaps.items()}


def closed_doorways(plan: FloorPlan, found: Iterable[Array]) -> set[int]:
    """Their numbers. A niche has a sill, and is none."""
    doors = [plan.ends_of(*door[:3]) for door in plan.doorways if not door.sill]
    return {number for ends in found for number, door in enumerate(doors) if _blocks(ends, door)}


def stands_free(plan: FloorPlan, ends: Array) -> bool:
    """Whether a surface reaches out into a room, away from every wall and mirror."""
    walls = [plan.ends_of(name, length / 2, length) for name, (*_, length) in plan.walls.items()]
    solid = [*walls, *map(plan.glass_of, plan.mirrors)]
    return bool((np.min([_distances(ends, each) for each in solid], axis=0) > _DOORSTEP).any())


def _along_and_across(surface: Array, line: Array) -> tuple[Array, Array, float]:
    """Of points all over a surface, from the start of a line; and that line's length."""
    length = float(np.linalg.norm(line[1] - line[0]))
    x, y = (line[1] - line[0]) / length
    offsets = np.linspace(surface[0], surface[1], 200) - line[0]
    return offsets @ (x, y), offsets @ (y, -x), length


def _distances(surface: Array, line: Array) -> Array:
    along, across, length = _along_and_across(surface, line)
    return np.asarray(np.hypot(along - along.clip(0, length), across))


def _blocks(surface: Array, door: Array) -> bool:
    along, across, width = _along_and_across(surface, door)
    is_between_jambs = (along > NEAR_ENOUGH) & (along < width - NEAR_ENOUGH)
    return bool(((np.abs(across) < _DOORSTEP) & is_between_jambs).any())
