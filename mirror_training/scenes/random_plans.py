"""Buildings with floor plans of their own: a row of rooms and corridors, and a route through it."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_training.scenes import furniture, stagings
from mirror_training.scenes.floor_plan import FloorPlan, Gap, Glazing, Staged
from mirror_training.scenes.scene import Part, moved

_ROOMS = 4
_BETWEEN_ROOMS = 0.24
"""Metres: two walls, back to back."""
_CLEAR_OF_CORNER = 2.0
"""Metres along a wall. The room behind a nearer gap could reach into the next room."""
_STAGES = (
    stagings.on_wall,
    stagings.over_counter,
    stagings.behind_clutter,
    stagings.behind_person,
    stagings.thick_frame,
    stagings.free_standing,
    stagings.free_standing,
    stagings.leaning,
    stagings.floor_length,
    stagings.cabinet_door,
    stagings.picture,
)


@dataclass(frozen=True)
class _Room:
    west: float
    east: float
    south: float
    north: float

    @property
    def centre(self) -> Array:
        return np.array([self.west + self.east, self.south + self.north]) / 2

    @property
    def is_corridor(self) -> bool:
        return self.north - self.south < 3

    def walls(self) -> dict[str, tuple[float, float, float, float]]:
        width = self.east - self.west
        depth = self.north - self.south
        return {
            "south": (self.west, self.south, 0, width),
            "east": (self.east, self.south, np.pi / 2, depth),
            "north": (self.east, self.north, np.pi, width),
            "west": (self.west, self.north, -np.pi / 2, depth),
        }


def random_plan(rng: Generator, *, is_staged: bool) -> tuple[FloorPlan, Array]:
    """The plan, and a route of x, y and degrees that turns round once in each room. `is_staged`
    adds mirrors that lean, stand free or hang over counters, which the plan does not list."""
    rooms, doors = _rooms(rng)
    walls = {
        f"{number} {side}": wall
        for number, room in enumerate(rooms)
        for side, wall in room.walls().items()
    }
    gaps = list[Gap]()
    for number, (y, width) in enumerate(doors):
        is_framed = rng.random() < 0.7
        first, second = rooms[number : number + 2]
        gaps.append(Gap(f"{number} east", y - first.south, width, "plan", is_framed=is_framed))
        gaps.append(Gap(f"{number + 1} west", second.north - y, width, "plan", is_framed=is_framed))

    fittings = list[Gap | Glazing | Staged]()
    for name, (*_, length) in walls.items():
        has_room = is_staged and not rooms[int(name.split()[0])].is_corridor
        door = next((gap for gap in gaps if gap.wall == name), None)
        spans = [(0.0, length)]
        if door is not None:
            spans = [(0.0, door.along - door.width / 2), (door.along + door.width / 2, length)]
        for start, end in spans:
            fittings += _fittings(rng, name, start, end, length, has_room)
    extra = [each for each in fittings if isinstance(each, Gap)]
    mirrors = [each for each in fittings if isinstance(each, Glazing)]
    plan = FloorPlan(
        size=(rooms[-1].east, max(room.north for room in rooms)),
        walls=walls,
        doorways=[*gaps, *(each for each in extra if each.behind != "glazed")],
        mirrors={f"{each.wall} at {each.along:.1f}": each for each in mirrors},
        lamps=[(float(room.centre[0]), float(room.centre[1])) for room in rooms],
        glass_walls=[each for each in extra if each.behind == "glazed"],
        staged=[each for each in fittings if isinstance(each, Staged)],
    )
    return plan, _route(rng, rooms, doors)


def _rooms(rng: Generator) -> tuple[list[_Room], list[tuple[float, float]]]:
    """And the y and the width of the door between each two."""
    rooms = list[_Room]()
    doors = list[tuple[float, float]]()
    west, y, width = 0.0, 12.0, 0.9
    for _ in range(_ROOMS):
        is_corridor = rng.random() < 0.35
        depth = rng.uniform(2.2, 2.9) if is_corridor else rng.uniform(3.2, 7.5)
        length = rng.uniform(6, 10) if is_corridor else rng.uniform(3.5, 8)
        south = y - rng.uniform(width / 2 + 0.3, depth - width / 2 - 0.3)
        rooms.append(_Room(west, west + length, south, south + depth))
        width = rng.choice([rng.uniform(0.75, 1.1), rng.uniform(1.1, 1.6)], p=(0.75, 0.25))
        y = south + rng.uniform(width / 2 + 0.3, depth - width / 2 - 0.3)
        doors.append((y, width))
        west += length + _BETWEEN_ROOMS
    return rooms, doors[:-1]


def _fittings(
    rng: Generator, wall: str, start: float, end: float, length: float, has_room: bool
) -> Iterator[Gap | Glazing | Staged]:
    """Along a free stretch of a wall. `has_room` allows what stands far out from it."""
    along = start + rng.uniform(0.15, 1.2)
    while along < end - 0.7:
        kind = rng.choice(["mirror", "gap", "staged", "none"], p=(0.22, 0.38, 0.2, 0.2))
        fitting: Gap | Glazing | Staged | None = None
        width = 1.0
        if kind == "mirror":
            width = rng.choice([rng.uniform(0.5, 1.3), rng.uniform(1.3, 3.5)], p=(0.7, 0.3))
            fitting = _mirror(rng, wall, along + width / 2, width)
        elif kind == "gap":
            width = rng.uniform(0.7, 1.2) if rng.random() < 0.75 else rng.uniform(1.2, 2.4)
            middle = along + width / 2
            is_clear = _CLEAR_OF_CORNER < middle < length - _CLEAR_OF_CORNER
            if is_clear and wall.endswith(("south", "north")):
                fitting = _gap(rng, wall, middle, width)
        elif kind == "staged" and has_room:
            staging = _STAGES[rng.integers(len(_STAGES))](rng)
            width = 2 * staging.reach
            fitting = Staged(wall, along + width / 2, width, staging.parts)
        if fitting is not None and along + width < end - 0.15:
            yield fitting
            if isinstance(fitting, Gap) and fitting.behind in ("room", "glazed"):
                yield Staged(wall, fitting.along, width, _clutter(rng, width))
        along += width + rng.uniform(0.3, 1.2)


def _mirror(rng: Generator, wall: str, along: float, width: float) -> Glazing:
    border = rng.choice([0, 0.02, 0.04])
    panes = max(round(width / rng.uniform(0.7, 1.6)), 1)
    bottom = ((0.0, 0.04), (0.05, 0.2), (0.2, 0.5), (0.8, 1.1))[
        rng.choice(4, p=(0.2, 0.45, 0.15, 0.2))
    ]
    # A wardrobe's end could not be seen in a corner, and nor could a robot reach it.
    out = 0.56 * (rng.random() < 0.2)
    tint = (0.55, 0.4, 0.25) if rng.random() < 0.1 else (1, 1, 1)
    return Glazing(
        wall, along, width, out, panes, min(border, 0.02) if panes > 1 else border, bottom, tint
    )


def _gap(rng: Generator, wall: str, along: float, width: float) -> Gap:
    is_framed = rng.random() < 0.65
    behind = rng.choice(["room", "lift", "glazed", "niche"], p=(0.55, 0.08, 0.25, 0.12))
    sill = 0.0
    if behind == "glazed":
        sill = rng.choice([0.0, rng.uniform(0.05, 0.2), rng.uniform(0.6, 1.1)])
    elif behind == "niche":
        sill = rng.uniform(0.3, 1.3)
    return Gap(wall, along, min(width, 1.4) if behind == "lift" else width, behind, sill, is_framed)


def _clutter(rng: Generator, width: float) -> list[Part]:
    """Furniture for the room behind a gap."""
    makers = furniture.cabinet, furniture.plant, furniture.table, furniture.bookcase
    parts = list[Part]()
    for number in rng.integers(len(makers), size=rng.integers(4)):
        piece = makers[number](rng, rng.uniform(0.4, 1.2))
        parts += moved(piece, rng.uniform(-1, 1) * (width / 2 + 0.4), rng.uniform(-2.0, -1.2))
    return parts


def _route(rng: Generator, rooms: list[_Room], doors: list[tuple[float, float]]) -> Array:
    places = [rooms[0].centre + np.array([-0.5, 0])]
    turns = [False]
    for number, room in enumerate(rooms):
        places.append(room.centre + rng.uniform(-0.3, 0.3, 2) * (1, not room.is_corridor))
        turns.append(True)
        if number < len(doors):
            y = doors[number][0]
            places += [np.array([room.east - 1.0, y]), np.array([room.east + 1.2, y])]
            turns += [False, False]
    route = list[tuple[float, float, float]]()
    heading = 0.0
    for (start, end), turns_round in zip(pairwise(places), turns[1:], strict=True):
        bearing = np.degrees(np.arctan2(*(end - start)[::-1]))
        heading += (bearing - heading + 180) % 360 - 180
        route += [(*start, heading), (*end, heading)]
        if turns_round:
            heading += rng.choice([-360, 360])
            route.append((*end, heading))
    return np.array(route)
