"""What a robot's low camera sees, the robot's own reflection included."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from numpy.random import Generator

from mirror_perception.core.camera import Camera
from mirror_training.scenes import finishes, furniture, robot_places
from mirror_training.scenes.clips import Shot
from mirror_training.scenes.render import Renderer
from mirror_training.scenes.robot_places import Place
from mirror_training.scenes.scene import Part, Scene, box, look_at, moved, placement, post
from mirror_training.scenes.sensor import any_response, measure

_WITH_MIRROR = {
    "lift": robot_places.lift,
    "gym": robot_places.gym,
    "wardrobe": robot_places.wardrobe,
    "corridor": robot_places.corridor,
    "hall": robot_places.hall,
}
PLACES: dict[str, Callable[[Generator], Place]] = {
    **{name: partial(place, mirrored=True) for name, place in _WITH_MIRROR.items()},
    **{f"bare-{name}": partial(place, mirrored=False) for name, place in _WITH_MIRROR.items()},
    "doorway": robot_places.doorway,
    "hatch": robot_places.hatch,
}
_TURNS = (*PLACES, *_WITH_MIRROR, "doorway", "lift", "gym")
"""Of each 20 views, 12 have a mirror."""
_CAMERA_HEIGHT = (0.2, 1.1)
_LEAST_SHARE = 0.02
"""Of the picture, that the mirror of a place must cover."""


def robot_shots(camera: Camera, count: int, samples: int, seed: int) -> Iterator[Shot]:
    """Each view has a place of its own."""
    for number in range(count):
        name = _TURNS[number % len(_TURNS)]
        yield robot_shot(name, camera, samples, np.random.default_rng([seed, number]))


def robot_shot(name: str, camera: Camera, samples: int, rng: Generator) -> Shot:
    while True:
        place = PLACES[name](rng)
        x, y = rng.uniform(-place.aside, place.aside), rng.uniform(*place.distance)
        heading = np.arctan2(-x, y) * rng.uniform(0.4, 1.2) + rng.normal(0, 0.2)
        eye = np.array([x, y, rng.uniform(*_CAMERA_HEIGHT)])
        ahead = np.sin(heading), -np.cos(heading), rng.uniform(-0.25, 0.15)
        parts = moved(robot_body(rng, eye[2]), x, y, heading)
        if place.aside > 1 and rng.random() < 0.25:
            beside = x + rng.choice([-1, 1]) * rng.uniform(0.6, 1.1)
            parts += moved(furniture.person(rng, 0.5), beside, rng.uniform(0.7, y + 0.5))
        scene = Scene(place.scene.parts + moved(parts, *place.origin), place.scene.lights)
        pose = placement(*place.origin) @ look_at(eye, eye + ahead)
        view = Renderer(scene).view(camera, pose, samples)
        if name not in _WITH_MIRROR or view.mask.mean() > _LEAST_SHARE:
            depth = measure(rng, view.apparent_depth, view.mask, any_response(rng))
            return Shot(view, depth, name)


def robot_body(rng: Generator, camera_height: float) -> list[Part]:
    """It faces -y from behind its camera at the origin, and so sees itself only in a mirror."""
    shells = finishes.white_paint(), finishes.artwork(rng), finishes.plain(rng, "plastic")
    shell, dark = (*shells, finishes.screen())[rng.integers(4)], finishes.screen()
    half, tall = rng.uniform((0.12, 0.6 * camera_height), (0.3, camera_height + 0.7))
    boxy = box(shell, (-half, half), (0.04, 0.5), (0.04, tall))
    return [
        boxy if rng.random() < 0.6 else post(shell, (0, half + 0.04, 0.03), half, tall),
        box(dark, (-half, half), (0.08, 0.4), (0, 0.05)),
        post(shell, (0, 0.07, 0.05), 0.02, camera_height),
        box(dark, (-0.07, 0.07), (0.02, 0.05), (camera_height - 0.02, camera_height + 0.02)),
    ]
