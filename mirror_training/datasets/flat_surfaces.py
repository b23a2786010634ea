"""Makes the flat things of real rooms read as mirrors. What the sensor measured is the truth."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.errors import InputError
from mirror_perception.core.files import new_folder
from mirror_perception.core.regions import regions_of
from mirror_perception.recordings.calibration import write_calibration
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import read_labels, write_image
from mirror_training.scenes.sensor import blotches, edge_holes, roughened

_FLAT_CLASSES = (3, 8, 9, 11, 13, 24, 25, 30)
"""NYU's cabinet, door, window, picture, blinds, refrigerator, television and whiteboard."""
_LEAST_SHARE = 0.008
_FLAT, _FARTHEST = 0.04, 4.5
"""Metres: 90% of a flat thing is this close to its plane."""


def cut_surfaces(source: Path, out: Path) -> int:
    """Writes each surface twice, with an exact and a rough mask. Returns how many there are."""
    folder, count = FrameFolder(source), 0
    if folder.camera is None or (objects := folder.layer("objects")) is None:
        raise InputError(f"{source} needs depth/, and objects/ with NYU's 40 classes")
    rng = np.random.default_rng(0)
    with new_folder(out) as staging:
        write_calibration(staging / "camera.yaml", folder.camera)
        for name in tqdm(folder.names, "Cutting", unit="frame"):
            frame, classes = folder.read(name), read_labels(objects[name])
            assert frame.depth is not None
            assert frame.camera is not None
            metres = frame.depth.metres
            for number, mask in enumerate(_flat_things(classes, metres, frame.camera)):
                count += 1
                for case, given in (("exact", mask), ("rough", roughened(rng, mask))):
                    depth = frame.depth.encode(_as_mirror(rng, metres, mask))
                    stem = f"{name}-{number}_{case}"
                    write_image(staging / "image" / f"{stem}.jpg", frame.color)
                    layers = {"depth": depth, "mask": given, "truth": frame.depth.raw * mask}
                    for layer, image in layers.items():
                        write_image(staging / layer / f"{stem}.png", image)
    return count


def _flat_things(classes: Array, metres: Array, camera: Camera) -> Iterator[Array]:
    for flat_class in _FLAT_CLASSES:
        for region in regions_of(classes == flat_class, 0, round(_LEAST_SHARE * classes.size)):
            pixels = region.sample(1000)
            rays, depths = camera.rays(*pixels), metres[pixels]
            if not np.all(depths < _FARTHEST):
                continue
            plane = np.linalg.lstsq(rays, 1 / depths, rcond=None)[0]
            if np.percentile(np.abs(1 / (rays @ plane) - depths), 90) < _FLAT:
                yield region.as_mask(classes.shape)


def _as_mirror(rng: Generator, metres: Array, mask: Array) -> Array:
    """Another part of the same room stands in for the reflection."""
    elsewhere = np.roll(metres[:, ::-1], rng.integers(metres.shape[1]), axis=1)
    pushed = np.where(mask, metres + rng.uniform(0.15, 0.9) * elsewhere, metres)
    lost = mask & (blotches(rng, mask.shape, int(rng.integers(20, 60))) > rng.uniform(-0.8, 2.5))
    lost |= edge_holes(rng, np.where(mask, np.float32(1), np.float32(2)))
    return np.where(lost, np.nan, pushed)
