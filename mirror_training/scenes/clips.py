"""Writes rendered views as a frame folder, with their exact answers beside them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from pathlib import Path

import numpy as np

from mirror_perception.arrays import Array
from mirror_perception.files import new_folder
from mirror_perception.geometry.camera import Camera
from mirror_perception.recordings.calibration import write_calibration
from mirror_perception.recordings.images import write_image
from mirror_training.scenes.demo_room import demo_poses, demo_room
from mirror_training.scenes.random_rooms import random_pose, random_room
from mirror_training.scenes.render import Renderer, View
from mirror_training.scenes.sensor import Response, measure

Shot = tuple[View, Array]
"""A view, and the (H, W) uint16 millimetres that a sensor reported for it."""

_VIEWS_PER_ROOM = 3
_RESPONSES: tuple[Response, ...] = ("reflection", "reflection", "reflection", "mixed", "nothing")


def random_shots(camera: Camera, count: int, samples: int, seed: int) -> Iterator[Shot]:
    for first in range(0, count, _VIEWS_PER_ROOM):
        rng = np.random.default_rng([seed, first])
        room, scene = random_room(rng)
        renderer = Renderer(scene)
        for _ in range(min(_VIEWS_PER_ROOM, count - first)):
            view = renderer.view(camera, random_pose(rng, room, scene), samples)
            response = _RESPONSES[rng.integers(len(_RESPONSES))]
            yield view, measure(rng, view.apparent_depth, view.mask, response)


def demo_shots(camera: Camera, count: int, samples: int, seed: int) -> Iterator[Shot]:
    renderer, rng = Renderer(demo_room()), np.random.default_rng(seed)
    for pose in demo_poses(count):
        view = renderer.view(camera, pose, samples)
        yield view, measure(rng, view.apparent_depth, view.mask, "reflection")


def write_clip(folder: Path, camera: Camera, shots: Iterable[Shot]) -> None:
    with new_folder(folder) as out:
        write_calibration(out / "camera.yaml", camera)
        poses, planes = [], []
        for number, (view, depth) in enumerate(shots):
            name = f"{number:04d}"
            truth = np.where(view.mask, np.rint(view.true_depth * 1000), 0).astype(np.uint16)
            write_image(out / "image" / f"{name}.jpg", view.color)
            layers = {"depth": depth, "mask": view.mask, "truth": truth, "labels": view.materials}
            for layer, image in layers.items():
                write_image(out / layer / f"{name}.png", image)
            poses.append(view.pose[:3].ravel())
            mirrors = [{"id": key, **asdict(plane)} for key, plane in view.planes.items()]
            planes.append(json.dumps({"frame": name, "planes": mirrors}) + "\n")
        np.savetxt(out / "poses.txt", poses, fmt="%.6f")
        (out / "planes.jsonl").write_text("".join(planes))
