"""A hotel floor with a gym and a lift, for the survey's benchmark. Nothing shipped trains on it."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_training.scenes.clips import Shot
from mirror_training.scenes.drive_bag import Route, write_drive
from mirror_training.scenes.floor_plan import LIFT_DEPTH, FloorPlan, Gap, Glazing, film, stops
from mirror_training.scenes.render import Renderer
from mirror_training.scenes.robot_views import robot_body
from mirror_training.scenes.scene import Part, Scene
from mirror_training.scenes.sensor import measure

RATE = 3
"""Frames a second."""
EYE_HEIGHT = 0.4
_SPEED, _TURN_RATE = 0.5, 40
_LOW = (0.05, 0.2)
PLAN = FloorPlan(
    size=(16, 12),
    # A corridor 2.5 m wide runs round the inner block, which holds the gym and the lift.
    walls={
        "south": (0, 0, 0, 16),
        "east": (16, 0, np.pi / 2, 12),
        "north": (16, 12, np.pi, 16),
        "west": (0, 12, -np.pi / 2, 12),
        "inner south": (13.5, 2.5, np.pi, 11),
        "inner east": (13.5, 9.5, -np.pi / 2, 7),
        "inner north": (2.5, 9.5, 0, 11),
        "inner west": (2.5, 2.5, np.pi / 2, 7),
        "gym south": (2.74, 2.74, 0, 6.26),
        "gym east": (9, 2.74, np.pi / 2, 6.52),
        "gym north": (9, 9.26, np.pi, 6.26),
        "gym west": (2.74, 9.26, -np.pi / 2, 6.52),
    },
    doorways=(
        Gap("south", 3.3, 0.9),
        Gap("south", 7.2, 0.9),
        Gap("east", 4.2, 1.0),
        Gap("east", 10.6, 1.2),
        Gap("north", 4.2, 0.9),
        Gap("north", 11.1, 0.8),
        Gap("north", 14.4, 1.0),
        Gap("west", 4.0, 0.9),
        Gap("west", 7.2, 1.1),
        Gap("west", 10.4, 0.9),
        Gap("inner north", 8.8, 0.9),
        Gap("inner south", 2.0, 1.0, "lift"),
        Gap("inner south", 8.0, 1.2, "plan"),
        Gap("gym south", 2.76, 1.2, "plan"),
        Gap("inner north", 2.5, 1.0, "plan"),
        Gap("gym north", 4.0, 1.0, "plan"),
    ),
    mirrors={
        "east corridor end": Glazing("east", 1.25, 1.8, bottom=_LOW),
        "north corridor end": Glazing("north", 1.25, 2.1, border=0, bottom=_LOW),
        "corner": Glazing("south", 1.25, 1.0, bottom=_LOW),
        "beside a doorway": Glazing("south", 5.9, 1.1, bottom=_LOW),
        "lift": Glazing("inner south", 2.0, 1.5, -LIFT_DEPTH, bottom=_LOW),
        "gym wall": Glazing("gym east", 3.26, 5.0, panes=4, border=0, bottom=_LOW),
        "facing the gym wall": Glazing("gym west", 3.2, 1.4, border=0, bottom=_LOW),
        "hall": Glazing("east", 7.5, 1.2, bottom=_LOW),
        "narrow": Glazing("inner north", 5.8, 0.5, border=0.02, bottom=_LOW),
        "wardrobe ahead": Glazing("west", 1.25, 1.6, 0.56, panes=2, border=0.02, bottom=_LOW),
        "wardrobe aside": Glazing("north", 8.0, 2.1, 0.56, panes=3, border=0.02, bottom=_LOW),
        "bronze": Glazing("inner west", 3.5, 1.5, border=0, bottom=_LOW, tint=(0.55, 0.4, 0.25)),
        "above the lidar": Glazing("inner east", 3.5, 1.2, bottom=(0.85, 0.95)),
    },
    lamps=[
        *((x, y) for x in (1.25, 4.6, 8, 11.4, 14.75) for y in (1.25, 10.6)),
        *((x, y) for x in (1.25, 5.9, 14.75) for y in (4.4, 7.6)),
    ],
    glass_walls=(Gap("south", 12.2, 2.6),),
)
_THERE = (
    *((1.3, 1.25, 0), (11.5, 1.25, 0), (11.5, 1.25, 90), (11.5, 3.1, 90), (11.5, 1.25, 90)),
    *((11.5, 1.25, 0), (14.75, 1.25, 0), (14.75, 1.25, 90), (14.75, 10.55, 90)),
    *((14.75, 10.55, 180), (1.25, 10.55, 180), (1.25, 10.55, 270), (1.3, 1.25, 270)),
    *((1.3, 1.25, 360), (5.5, 1.25, 360), (5.5, 1.25, 450), (5.5, 6.0, 450), (5.5, 6.0, 810)),
)
_BACK = (
    *((5.0, 4.6, 0), (5.0, 4.6, -270), (5.0, 10.6, -270), (5.0, 10.6, -360)),
    *((14.6, 10.6, -360), (14.6, 10.6, -450), (14.6, 1.1, -450), (14.6, 1.1, -540)),
    *((11.4, 1.1, -540), (11.4, 1.1, -630), (11.4, 2.6, -630), (11.4, 1.1, -630)),
    *((11.4, 1.1, -540), (1.2, 1.1, -540), (1.2, 1.1, -630), (1.2, 10.6, -630)),
    *((1.2, 10.6, -720), (4.6, 10.6, -720)),
)
ROUTES = {"building": _THERE, "building-back": _BACK}
"""x, y and degrees. The second drive goes round the other way."""


def furnished(seed: int) -> tuple[Scene, list[Part]]:
    """The floor, and the robot's body."""
    rng = np.random.default_rng([seed, 0])
    return PLAN.build(rng), robot_body(rng, EYE_HEIGHT)


def path(drive: str, seed: int) -> Array:
    """(N, 3): x, y and yaw at each frame."""
    rng = np.random.default_rng([seed, 1, list(ROUTES).index(drive)])
    return np.array(list(stops(rng, np.array(ROUTES[drive]), _SPEED / RATE, _TURN_RATE / RATE)))


def building_shots(
    drive: str, camera: Camera, count: int, samples: int, seed: int
) -> Iterator[Shot]:
    (scene, body), rng = furnished(seed), np.random.default_rng([seed, 2])
    for number, (x, y, yaw) in enumerate(islice(path(drive, seed), count)):
        view = film(scene, body, np.array([x, y, EYE_HEIGHT, yaw]), camera, samples, number)
        yield Shot(view, measure(rng, view.apparent_depth, view.mask, "reflection"))


def write_building_bag(frames: Path, drive: str, count: int, seed: int) -> None:
    """Into `bag/` of the drive's frame folder."""
    route, renderer = Route(path(drive, seed)[:count], RATE), Renderer(furnished(seed)[0])
    write_drive(frames / "bag", frames, route, renderer, seed)
