"""A room's shell: floor, ceiling, lights, four walls, and an open doorway to a second room."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mirror_training.scenes import finishes, furniture
from mirror_training.scenes.fittings import Span
from mirror_training.scenes.scene import Finish, Light, Part, Scene, box

_THICKNESS = 0.12
DOOR_HEIGHT = 2.03


@dataclass(frozen=True)
class Room:
    """Spans (0, 0) to (width, length). Walls 0 to 3 run anticlockwise from the one at y = 0."""

    width: float
    length: float
    height: float
    doorway: Span
    """Where wall 0 is open."""
    deepest_hall: float = 3.5
    """The room behind the doorway is at most this deep."""

    def wall_length(self, wall: int) -> float:
        return self.length if wall % 2 else self.width

    def against(self, wall: int, along: float) -> tuple[float, float, float]:
        """x, y and turn that put a piece's back to a wall, `along` metres from its start."""
        x, y = [
            (along, 0),
            (self.width, along),
            (self.width - along, self.length),
            (0, self.length - along),
        ][wall]
        return x, y, wall * np.pi / 2


def build_shell(rng: Generator, room: Room, walls: Sequence[Finish], floor: Finish) -> Scene:
    scene, white = Scene(), finishes.white_paint()
    beyond = rng.uniform(1.3, room.deepest_hall)
    across, along, up = (-0.2, room.width + 0.2), (-beyond, room.length + 0.2), (0, room.height)
    scene.add([box(floor, across, along, (-0.1, 0))])
    scene.add([box(white, across, along, (room.height, room.height + 0.1))])

    left, right = room.doorway
    for wall, finish in enumerate(walls):
        end = room.wall_length(wall)
        for span in [(0, end)] if wall else [(0, left), (right, end)]:
            plaster = box(finish, span, (-_THICKNESS, 0), up)
            scene.add([plaster, box(white, span, (0, 0.012), (0, 0.08))], *room.against(wall, 0))
    scene.add([box(walls[0], room.doorway, (-_THICKNESS, 0), (DOOR_HEIGHT, room.height))])
    scene.add(door_frame(white if rng.random() < 0.6 else finishes.wood(rng), left, right))

    hall = finishes.paint(rng)
    scene.add([box(hall, across, (-beyond - _THICKNESS, -beyond), up)])
    for x in (-_THICKNESS, room.width):
        scene.add([box(hall, (x, x + _THICKNESS), (-beyond, -0.001), up)])
    piece = (furniture.cabinet, furniture.bookcase, furniture.table)[rng.integers(3)]
    scene.add(piece(rng, 1.1), left + rng.uniform(-0.3, 1.2), -beyond)

    warmth = rng.uniform(-0.05, 0.25)
    spots = [rng.uniform(0.25, 0.75, 2) * (room.width, room.length) for _ in range(2)]
    for x, y in [*spots, np.array([left + right, -beyond]) / 2]:
        intensity = rng.uniform(2, 5) * np.array([1 + warmth, 1, 1 - warmth])
        scene.lights.append(Light(np.array([x, y, room.height - 0.55]), intensity))
    return scene


def door_frame(finish: Finish, left: float, right: float) -> list[Part]:
    through = (-_THICKNESS - 0.02, 0.02)
    return [
        box(finish, (left - 0.06, left + 0.01), through, (0, DOOR_HEIGHT - 0.01)),
        box(finish, (right - 0.01, right + 0.06), through, (0, DOOR_HEIGHT - 0.01)),
        box(finish, (left - 0.06, right + 0.06), through, (DOOR_HEIGHT - 0.01, 2.1)),
    ]
