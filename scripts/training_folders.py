"""Lays out the real data that `make weights` trains on, with this project's model-made labels.

Usage: training_folders.py mirrors|materials|points DATA OUT. Pictures are linked, not copied.
"""

import csv
import json
import sys
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import cv2
import numpy as np

from mirror_perception.arrays import Array
from mirror_perception.files import new_folder
from mirror_perception.geometry.camera import size_of
from mirror_perception.materials import INDEX_OF, MATERIALS, UNKNOWN
from mirror_perception.recordings.images import read_color, read_labels, write_image
from mirror_perception.segmentation.inputs import fit_labels
from mirror_training.datasets.weak_labels import WHITEBOARD

LABELS = Path(__file__).parents[1] / "labels"


def mirrors(data: Path, out: Path) -> None:
    """`homes` and `public`. The few gyms and salons stand apart, and so are drawn more often."""

    def place(photo: Path) -> Path:
        folder = out / ("public" if photo.name.startswith("public") else "homes")
        link(photo, folder / "image")
        return folder / "mask"

    for photo in (data / "photos/train/image").iterdir():
        link(data / "photos/train/mask" / f"{photo.stem}.png", place(photo))
    outlines = json.loads((LABELS / "mirror_outlines.json").read_text())
    for name, polygons in outlines.items():
        photo = data / "photos/unlabelled/image" / f"{name}.webp"
        write_image(place(photo) / f"{name}.png", filled(polygons, read_color(photo).shape[:2]))


def materials(data: Path, out: Path) -> None:
    """`photos` and `rooms`: indoor pictures with labels/."""
    stored = np.load(LABELS / "indoor_materials.npz")
    grids = dict(zip(stored["names"].tolist(), stored["labels"], strict=True))
    rooms = data / "rooms/train"
    link(rooms / "camera.yaml", out / "rooms")
    for path in sorted((rooms / "objects").iterdir()):
        objects, grid = read_labels(path), grids.pop(f"rooms/train/{path.stem}", None)
        if grid is None and np.mean(objects == WHITEBOARD) < 0.01:
            continue
        labels = UNKNOWN if grid is None else fit_labels(grid, size_of(objects))
        labels = np.where(objects == WHITEBOARD, np.uint8(INDEX_OF["whiteboard"]), labels)
        write_image(out / "rooms/labels" / path.name, labels)
        for layer in ("image", "depth", "objects"):
            link(next((rooms / layer).glob(f"{path.stem}.*")), out / "rooms" / layer)
    for name, grid in grids.items():
        photo = data / Path(name).parent / "image" / f"{Path(name).name}.webp"
        link(photo, out / "photos/image")
        labels = fit_labels(grid, size_of(read_color(photo)))
        write_image(out / "photos/labels" / f"{photo.stem}.png", labels)


def points(data: Path, out: Path) -> None:
    """The test of indoor materials, in the DMS layout: `all` its points, and those on `floors`."""
    with (LABELS / "material_test_points.csv").open() as file:
        rows = sorted(csv.DictReader(file), key=itemgetter("photo"))
    for part, chosen in (("all", rows), ("floors", [row for row in rows if row["floor"] == "1"])):
        for name, own in groupby(chosen, itemgetter("photo")):
            photo = data / name
            labels = np.zeros(read_color(photo).shape[:2], np.uint8)
            for row in own:
                material = MATERIALS[INDEX_OF[row["material"]]]
                labels[int(row["y"]), int(row["x"])] = material.taxonomy_id
            link(photo, out / part / "images/test")
            write_image(out / part / "labels/test" / f"{photo.stem}.png", labels)


def filled(polygons: list[list[list[int]]], shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.array(polygon, np.int32)], (255,))
    return mask


def link(path: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / path.name).symlink_to(path.resolve())


if __name__ == "__main__":
    with new_folder(Path(sys.argv[3])) as staging:
        layouts = {"mirrors": mirrors, "materials": materials, "points": points}
        layouts[sys.argv[1]](Path(sys.argv[2]), staging)
