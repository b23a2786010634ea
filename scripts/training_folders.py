"""Lays out the real data that `make weights` trains on, with this project's model-made labels.

Usage: training_folders.py real|places|points|screens DATA OUT. Pictures are linked, not copied.
"""

import csv
import json
import sys
from collections import defaultdict
from itertools import groupby
from operator import itemgetter
from pathlib import Path

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import size_of
from mirror_perception.core.files import new_folder
from mirror_perception.core.materials import INDEX_OF, MATERIALS, UNKNOWN
from mirror_perception.inference.models.inputs import fit_labels
from mirror_perception.recordings.images import read_color, read_labels, write_image
from mirror_training.datasets.inventory import HELD_OUT
from mirror_training.datasets.weak_labels import WHITEBOARD

LABELS = Path(__file__).parents[1] / "labels"
_NO_LABELS = np.full((1, 1), UNKNOWN, np.uint8)
_HELD_OUT_SOURCES = {
    *("vidracariasa", "alicante", "janzako", "laroca", "rabka", "a9b7c3d6e2f1"),
    *("dstyle", "enigma", "gitmeble", "koral", "axcent", "gymhouse", "lindsey", "urban"),
}


def real(data: Path, out: Path) -> None:
    """`homes`, `public`, `rooms` and `unlabelled`. The few gyms and salons of `public` stand apart,
    to be drawn more."""
    stored = np.load(LABELS / "indoor_materials.npz")
    grids = dict(zip(stored["names"].tolist(), stored["labels"], strict=True))

    def materials(picture: Path) -> Array:
        name = f"{picture.parents[1].relative_to(data).as_posix()}/{picture.stem}"
        return fit_labels(grids.get(name, _NO_LABELS), size_of(read_color(picture)))

    def place(photo: Path) -> Path:
        folder = out / ("public" if photo.name.startswith("public") else "homes")
        link(photo, folder / "image")
        write_image(folder / "labels" / f"{photo.stem}.png", materials(photo))
        return folder / "mask"

    for photo in (data / "photos/train/image").iterdir():
        link(data / "photos/train/mask" / f"{photo.stem}.png", place(photo))
    outlines = json.loads((LABELS / "mirror_outlines.json").read_text())
    for name, polygons in outlines.items():
        photo = data / "photos/unlabelled/image" / f"{name}.webp"
        write_image(place(photo) / f"{name}.png", filled(polygons, read_color(photo).shape[:2]))

    for photo in (data / "photos/unlabelled/image").iterdir():
        if photo.stem not in outlines:
            link(photo, out / "unlabelled/image")

    rooms = data / "rooms/train"
    for part in rooms.iterdir():
        link(part, out / "rooms")
    for picture in (rooms / "image").iterdir():
        labels, name = materials(picture), f"{picture.stem}.png"
        labels[read_labels(rooms / "objects" / name) == WHITEBOARD] = INDEX_OF["whiteboard"]
        write_image(out / "rooms/labels" / name, labels)


def places(data: Path, out: Path) -> None:
    """A folder for each kind of place, so that the rare kinds are drawn more. Each holds some
    sources out, on which recipes are chosen and thresholds calibrated."""
    held_out = defaultdict(list)
    train = data / "places/train"
    for photo in sorted((train / "image").iterdir()):
        kind, source, _ = photo.stem.split("_")
        link(photo, out / kind / "image")
        for layer in ("mask", "glass"):
            if (labels := train / layer / f"{photo.stem}.png").exists():
                link(labels, out / kind / layer)
        if source in _HELD_OUT_SOURCES:
            held_out[kind].append(photo.stem)
    for kind, names in held_out.items():
        (out / kind / HELD_OUT).write_text("".join(f"{name}\n" for name in names))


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


def screens(data: Path, out: Path) -> None:
    """The test of glass in homes: the outlined frames of the videos, each named for its video.
    They are in colour alone, since the videos have several cameras."""
    for file in sorted(data.glob("videos/*/outlines.json")):
        for frame, outlines in json.loads(file.read_text())["frames"].items():
            color = read_color(next(file.parent.glob(f"image/{frame}.*")))
            name = f"{file.parent.name.replace('_', '-')}_{frame}.png"
            masks = {}
            for kind in ("mirror", "glass", "hole"):
                percents = [each["points"] for each in outlines if each["kind"] == kind]
                polygons = [(np.multiply(p, size_of(color)) / 100).tolist() for p in percents]
                masks[kind] = filled(polygons, color.shape[:2])
            write_image(out / "image" / name, color)
            write_image(out / "mask" / name, masks["mirror"] & ~masks["hole"])
            write_image(out / "glass" / name, masks["glass"] & ~masks["hole"])


def filled(polygons: list[list[list[int]]], shape: tuple[int, ...]) -> Array:
    mask = np.zeros(shape, np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.array(polygon, np.int32)], (255,))
    return mask


def link(path: Path, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    (folder / path.name).symlink_to(path.resolve())


if __name__ == "__main__":
    layouts = {"real": real, "places": places, "points": points, "screens": screens}
    with new_folder(Path(sys.argv[3])) as staging:
        layouts[sys.argv[1]](Path(sys.argv[2]), staging)
