"""The views of the depth benchmark: one room for each, going through the cases in turn."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_training.scenes import furniture, stagings
from mirror_training.scenes.clips import Shot
from mirror_training.scenes.random_rooms import furnished
from mirror_training.scenes.render import Renderer, View, pinhole
from mirror_training.scenes.room import DOOR_HEIGHT, Room
from mirror_training.scenes.scene import Scene, look_at, placement
from mirror_training.scenes.sensor import Response, any_response, measure, roughened
from mirror_training.scenes.stagings import Staging

_PREVIEW_WIDTH = 48
_LEAST_SHARE = 0.02
_POSES_PER_ROOM = 200
_MOST_OBLIQUE = np.radians(55)


@dataclass(frozen=True)
class _Case:
    stage: Callable[[Generator], Staging] | None
    """None stages nothing, and takes the room's doorway for a mirror."""
    response: Response | None = None
    gap: int = 1
    rough: bool = False
    cut_by: int | None = None
    """How many of the image's four borders the mirror must run into."""
    hidden: bool = False
    """Something must stand in front of the mirror."""


CASES = {
    "wall": _Case(stagings.on_wall),
    "rough-outline": _Case(stagings.on_wall, rough=True),
    "one-edge": _Case(stagings.over_counter, cut_by=3),
    "two-edges": _Case(stagings.large, cut_by=2),
    "clutter": _Case(stagings.behind_clutter, hidden=True),
    "person": _Case(stagings.behind_person, hidden=True),
    "thick-frame": _Case(stagings.thick_frame),
    "free-standing": _Case(stagings.free_standing),
    "leaning": _Case(stagings.leaning),
    "floor-length": _Case(stagings.floor_length),
    "cabinet": _Case(stagings.cabinet_door),
    "corner": _Case(stagings.corner),
    "divided": _Case(stagings.divided, hidden=True),
    "no-return": _Case(stagings.on_wall, "nothing", gap=3),
    "mixed-return": _Case(stagings.on_wall, "mixed", gap=3),
    "picture": _Case(stagings.picture),
    "doorway": _Case(None),
}


def case_shots(camera: Camera, count: int, samples: int, seed: int) -> Iterator[Shot]:
    for number in range(count):
        name = list(CASES)[number % len(CASES)]
        yield case_shot(name, camera, samples, np.random.default_rng([seed, number]))


def case_shot(
    name: str, camera: Camera, samples: int, rng: Generator, draw: Callable[[Scene], Any] = Renderer
) -> Shot:
    """`draw` makes what has a `Renderer`'s `view`."""
    case = CASES[name]
    field_of_view = np.degrees(2 * np.arctan(camera.width / 2 / camera.fx))
    small = pinhole(_PREVIEW_WIDTH, _PREVIEW_WIDTH * camera.height // camera.width, field_of_view)
    while True:
        room, staging, place = _set_up(rng, case)
        scene = furnished(rng, room, (place[0], place[1], staging.reach))
        scene.add(staging.parts, *place)
        renderer, to_world = draw(scene), placement(*place)
        for pose in _poses(rng, room, staging, to_world):
            if _shows(case, _given(renderer.view(small, pose, 1), staging, to_world)):
                view = renderer.view(camera, pose, samples)
                response = case.response or any_response(rng)
                depth = measure(rng, view.apparent_depth, view.mask, response, case.gap)
                given = _given(view, staging, to_world)
                return Shot(view, depth, name, roughened(rng, given) if case.rough else given)


def _set_up(rng: Generator, case: _Case) -> tuple[Room, Staging, tuple[float, float, float]]:
    (width, length), half = rng.uniform(3.6, 6.0, 2), rng.uniform(0.38, 0.6)
    door = rng.uniform(0.3 + half, width - 0.3 - half)
    room = Room(width, length, rng.uniform(2.4, 2.9), (door - half, door + half), deepest_hall=5)
    if case.stage is None:
        opening = (-half, half), (0.0, DOOR_HEIGHT), 0.0
        return room, Staging([], (0, 0, 0.8), 0.0, opening=opening), room.against(0, door)
    staging, wall = case.stage(rng), int(rng.integers(2, 4))
    along = rng.uniform(staging.reach, room.wall_length(wall) - staging.reach)
    return room, staging, room.against(wall, 0 if staging.in_corner else along)


def _poses(rng: Generator, room: Room, staging: Staging, to_world: Array) -> Iterator[Array]:
    focus = (to_world @ np.append(staging.focus, 1))[:3]
    for _ in range(_POSES_PER_ROOM):
        distance, bearing = rng.uniform(*staging.distance), rng.uniform(-1, 1) * _MOST_OBLIQUE
        bearing = np.pi / 4 + bearing / 2 if staging.in_corner else bearing
        eye = focus + distance * to_world[:3, :2] @ (np.sin(bearing), np.cos(bearing))
        eye[2] = rng.uniform(*staging.eye_height)
        if min(*eye[:2], room.width - eye[0], room.length - eye[1]) > furniture.REACH:
            aim = focus + rng.normal(0, (0.2, 0.2, 0.1)) * distance
            aim[2] = np.clip(aim[2], eye[2] - 0.5 * distance, eye[2] + 0.25 * distance)
            yield look_at(eye, aim, roll=rng.normal(0, 0.03))


def _shows(case: _Case, mask: Array) -> bool:
    cuts = sum(border.any() for border in (mask[0], mask[-1], mask[:, 0], mask[:, -1]))
    if not _LEAST_SHARE < mask.mean() < 0.85 or case.cut_by not in (None, cuts):
        return False
    hull = cv2.fillConvexPoly(mask.astype(np.uint8), cv2.convexHull(np.argwhere(mask.T)), (1,))
    return not case.hidden or bool(mask.sum() < 0.88 * hull.sum())


def _given(view: View, staging: Staging, to_world: Array) -> Array:
    """The true mask or, for a false detection, what can be seen of its opening."""
    if staging.opening is None:
        return view.mask
    (left, right), (low, high), y = staging.opening
    pose = np.linalg.inv(to_world) @ view.pose
    rays = view.camera.rays(*np.indices(view.mask.shape).reshape(2, -1)) @ pose[:3, :3].T
    depth = (y - pose[1, 3]) / np.minimum(rays[:, 1], -1e-9)
    x, _, z = (pose[:3, 3] + depth[:, None] * rays).T
    seen = view.true_depth.ravel() > depth - 0.002
    return np.reshape(seen & (left < x) & (x < right) & (low < z) & (z < high), view.mask.shape)
