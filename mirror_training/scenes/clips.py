"""Writes rendered views as a frame folder, with their exact answers beside them."""

import json
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.files import new_folder
from mirror_perception.recordings.calibration import write_calibration
from mirror_perception.recordings.images import write_image
from mirror_training.scenes.demo_room import demo_poses, demo_room
from mirror_training.scenes.random_rooms import random_pose, random_room
from mirror_training.scenes.render import Renderer, View
from mirror_training.scenes.sensor import any_response, measure

_VIEWS_PER_ROOM = 3


@dataclass(frozen=True, eq=False)
class Shot:
    view: View
    depth: Array
    """(H, W) uint16 millimetres, as a sensor reported them."""
    case: str = ""
    given: Array | None = None
    """(H, W) bool: what a detector is supposed to have said, rightly or not."""


def random_shots(camera: Camera, count: int, samples: int, seed: int) -> Iterator[Shot]:
    for first in range(0, count, _VIEWS_PER_ROOM):
        rng = np.random.default_rng([seed, first])
        room, scene = random_room(rng)
        renderer = Renderer(scene)
        for _ in range(min(_VIEWS_PER_ROOM, count - first)):
            view = renderer.view(camera, random_pose(rng, room, scene), samples)
            yield Shot(view, measure(rng, view.apparent_depth, view.mask, any_response(rng)))


def demo_shots(camera: Camera, count: int, samples: int, seed: int) -> Iterator[Shot]:
    renderer, rng = Renderer(demo_room()), np.random.default_rng(seed)
    for pose in demo_poses(count):
        view = renderer.view(camera, pose, samples)
        yield Shot(view, measure(rng, view.apparent_depth, view.mask, "reflection"))


def write_clip(folder: Path, camera: Camera, shots: Iterable[Shot]) -> None:
    with new_folder(folder) as out:
        write_calibration(out / "camera.yaml", camera)
        poses, planes = [], []
        for number, shot in enumerate(shots):
            view, name = shot.view, f"{number:04d}_{shot.case}".rstrip("_")
            truth = np.where(view.mask, np.rint(view.true_depth * 1000), 0).astype(np.uint16)
            write_image(out / "image" / f"{name}.jpg", view.color)
            layers = {"depth": shot.depth, "mask": view.mask, "truth": truth}
            layers["labels"] = view.materials
            if shot.given is not None:
                layers["given"] = shot.given
            for layer, image in layers.items():
                write_image(out / layer / f"{name}.png", image)
            poses.append(view.pose[:3].ravel())
            mirrors = [{"id": key, **asdict(plane)} for key, plane in view.planes.items()]
            planes.append(json.dumps({"frame": name, "planes": mirrors}) + "\n")
        np.savetxt(out / "poses.txt", poses, fmt="%.6f")
        (out / "planes.jsonl").write_text("".join(planes))
