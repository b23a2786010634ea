"""The places where a robot meets mirrors, each with or without one."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mirror_training.scenes import finishes, fittings, furniture
from mirror_training.scenes.fittings import Span
from mirror_training.scenes.random_rooms import furnished
from mirror_training.scenes.room import Room, build_shell
from mirror_training.scenes.scene import Finish, Part, Scene, ball, box, moved, post


@dataclass(frozen=True, eq=False)
class Place:
    scene: Scene
    origin: tuple[float, float, float]
    """x, y and turn of the foot of the wall that the robot faces."""
    distance: Span
    """Metres from that wall at which the robot can stand."""
    aside: float
    """Metres that it can stand to either side."""


def lift(rng: Generator, mirrored: bool) -> Place:
    """A car with its door open. The robot is inside, or about to enter."""
    width, length = rng.uniform((1.2, 1.3), (2.2, 2.3))
    scene, origin = _passage(rng, width, length, (finishes.steel, finishes.steel, finishes.wood))
    if mirrored:
        scene.add(_end_mirror(rng, width), *origin)
    else:
        scene.add(_panels(rng, width - 0.1, int(rng.integers(1, 4)), (0.1, 2.2)), *origin)
    if rng.random() < 0.7:
        high, half = rng.uniform(0.82, 0.95), width / 2 - 0.1
        rail = box(finishes.steel(rng), (-half, half), (0.05, 0.08), (high, high + 0.04))
        scene.add([rail], *origin)
    return Place(scene, origin, (0.6, length + 0.8), 0.15)


def corridor(rng: Generator, mirrored: bool) -> Place:
    """Without a mirror, its end is a wall, a closed door or a picture."""
    width, length = rng.uniform((1.3, 4.0), (2.2, 9.0))
    scene, origin = _passage(rng, width, length, (finishes.paint, finishes.paint, finishes.wood))
    for wall in (1, 3):
        for along in np.arange(rng.uniform(0.8, 2), length - 0.7, rng.uniform(1.8, 3.5)):
            side = _door(rng) if rng.random() < 0.7 else fittings.picture(rng, 0.6, (1.2, 1.8))
            scene.add(side, *Room(width, length, 0, (0, 0)).against(wall, along))
    if mirrored:
        scene.add(_end_mirror(rng, width), *origin)
    else:
        ends = [[], _door(rng), fittings.picture(rng, width - 0.5, (0.6, 1.9))]
        scene.add(ends[rng.integers(3)], *origin)
    return Place(scene, origin, (0.7, min(length - 0.6, 4.5)), width / 2 - 0.4)


def gym(rng: Generator, mirrored: bool) -> Place:
    """A wall of panes, with weights before it."""
    room = _large_room(rng)
    origin = room.against(2, room.width / 2)
    scene = furnished(rng, room, (*origin[:2], room.width / 2))
    count, wide = int(rng.integers(1, 6)), (room.width - 0.3) * rng.uniform(0.55, 1)
    z = rng.uniform(0.03, 0.5), rng.uniform(2.0, 2.4)
    if mirrored:
        for x in _centres(wide, count):
            scene.add(moved(fittings.mirror(rng, wide / count - 0.01, z, border=0), x), *origin)
    elif rng.random() < 0.5:
        scene.add(_panels(rng, wide, count, z), *origin)
    for _ in range(rng.integers(3)):
        scene.add(moved(_weights(rng), rng.uniform(-0.5, 0.5) * wide, 0.1), *origin)
    return Place(scene, origin, (0.8, 3.6), 1.3)


def wardrobe(rng: Generator, mirrored: bool) -> Place:
    """Up to four doors, of which some or all are mirrors."""
    room, count, wide = _large_room(rng), int(rng.integers(1, 5)), rng.uniform(0.45, 0.9)
    origin, half = room.against(2, room.width / 2), count * wide / 2
    scene = furnished(rng, room, (*origin[:2], max(half, 1.3)))
    body = finishes.wood(rng) if rng.random() < 0.6 else finishes.white_paint()
    z, border = (rng.uniform(0.05, 0.15), rng.uniform(1.9, 2.3)), rng.uniform(0.01, 0.04)
    parts = [box(body, (-half, half), (-0.55, 0.012), (0, z[1] + 0.05))]
    glazed = (rng.random(count) < 0.75) | (np.arange(count) == count // 2)
    for x, is_glass in zip(_centres(2 * half, count), glazed & mirrored, strict=True):
        plain = [
            box(body, (0.01 - wide / 2, wide / 2 - 0.01), (0, 0.03), z),
            box(finishes.steel(rng), (wide / 2 - 0.07, wide / 2 - 0.05), (0, 0.06), (0.9, 1.1)),
        ]
        parts += moved(fittings.mirror(rng, wide - 2 * border, z, border) if is_glass else plain, x)
    scene.add(moved(parts, y=0.56), *origin)
    return Place(scene, origin, (1.1, 3.6), 1.3)


def hall(rng: Generator, mirrored: bool) -> Place:
    """A floor-length mirror on a wall, or a closed door."""
    room = _large_room(rng)
    origin = room.against(2, room.width / 2)
    scene = furnished(rng, room, (*origin[:2], 1.0))
    z = rng.uniform(0.03, 0.3), rng.uniform(1.7, 2.2)
    glass = fittings.mirror(rng, rng.uniform(0.3, 1.3), z, _border(rng))
    scene.add(glass if mirrored else _door(rng), *origin)
    return Place(scene, origin, (0.6, 3.6), 1.3)


def doorway(rng: Generator) -> Place:
    room = _large_room(rng)
    origin = room.against(0, sum(room.doorway) / 2)
    return Place(furnished(rng, room, (*origin[:2], 1.0)), origin, (0.6, 3.6), 0.7)


def hatch(rng: Generator) -> Place:
    """An opening over a half wall: a framed view of another room, as a mirror is."""
    room = _large_room(rng)
    origin, half = room.against(0, sum(room.doorway) / 2), np.ptp(room.doorway) / 2
    scene, high = furnished(rng, room, (*origin[:2], 1.0)), rng.uniform(0.5, 1.1)
    wall = box(finishes.paint(rng), (-half, half), (-0.12, 0), (0, high))
    sill = box(
        finishes.wood(rng), (-half, half), (-0.2, rng.uniform(0.02, 0.3)), (high, high + 0.04)
    )
    scene.add([wall, sill], *origin)
    return Place(scene, origin, (1.2, 3.6), 0.7)


def _large_room(rng: Generator) -> Room:
    width, length, door = rng.uniform((5.0, 4.6, 0.75), (8.0, 7.0, 1.7))
    start = rng.uniform(1.2, width - 1.2 - door)
    return Room(width, length, rng.uniform(2.5, 3.0), (start, start + door), deepest_hall=5)


def _passage(
    rng: Generator, width: float, length: float, walls: tuple[Callable[[Generator], Finish], ...]
) -> tuple[Scene, tuple[float, float, float]]:
    """A narrow room, and the foot of the wall opposite its doorway."""
    room = Room(width, length, 2.4, (width / 2 - 0.48, width / 2 + 0.48))
    wall = walls[rng.integers(len(walls))](rng)
    floor = (finishes.tile, finishes.carpet, finishes.wood)[rng.integers(3)](rng)
    return build_shell(rng, room, 4 * [wall], floor), room.against(2, width / 2)


def _end_mirror(rng: Generator, wall: float) -> list[Part]:
    z = rng.choice([0.05, 0.12, 0.3, 0.9]), 2.2
    return fittings.mirror(rng, (wall - 0.14) * rng.choice([1, 1, 0.6]), z, _border(rng))


def _border(rng: Generator) -> float:
    return rng.uniform(0.01, 0.05) * (rng.random() < 0.5)


def _centres(width: float, count: int) -> list[float]:
    return [(number + 0.5) * width / count - width / 2 for number in range(count)]


def _panels(rng: Generator, width: float, count: int, z: Span) -> list[Part]:
    finish = (finishes.steel, finishes.wood, finishes.paint)[rng.integers(3)](rng)
    half = width / count / 2 - 0.01
    return [box(finish, (x - half, x + half), (0, 0.02), z) for x in _centres(width, count)]


def _door(rng: Generator) -> list[Part]:
    leaf, frame = (finishes.wood(rng) if rng.random() < 0.6 else finishes.paint(rng) for _ in "ab")
    return [
        box(frame, (-0.5, 0.5), (0, 0.02), (0, 2.1)),
        box(leaf, (-0.43, 0.43), (0, 0.03), (0.01, 2.03)),
        ball(finishes.steel(rng), (0.35, 0.06, 1.0), 0.03),
    ]


def _weights(rng: Generator) -> list[Part]:
    """A bench, or a rack of dumbbells."""
    if rng.random() < 0.4:
        return furniture.chair(rng, 0.5)
    steel, rubber, half = finishes.steel(rng), finishes.plain(rng, "rubber"), rng.uniform(0.3, 0.7)
    parts = [post(steel, (x, 0.2, 0), 0.025, 0.72) for x in (-half, half)]
    for z in (0.3, 0.7):
        parts.append(box(steel, (-half, half), (0.1, 0.3), (z, z + 0.03)))
        parts += [ball(rubber, (x, 0.2, z + 0.09), 0.06) for x in _centres(2 * half, 4)]
    return parts
