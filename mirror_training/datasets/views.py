"""Cuts examples into views at the sizes that `compact` reads and predicts."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.arrays import Array
from mirror_perception.materials import UNKNOWN
from mirror_perception.segmentation.inputs import fit_color, fit_depth, fit_labels
from mirror_training.datasets.labelled import Example
from mirror_training.networks.compact import DEPTH_SIZE, IMAGE_SIZE, MASK_SIZE, TOKEN_GRID

Window = tuple[float, float, float, float]
"""Left, top, right and bottom, as shares of the picture."""

_WHOLE = (0.0, 0.0, 1.0, 1.0)
_SHAPES = (1.0, 1.0, 1.0, 4 / 3, 4 / 3, 0.56)
"""Widths over heights, relative to the picture's. Other cameras' frames are squeezed to fit."""


def views_of(rng: Generator, example: Example, count: int) -> Iterator[dict[str, Array]]:
    """The whole picture, then crops with changed colours, every other one flipped."""
    for number in range(count):
        window = _random_window(rng, example.mask) if number else _WHOLE
        view = _cut(example, window, flip=number % 2 == 1)
        if number:
            view["image"] = recoloured(rng, view["image"])
        yield view


def random_view(rng: Generator, example: Example) -> dict[str, Array]:
    """An example without depth is a close-up already, and stays whole."""
    is_cropped = example.depth is not None and rng.random() < 0.6
    window = _random_window(rng, example.mask) if is_cropped else _WHOLE
    view = _cut(example, window, flip=rng.random() < 0.5)
    return view | {"image": recoloured(rng, view["image"])}


def _cut(example: Example, window: Window, flip: bool) -> dict[str, Array]:
    def crop(layer: Array | None, absent: float = 0) -> Array:
        if layer is None:
            return np.full((1, 1), absent, np.uint8)
        left, top, right, bottom = np.rint(np.multiply(window, layer.shape[1::-1] * 2)).astype(int)
        return layer[top:bottom, left:right][:, :: -1 if flip else 1]

    cover = cv2.resize(
        crop(example.mask).astype(np.float32), MASK_SIZE, interpolation=cv2.INTER_AREA
    )
    return {
        "image": fit_color(crop(example.color), IMAGE_SIZE),
        "depth": fit_depth(crop(example.depth), DEPTH_SIZE),
        "mask": cover,
        "has_mask": np.array(example.mask is not None),
        "objects": fit_labels(crop(example.objects), DEPTH_SIZE),
        "materials": fit_labels(crop(example.materials, UNKNOWN), TOKEN_GRID),
    }


def _random_window(rng: Generator, mask: Array | None) -> Window:
    """A crop that keeps a mirror in view if there is one, and may come close to it."""
    has_mirror = mask is not None and bool(mask.any())
    scale, shape = rng.uniform(0.25 if has_mirror else 0.35, 1.0), rng.choice(_SHAPES)
    size = np.minimum(scale * np.array([shape**0.5, shape**-0.5]), 1)
    corner = rng.uniform(0, 1 - size)
    if mask is not None and has_mirror:
        point = rng.choice(np.argwhere(mask))[::-1] / mask.shape[::-1]
        corner = np.clip(point - rng.uniform(0.2, 0.8, 2) * size, 0, 1 - size)
    return corner[0], corner[1], corner[0] + size[0], corner[1] + size[1]


def recoloured(rng: Generator, image: Array) -> Array:
    values = (image / 255) ** rng.uniform(0.75, 1.35)
    grey = values.mean(axis=2, keepdims=True)
    values = grey + (values - grey) * (0 if rng.random() < 0.05 else rng.uniform(0.6, 1.3))
    values *= rng.uniform(0.75, 1.15) * rng.uniform(0.93, 1.07, 3)
    return np.asarray(255 * values.clip(0, 1), np.uint8)
