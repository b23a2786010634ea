"""Furnished rooms and viewpoints drawn at random."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_training.scenes import finishes, fittings, furniture
from mirror_training.scenes.room import Room, build_shell
from mirror_training.scenes.scene import Part, Scene, box, look_at

Stage = tuple[float, float, float]
"""x, y and radius."""

_LOW_PIECES = (furniture.cabinet, furniture.cabinet, furniture.table, furniture.sofa)
_TALL_PIECES = (furniture.bookcase, furniture.plant, furniture.lamp, furniture.chair)


def random_room(rng: Generator) -> tuple[Room, Scene]:
    width, length = rng.uniform(3.2, 6.0, 2)
    door = rng.uniform(0.3, width - 1.5)
    room = Room(width, length, rng.uniform(2.4, 2.9), (door, door + rng.uniform(0.75, 1.2)))
    return room, furnished(rng, room)


def furnished(rng: Generator, room: Room, stage: Stage | None = None) -> Scene:
    """With a `stage`, the room has no mirror of its own, and nothing stands near that place."""
    main = finishes.tile(rng) if rng.random() < 0.15 else finishes.paint(rng)
    walls = [main if rng.random() < 0.75 else finishes.paint(rng) for _ in range(4)]
    floors = finishes.wood(rng, planks=8), finishes.carpet(rng), finishes.tile(rng)
    scene = build_shell(rng, room, walls, floors[rng.integers(3)])
    for wall, along, bay in _bays(rng, room):
        parts, place = _fill_bay(rng, bay), room.against(wall, along)
        if stage is not None:
            if np.hypot(place[0] - stage[0], place[1] - stage[1]) < stage[2] + bay / 2:
                continue
            while any(part.finish.material == "mirror" for part in parts):
                parts = _fill_bay(rng, bay)
        scene.add(parts, *place)
    if rng.random() < 0.5:
        rug = box(finishes.carpet(rng), (-0.9, 0.9), (-0.6, 0.6), (0, 0.012))
        scene.add([rug], room.width / 2, room.length / 2, rng.uniform(0, np.pi))
    return scene


def random_pose(rng: Generator, room: Room, scene: Scene) -> Array:
    """A robot's or a person's view, most often toward a mirror or the doorway."""
    clear = furniture.REACH + 0.1
    while True:
        x, y = rng.uniform(clear, (room.width - clear, room.length - clear))
        eye, choice = np.array([x, y, rng.uniform(0.25, 1.6)]), rng.random()
        if choice < 0.6 and scene.mirrors:
            target = scene.mirrors[rng.integers(len(scene.mirrors))].transform[:3, 3]
        elif choice < 0.8:
            target = np.array([sum(room.doorway) / 2, 0, 1.0])
        else:
            target = rng.uniform((0, 0, 0.6), (room.width, room.length, 1.4))
        distance = np.linalg.norm((target - eye)[:2])
        if distance > 0.9:
            aim = target + rng.normal(0, (0.25, 0.25, 0.1)) * distance
            aim[2] = np.clip(aim[2], eye[2] - 0.4 * distance, eye[2] + 0.2 * distance)
            return look_at(eye, aim, roll=rng.normal(0, 0.03))


def _bays(rng: Generator, room: Room) -> Iterator[tuple[int, float, float]]:
    """Divides the walls into stretches: the wall, the middle of the stretch, and its width."""
    free = [(0, 0.1, room.doorway[0] - 0.15), (0, room.doorway[1] + 0.15, room.width - 0.1)]
    free += [(wall, 0.15, room.wall_length(wall) - 0.15) for wall in (1, 2, 3)]
    for wall, start, end in free:
        while end - start > 0.7:
            width = min(rng.uniform(0.7, 2.0), end - start)
            yield wall, start + width / 2, width - 0.1
            start += width + rng.uniform(0, 0.3)


def _fill_bay(rng: Generator, width: float) -> list[Part]:
    choice, border = rng.random(), rng.uniform(0.015, 0.08) * (rng.random() < 0.75)
    if choice < 0.1:
        floor_length = (rng.uniform(0.1, 0.3), rng.uniform(1.6, 2.2))
        return fittings.mirror(rng, width - 0.16, floor_length, border)
    if choice < 0.35:
        return _TALL_PIECES[rng.integers(len(_TALL_PIECES))](rng, width)
    below = _LOW_PIECES[rng.integers(len(_LOW_PIECES))](rng, width) if rng.random() < 0.8 else []
    low = rng.uniform(0.98, 1.25)
    wide, z = (width - 0.16) * rng.uniform(0.6, 1), (low, low + rng.uniform(0.45, 1.05))
    if choice < 0.52:
        return below + fittings.mirror(rng, wide, z, border, oval=rng.random() < 0.25)
    look_alikes = fittings.picture, fittings.picture, fittings.television, fittings.window
    return below + (look_alikes[rng.integers(4)](rng, wide, z) if choice < 0.92 else [])
