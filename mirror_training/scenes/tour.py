"""Two rounds of a hotel floor, the second in the dark, for the map's benchmark."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, pairwise

import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_training.scenes import finishes, fittings, furniture
from mirror_training.scenes.clips import Shot
from mirror_training.scenes.render import Renderer
from mirror_training.scenes.robot_views import robot_body
from mirror_training.scenes.room import DOOR_HEIGHT, door_frame
from mirror_training.scenes.scene import Finish, Light, Part, Scene, box, look_at, moved, placement
from mirror_training.scenes.sensor import measure

RATE = 4
"""Frames a second."""
_SPEED, _TURN_RATE = 0.35, np.radians(30)
_EYE_HEIGHT, _CEILING, _THICKNESS = 0.6, 2.6, 0.12
_WALLS = {
    "south": (0, 0, 0, 18),
    "east": (18, 0, np.pi / 2, 11),
    "north": (18, 11, np.pi, 18),
    "west": (0, 11, -np.pi / 2, 11),
    "inner south": (15, 3, np.pi, 12),
    "inner east": (15, 8, -np.pi / 2, 5),
    "inner north": (3, 8, 0, 12),
    "inner west": (3, 3, np.pi / 2, 5),
}
"""x, y, turn and length. A corridor 3 m wide runs between the outer four and the inner four."""
_LIFT = "inner south", 6.0, 1.0
_LIFT_DEPTH = 1.8
DOORWAYS = (
    ("south", 6.6, 0.9),
    ("south", 13.0, 1.2),
    ("north", 1.5, 1.0),
    ("inner north", 3.0, 0.9),
    ("west", 6.0, 0.9),
    _LIFT,
)
"""The wall, the middle along it, and the width."""
MIRRORS = {
    "corner": ("south", 1.5, 1.0, 0.0),
    "beside a doorway": ("south", 5.2, 1.1, 0.0),
    "corridor end": ("east", 1.5, 1.8, 0.0),
    "gym wall": ("north", 9.0, 6.0, 0.0),
    "wardrobe": ("west", 1.5, 1.6, 0.56),
    "lift": (*_LIFT[:2], 1.5, -_LIFT_DEPTH),
}
"""The same, and how far the glass stands out from the wall."""
_ROUTE = (
    (3.5, 1.5, 0),
    (9.0, 1.5, 0),
    (9.0, 1.5, 90),
    (9.0, 3.0 + _LIFT_DEPTH - 0.416, 90),
    (9.0, 1.5, 90),
    (9.0, 1.5, 0),
    (16.5, 1.5, 0),
    (16.5, 1.5, 90),
    (16.5, 9.3, 90),
    (16.5, 9.3, 180),
    (1.7, 9.3, 180),
    (1.7, 9.3, 270),
    (1.7, 1.5, 270),
    (1.7, 1.5, 360),
    (3.5, 1.5, 360),
)
"""x, y and degrees. The robot drives to 0.4 m from the lift's mirror, and backs out."""


def ends_of(wall: str, along: float, width: float, out: float = 0.0) -> Array:
    """(2, 2): the ends of a doorway or a mirror on the floor plan."""
    ends = [(along + way * width / 2, out, 0, 1) for way in (-1, 1)]
    return np.asarray(ends @ placement(*_WALLS[wall][:3]).T)[:, :2]


def tour_shots(camera: Camera, count: int, samples: int, seed: int) -> Iterator[Shot]:
    rng = np.random.default_rng(seed)
    scene, body = _building(rng), robot_body(rng, _EYE_HEIGHT)
    rounds = ((case, stop) for case in ("lit", "dark") for stop in _stops(rng))
    for number, (case, (x, y, yaw)) in enumerate(islice(rounds, count)):
        eye = np.array([x, y, _EYE_HEIGHT])
        pose = look_at(eye, eye + np.array([np.cos(yaw), np.sin(yaw), 0.03]))
        # The path tracer picks lights evenly, so far ones would add only noise.
        lights = sorted(scene.lights, key=lambda light: np.linalg.norm(light.position - eye))[:5]
        now = Scene(scene.parts + moved(body, x, y, yaw + np.pi / 2), lights)
        view = Renderer(now).view(camera, pose, samples if case == "lit" else 1, seed=number)
        if case == "dark":
            view = replace(view, color=rng.poisson(3, view.color.shape).astype(np.uint8))
        yield Shot(view, measure(rng, view.apparent_depth, view.mask, "reflection"), case)


def _stops(rng: Generator) -> Iterator[Array]:
    """x, y and yaw of each frame. The robot weaves, and differently in each round."""
    route, phase = np.array(_ROUTE) * (1, 1, np.pi / 180), rng.uniform(2, 4)
    for start, end in pairwise(route):
        move = end - start
        length = np.hypot(*move[:2])
        seconds, sway = max(length / _SPEED, abs(move[2]) / _TURN_RATE), 0.3 * (length > 4)
        across = np.array([-np.sin(start[2]), np.cos(start[2]), 0])
        for share in np.linspace(0, 1, round(seconds * RATE), endpoint=False):
            weave = sway * np.sin(np.pi * share) * np.sin(phase + share * length)
            yield start + share * move + weave * (across + np.array([0, 0, 1.0]))


def _building(rng: Generator) -> Scene:
    scene, whole = Scene(), ((-4, 22), (-4, 15))
    floor = (finishes.tile(rng), finishes.carpet(rng), finishes.wood(rng, 8))[rng.integers(3)]
    scene.add([box(floor, *whole, (-0.1, 0))])
    scene.add([box(finishes.white_paint(), *whole, (_CEILING, _CEILING + 0.1))])
    for name, (*place, length) in _WALLS.items():
        doors = sorted(door[1:] for door in DOORWAYS if door[0] == name)
        scene.add(_wall(finishes.paint(rng), length, doors), *place)
        taken = [*doors, *(each[1:3] for each in MIRRORS.values() if each[0] == name)]
        for along in np.arange(1.2, length - 1, 2.3):
            if all(abs(along - middle) > width / 2 + 0.9 for middle, width in taken):
                scene.add(moved(_furnishing(rng), along), *place)
    for door in DOORWAYS:
        scene.add(moved(_room(rng, door[2], is_lift=door == _LIFT), door[1]), *_WALLS[door[0]][:3])
    for name, (wall, along, width, out) in MIRRORS.items():
        scene.add(moved(_mirror(rng, name, width), along, out), *_WALLS[wall][:3])

    spots = [(x, y) for x in np.linspace(1.5, 16.5, 5) for y in (1.5, 9.5)]
    spots += [(1.5, 5.5), (16.5, 5.5), *(ends_of(*door, -1.0).mean(axis=0) for door in DOORWAYS)]
    scene.lights = [Light(np.array([x, y, 2.1]), np.full(3, rng.uniform(2, 5))) for x, y in spots]
    return scene


def _wall(finish: Finish, length: float, doors: list[tuple[float, float]]) -> list[Part]:
    edges = [0, *(middle + way * width / 2 for middle, width in doors for way in (-1, 1)), length]
    white, parts = finishes.white_paint(), list[Part]()
    for number, span in enumerate(pairwise(edges)):
        parts.append(box(finish, span, (-_THICKNESS, 0), (number % 2 * DOOR_HEIGHT, _CEILING)))
        skirting = [box(white, span, (0, 0.012), (0, 0.08))]
        parts += door_frame(white, *span) if number % 2 else skirting
    return parts


def _room(rng: Generator, door: float, *, is_lift: bool) -> list[Part]:
    """What lies behind a doorway."""
    half, deep = (0.85, _LIFT_DEPTH) if is_lift else (door / 2 + 1.0, rng.uniform(2.0, 2.8))
    finish, up = finishes.steel(rng) if is_lift else finishes.paint(rng), (0, _CEILING)
    parts = [box(finish, (-half, half), (-deep - 0.1, -deep), up)]
    parts += [box(finish, (x, x + 0.1), (-deep, -_THICKNESS), up) for x in (-half - 0.1, half)]
    return parts if is_lift else parts + moved(furniture.bookcase(rng, 1.1), 0.4, -deep)


def _mirror(rng: Generator, name: str, width: float) -> list[Part]:
    z, panes = (rng.uniform(0.12, 0.35), 2.1), {"gym wall": 4, "wardrobe": 2}.get(name, 1)
    border, pitch = {"gym wall": 0, "wardrobe": 0.02}.get(name, 0.04), width / panes
    parts = list[Part]()
    for x in (np.arange(panes) + 0.5) * pitch - width / 2:
        parts += moved(fittings.mirror(rng, pitch - 2 * border - 0.01, z, border), x)
    if name == "wardrobe":
        parts.append(box(finishes.wood(rng), (-width / 2, width / 2), (-0.55, 0.012), (0, 2.2)))
    return parts


def _furnishing(rng: Generator) -> list[Part]:
    below = (furniture.cabinet, furniture.plant, furniture.table)[rng.integers(3)](rng, 0.9)
    return below + fittings.picture(rng, 0.8, (1.3, 1.9))
