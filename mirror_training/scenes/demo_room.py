"""The room of the demo clip. It is laid out here piece by piece, and is never trained on."""

from dataclasses import replace

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_training.scenes import finishes, fittings, furniture
from mirror_training.scenes.room import Room, build_shell
from mirror_training.scenes.scene import Scene, box, look_at


def demo_room() -> Scene:
    """A living room with a large mirror on the same wall as an open doorway."""
    rng = np.random.default_rng(2046)
    room = Room(5.6, 4.0, 2.6, doorway=(3.9, 4.8))
    cream = replace(finishes.white_paint(), albedo=np.array([0.78, 0.73, 0.64]))
    teal = replace(cream, albedo=np.array([0.2, 0.42, 0.46]))
    scene = build_shell(rng, room, [cream, cream, teal, cream], finishes.wood(rng, planks=8))
    pieces = [
        (0, 1.75, fittings.mirror(rng, 1.25, (0.3, 1.95), border=0.06)),
        (0, 0.55, furniture.plant(rng, 0.6)),
        (0, 3.15, furniture.cabinet(rng, 0.9) + fittings.picture(rng, 0.55, (1.25, 1.8))),
        (1, 0.6, furniture.lamp(rng, 0.5)),
        (1, 1.9, furniture.table(rng, 1.3) + fittings.television(rng, 1.1, (1.1, 1.72))),
        (2, 1.4, furniture.chair(rng, 0.5) + fittings.window(rng, 1.2, (1.05, 2.1))),
        (2, 3.6, furniture.sofa(rng, 1.9) + fittings.picture(rng, 1.2, (1.2, 1.9))),
        (2, 5.1, furniture.lamp(rng, 0.5)),
        (3, 1.2, furniture.bookcase(rng, 1.1)),
        (3, 2.5, furniture.cabinet(rng, 1.1) + fittings.picture(rng, 0.7, (1.2, 1.75))),
    ]
    for wall, along, parts in pieces:
        scene.add(parts, *room.against(wall, along))
    scene.add([box(finishes.carpet(rng), (1.0, 3.2), (1.4, 2.9), (0, 0.012))])
    return scene


def demo_poses(count: int) -> list[Array]:
    """A robot that looks through the doorway, then turns toward the mirror and drives at it."""
    progress = np.linspace(0, 1, count)
    headings = np.radians(np.interp(progress, (0, 0.3, 0.7, 1), (-52, -72, -110, -106)))
    eyes = np.linspace((3.5, 3.0, 0.95), (2.3, 2.4, 0.95), count)
    ahead = np.column_stack([np.cos(headings), np.sin(headings), np.zeros(count)])
    return [look_at(eye, eye + step) for eye, step in zip(eyes, ahead, strict=True)]
