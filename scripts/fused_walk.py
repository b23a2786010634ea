"""Fuses a rendered walk past a doorway and a mirror with OctoMap, from raw and corrected depth.

Run as a script, it prints the figures and draws docs/fusion.png.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
import octomap

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import ray_images
from mirror_perception.core.colors import SOLID
from mirror_perception.core.depth import Depth
from mirror_perception.core.frame import Frame
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.images import write_image
from mirror_training.scenes.demo_room import demo_room
from mirror_training.scenes.render import Renderer, pinhole
from mirror_training.scenes.scene import look_at
from mirror_training.scenes.sensor import measure

CAMERA = pinhole(320, 240, 69)
VOXEL = 0.05
X, Y, Z = (np.arange(*span, VOXEL) + VOXEL / 2 for span in ((-0.4, 6.2), (-5.0, 2.4), (0.1, 2.4)))
MIRROR_X, MIRROR_Z, DOORWAY_X, DOORWAY_Z = (1.2, 2.3), (0.4, 1.8), (4.0, 4.7), (0.2, 1.7)
"""Just inside each one's frame. Both are in the wall at y = 0."""
UNKNOWN, FREE, OCCUPIED = -1, 0, 1


@dataclass(frozen=True)
class Walk:
    """Two metres from the wall, in steps of 15 cm."""

    x: tuple[float, float]
    heading: float
    """Degrees from facing the wall, toward +x."""

    def poses(self) -> list[Array]:
        count, angle = 1 + round(abs(self.x[1] - self.x[0]) / 0.15), np.radians(self.heading)
        eyes = np.linspace((self.x[0], 2.0, 0.95), (self.x[1], 2.0, 0.95), count)
        return [
            look_at(eye, eye + np.array([np.sin(angle), -np.cos(angle), -0.05])) for eye in eyes
        ]


PASSING = Walk((0.9, 4.2), 20)
"""The mirror is in view at the start, and slides out of it."""
MEETING = Walk((5.1, 1.2), -20)
"""The mirror slides in, and its first sliver is too thin for the network."""


@dataclass(frozen=True)
class Maps:
    """(X, Y, Z) labels. `true` is from a sensor that sees the glass."""

    raw: Array
    corrected: Array
    true: Array

    def phantom(self, labels: Array) -> float:
        """Cubic metres behind the wall that are mapped, though no camera could have seen them."""
        seen = cv2.dilate((self.true != UNKNOWN).astype(np.uint8), np.ones((3, 3), np.uint8)) > 0
        return float(((labels != UNKNOWN) & ~seen)[:, Y < -0.15].sum() * VOXEL**3)


def in_wall(labels: Array, x: tuple[float, float], z: tuple[float, float]) -> Array:
    """The labels of a rectangle of the wall, from 10 cm before it to 10 cm into it."""
    return labels[np.ix_((x[0] < X) & (x[1] > X), np.abs(Y) < 0.1, (z[0] < Z) & (z[1] > Z))]


def mirror_occupied(labels: Array) -> float:
    return float((in_wall(labels, MIRROR_X, MIRROR_Z) == OCCUPIED).any(axis=1).mean())


def doorway_free(labels: Array) -> float:
    return float((in_wall(labels, DOORWAY_X, DOORWAY_Z) == FREE).all(axis=1).mean())


def fuse(walk: Walk, pipeline: Pipeline) -> Maps:
    renderer, rng = Renderer(demo_room()), np.random.default_rng(0)
    pipeline = Pipeline(surface_map=SurfaceMap(), segmenter=pipeline.segmenter)
    trees = [octomap.OcTree(VOXEL) for _ in range(3)]
    for pose in walk.poses():
        view, eye = renderer.view(CAMERA, pose, 2), pose[:3, 3]
        raw = Depth(measure(rng, view.apparent_depth, view.mask, "reflection"))
        corrected = pipeline.process(
            Frame(view.color, raw, CAMERA, pose=pose), materials=False
        ).depth
        true = Depth(np.where(view.mask, view.true_depth, raw.metres).astype(np.float32))
        for tree, depth in zip(trees, (raw, corrected, true), strict=True):
            if depth is not None:
                tree.insertPointCloud(_points(depth) @ view.pose[:3, :3].T + eye, eye.copy())
    centres = np.stack(np.meshgrid(X, Y, Z, indexing="ij"), axis=-1)
    return Maps(*(t.getLabels(centres.reshape(-1, 3)).reshape(centres.shape[:3]) for t in trees))


def _points(depth: Depth) -> Array:
    x, y, z = (image[::2, ::2].ravel() for image in (*ray_images(CAMERA), depth.metres))
    return np.column_stack([x * z, y * z, z])[np.isfinite(z)].astype(np.float64)


def _from_above(labels: Array, caption: str) -> Array:
    """At a robot's height, with the wall's far side at the top."""
    band, scale = labels[:, :, (Z > 0.3) & (Z < 1.5)], 5
    picture = np.full((len(X), len(Y), 3), 205, np.uint8)
    picture[(band == FREE).any(axis=2)] = 255
    picture[(band == OCCUPIED).any(axis=2)] = 30
    picture = picture.swapaxes(0, 1)[:, ::-1].repeat(scale, 0).repeat(scale, 1)

    def pixel(x: float, y: float) -> tuple[int, int]:
        return round((X[-1] - x) / VOXEL * scale), round((y - Y[0]) / VOXEL * scale)

    def write(text: str, x: float, y: float, size: float, color: tuple[int, ...]) -> None:
        cv2.putText(
            picture, text, pixel(x, y), cv2.FONT_HERSHEY_SIMPLEX, size, color, 2, cv2.LINE_AA
        )

    cv2.arrowedLine(
        picture,
        pixel(PASSING.x[0], 2),
        pixel(PASSING.x[1], 2),
        SOLID,
        3,
        cv2.LINE_AA,
        tipLength=0.05,
    )
    write("doorway", 4.95, 0.7, 0.9, (0, 110, 170))
    write("mirror", 2.2, 0.7, 0.9, (0, 110, 170))
    write(caption, 5.8, -4.55, 1.2, (30, 30, 30))
    return cv2.copyMakeBorder(picture, 0, 0, 6, 6, cv2.BORDER_CONSTANT, value=(255,) * 3)


if __name__ == "__main__":
    pipeline = Pipeline()
    for title, walk in (("Meeting", MEETING), ("Passing", PASSING)):
        maps = fuse(walk, pipeline)
        views = {"Raw depth": maps.raw, "Corrected depth": maps.corrected}
        for name, labels in views.items():
            print(
                f"{title}, {name.lower()}: {maps.phantom(labels):.2f} m3 of phantom room, mirror "
                f"{mirror_occupied(labels):.1%} occupied, doorway {doorway_free(labels):.1%} free"
            )
    picture = np.hstack([_from_above(labels, name) for name, labels in views.items()])
    write_image(Path(__file__).parents[1] / "docs" / "fusion.png", picture)
