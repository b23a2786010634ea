"""Two rounds of a hotel floor, the second in the dark, for the map's benchmark."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

import numpy as np

from mirror_perception.core.camera import Camera
from mirror_training.scenes.clips import Shot
from mirror_training.scenes.floor_plan import LIFT_DEPTH, FloorPlan, Gap, Glazing, film, stops
from mirror_training.scenes.robot_views import robot_body
from mirror_training.scenes.sensor import measure

RATE = 4
"""Frames a second."""
_SPEED, _TURN_RATE, _EYE_HEIGHT = 0.35, 30, 0.6
PLAN = FloorPlan(
    size=(18, 11),
    # A corridor 3 m wide runs between the outer four and the inner four.
    walls={
        "south": (0, 0, 0, 18),
        "east": (18, 0, np.pi / 2, 11),
        "north": (18, 11, np.pi, 18),
        "west": (0, 11, -np.pi / 2, 11),
        "inner south": (15, 3, np.pi, 12),
        "inner east": (15, 8, -np.pi / 2, 5),
        "inner north": (3, 8, 0, 12),
        "inner west": (3, 3, np.pi / 2, 5),
    },
    doorways=(
        Gap("south", 6.6, 0.9),
        Gap("south", 13.0, 1.2),
        Gap("north", 1.5, 1.0),
        Gap("inner north", 3.0, 0.9),
        Gap("west", 6.0, 0.9),
        Gap("inner south", 6.0, 1.0, "lift"),
    ),
    mirrors={
        "corner": Glazing("south", 1.5, 1.0),
        "beside a doorway": Glazing("south", 5.2, 1.1),
        "corridor end": Glazing("east", 1.5, 1.8),
        "gym wall": Glazing("north", 9.0, 6.0, panes=4, border=0),
        "wardrobe": Glazing("west", 1.5, 1.6, 0.56, panes=2, border=0.02),
        "lift": Glazing("inner south", 6.0, 1.5, -LIFT_DEPTH),
    },
    lamps=[
        *((x, y) for x in (1.5, 5.25, 9, 12.75, 16.5) for y in (1.5, 9.5)),
        (1.5, 5.5),
        (16.5, 5.5),
    ],
)
_ROUTE = (
    (3.5, 1.5, 0),
    (9.0, 1.5, 0),
    (9.0, 1.5, 90),
    (9.0, 3.0 + LIFT_DEPTH - 0.416, 90),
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


def tour_shots(camera: Camera, count: int, samples: int, seed: int) -> Iterator[Shot]:
    rng = np.random.default_rng(seed)
    scene, body = PLAN.build(rng), robot_body(rng, _EYE_HEIGHT)
    rounds = (
        (case, stop)
        for case in ("lit", "dark")
        for stop in stops(rng, np.array(_ROUTE), _SPEED / RATE, _TURN_RATE / RATE)
    )
    for number, (case, (x, y, yaw)) in enumerate(islice(rounds, count)):
        eye = np.array([x, y, _EYE_HEIGHT, yaw])
        view = film(scene, body, eye, camera, samples if case == "lit" else 1, number)
        if case == "dark":
            view = replace(view, color=rng.poisson(3, view.color.shape).astype(np.uint8))
        yield Shot(view, measure(rng, view.apparent_depth, view.mask, "reflection"), case)
