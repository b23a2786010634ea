"""Walks past and toward one mirror, at 30 frames a second, for the tracking benchmark."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mirror_perception.core.camera import Camera
from mirror_training.scenes import finishes, fittings, furniture
from mirror_training.scenes.clips import Shot
from mirror_training.scenes.random_rooms import furnished
from mirror_training.scenes.render import Renderer
from mirror_training.scenes.room import Room, build_shell
from mirror_training.scenes.scene import Part, Scene, box, look_at, moved, placement, post
from mirror_training.scenes.sensor import measure

FRAMES = 90
_RATE = 30
_EYE_HEIGHT = 0.9
_BLIND_FROM = 0.8
"""A mirror that covers this much of the image is left out of the given mask, as a network would."""


@dataclass(frozen=True)
class _Walk:
    """The mirror is centred on x = 0 in the wall at y = 0. Each pair is a start and an end."""

    x: tuple[float, float]
    y: tuple[float, float]
    heading: tuple[float, float]
    """Degrees from facing the wall, toward +x."""
    person_x: tuple[float, float] | None = None
    in_corridor: bool = False


WALKS = {
    "passing": _Walk((-2.0, 0.3), (1.5, 1.5), (30, 30)),
    "turning": _Walk((0.2, 0.2), (1.8, 1.8), (-75, 15)),
    "approach": _Walk((0.3, 0.0), (2.2, 0.3), (-12, 0)),
    "person": _Walk((0.3, 0.0), (2.6, 2.2), (-5, 5), person_x=(-1.6, 1.6)),
    "corridor": _Walk((-3.2, -0.8), (0.8, 0.8), (78, 72), in_corridor=True),
}


def walk_shots(camera: Camera, count: int, samples: int, seed: int) -> Iterator[Shot]:
    for number in range(-(-count // FRAMES)):
        name, rng = list(WALKS)[number % len(WALKS)], np.random.default_rng([seed, number])
        yield from walk(name, camera, samples, rng, range(min(FRAMES, count - number * FRAMES)))


def walk(name: str, camera: Camera, samples: int, rng: Generator, frames: range) -> Iterator[Shot]:
    path, (scene, place) = WALKS[name], _stage(rng, WALKS[name])
    robot, person = _robot(rng), furniture.person(rng, 0.5)
    for frame in frames:
        between, seconds = _between(frame / (FRAMES - 1)), frame / _RATE
        x, y, heading = between(path.x), between(path.y), np.radians(between(path.heading))
        movers = moved(robot, x, y, heading)
        movers += moved(person, between(path.person_x), 0.9) if path.person_x else []
        # No floor is quite even.
        pitch, roll = 0.012 * np.sin(7 * seconds) - 0.08, 0.008 * np.sin(5 * seconds)
        eye = np.array([x, y, _EYE_HEIGHT])
        pose = look_at(eye, eye + np.array([np.sin(heading), -np.cos(heading), pitch]), roll)
        now = Scene(scene.parts + moved(movers, *place), scene.lights)
        view = Renderer(now).view(camera, placement(*place) @ pose, samples, seed=frame)
        depth = measure(rng, view.apparent_depth, view.mask, "reflection")
        yield Shot(view, depth, name, view.mask & (view.mask.mean() < _BLIND_FROM))


def _between(share: float) -> Callable[[tuple[float, float]], float]:
    """Sets off and stops gently."""
    eased = 0.5 * share + 0.25 * (1 - np.cos(np.pi * share))
    return lambda ends: float(ends[0] + eased * (ends[1] - ends[0]))


def _stage(rng: Generator, path: _Walk) -> tuple[Scene, tuple[float, float, float]]:
    if path.in_corridor:
        room = Room(1.6, 14.0, 2.5, (0.4, 1.2))
        place = room.against(1, 6.0)
        scene = build_shell(rng, room, 4 * [finishes.white_paint()], finishes.paint(rng))
    else:
        room = Room(6.4, 4.6, 2.6, (1.0, 1.9))
        place = room.against(2, 3.2)
        scene = furnished(rng, room, (place[0], place[1], 1.0))
    scene.add(fittings.mirror(rng, rng.uniform(1.1, 1.5), (rng.uniform(0.15, 0.4), 2.0)), *place)
    return scene, place


def _robot(rng: Generator) -> list[Part]:
    """It faces -y, with its camera at the origin's x and y and nothing of it in its own view."""
    shell, metal = finishes.artwork(rng), finishes.plain(rng, "metal")
    return [
        box(shell, (-0.22, 0.22), (0.02, 0.5), (0.04, _EYE_HEIGHT - 0.08)),
        post(metal, (0, 0.06, _EYE_HEIGHT - 0.1), 0.02, 0.1),
        box(metal, (-0.07, 0.07), (0.02, 0.07), (_EYE_HEIGHT - 0.02, _EYE_HEIGHT + 0.02)),
    ]
