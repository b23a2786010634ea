"""Cuts a view out of an example, at the sizes that `compact` and `large` read and predict."""

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Size, size_of
from mirror_perception.core.materials import UNKNOWN
from mirror_perception.inference.models.dinov2 import PATCH
from mirror_perception.inference.models.inputs import fit_color
from mirror_training.datasets.depth_faults import with_faults
from mirror_training.datasets.labelled import Example
from mirror_training.datasets.photometric import blanked, degraded, recoloured
from mirror_training.networks.heads import DEPTH_CELL, MASK_CELL, size_at

View = dict[str, Array]
"""`image`, `depth` in metres, the shares of `mask` and `glass` in each pixel, `objects` at the
depth's size, and each token's `materials`."""

_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
_CROPPED = 0.7
_CLOSE_UPS = 0.4
"""Of the crops that have a mirror or glass to come close to."""
_BORDERS = 0.15
_TEACHER_SHARE = 0.3
"""In the target, where a picture has labels too."""
_FULLEST = 0.85
"""A view with more mirror than this may show nothing to know the mirror by."""


def cut(example: Example, grid: Size, corners: Array = _CORNERS) -> View:
    """`corners`, (4, 2) and clockwise from the top left, are shares of the picture's sides."""

    def layer(values: Array | None, cell: int, absent: int = 0) -> Array:
        values = np.full((1, 1), absent, np.uint8) if values is None else values
        return _warped(values, corners, size_at(grid, cell), cv2.INTER_NEAREST)

    def shares(values: Array, full: int) -> Array:
        fine = layer(values.astype(np.uint8), 3 * MASK_CELL).astype(np.float32) / full
        return cv2.resize(fine, size_at(grid, MASK_CELL), interpolation=cv2.INTER_AREA)

    def target(label: Array | None, taught: Array | None) -> Array:
        if taught is None:
            return shares(np.zeros((1, 1)) if label is None else label, 1)
        if label is None:
            return shares(taught, 255)
        return _TEACHER_SHARE * shares(taught, 255) + (1 - _TEACHER_SHARE) * shares(label, 1)

    size = size_at(grid, PATCH)
    # Shrunk beforehand, since a warp would alias.
    needed = np.minimum(np.divide(size, np.ptp(corners, axis=0)), size_of(example.color))
    color = fit_color(example.color, (round(needed[0]), round(needed[1])))
    return {
        "image": _warped(color, corners, size, cv2.INTER_LINEAR),
        "depth": np.nan_to_num(layer(example.depth, DEPTH_CELL)).astype(np.float32),
        "mask": target(example.mask, example.taught_mirror),
        "glass": target(example.glass, example.taught_glass),
        "objects": layer(example.objects, DEPTH_CELL).astype(np.uint8),
        "materials": layer(example.materials, 1, UNKNOWN),
    }


def random_view(rng: Generator, example: Example, grid: Size, cropped: float = _CROPPED) -> View:
    """Flipped and tilted, as seen in other light by a worse camera. `cropped` is the chance that
    it shows only a part of the picture."""
    view = cut(example, grid, _random_corners(rng, example, cropped))
    if view["mask"].mean() > _FULLEST:
        view = cut(example, grid)
    view["image"] = degraded(rng, recoloured(rng, view["image"]))
    if rng.random() < _BORDERS * (1 + (example.depth is not None)):
        view = _with_borders(rng, view)
    return view


def with_depth_faults(rng: Generator, view: View) -> View:
    """With the holes and noise of a real sensor, or now and then with no depth at all."""
    if not view["depth"].any():
        return view
    size = size_of(view["depth"])
    mirror = cv2.resize(view["mask"], size) > 0.5
    grey = cv2.resize(view["image"][..., 0], size)
    return view | {"depth": with_faults(rng, view["depth"], grey, mirror, view["objects"])}


def _random_corners(rng: Generator, example: Example, cropped: float) -> Array:
    corner = np.zeros(2)
    size = np.ones(2)
    if rng.random() < cropped:
        corner, size = _random_crop(rng, example)
    corners = _CORNERS if rng.random() < 0.5 else _CORNERS[[1, 0, 3, 2]]
    # Inward only, so that the view stays within the picture.
    bend = rng.uniform(0, 0.16, (4, 2)) * (1 - 2 * corners) * (rng.random() < 0.4)
    return np.asarray(corner + (corners + bend) * size, np.float32)


def _random_crop(rng: Generator, example: Example) -> tuple[Array, Array]:
    """Its corner and size. It keeps a mirror, or else glass, in view, and may come close to it."""
    size = np.minimum(rng.uniform(0.45, 0.9) * np.exp(rng.uniform(-0.2, 0.2, 2)), 1)
    subjects = [each for each in (example.mask, example.glass) if each is not None and each.any()]
    if not subjects:
        return rng.uniform(0, 1 - size), size
    subject = subjects[0]
    row, column = rng.choice(np.argwhere(subject))
    corner = np.divide((column, row), size_of(subject)) - rng.uniform(0.1, 0.9, 2) * size
    if rng.random() < _CLOSE_UPS:
        _, regions, boxes, _ = cv2.connectedComponentsWithStats(subject.astype(np.uint8))
        start, sides = boxes[regions[row, column], :4].reshape(2, 2) / size_of(subject)
        size = np.clip((sides + sides.mean()) / 2 * rng.uniform(1.15, 2.2, 2), 0.22, 1)
        corner = start + sides / 2 - rng.uniform(0.35, 0.65, 2) * size
    return np.clip(corner, 0, 1 - size), size


def mosaic(rng: Generator, examples: list[Example], grid: Size) -> View:
    """Four photos of materials in one view, since each fills a picture with a single label."""
    halves = [(side // 2, side - side // 2) for side in grid]
    grids = [(columns, rows) for rows in halves[1] for columns in halves[0]]
    a, b, c, d = (random_view(rng, *pair) for pair in zip(examples, grids, strict=True))
    return {k: np.vstack([np.hstack([a[k], b[k]]), np.hstack([c[k], d[k]])]) for k in a}


def _with_borders(rng: Generator, view: View) -> View:
    """Registration and rectification leave margins: wide ones in depth, thin ones in colour."""
    thin = rng.uniform(0.005, 0.035, 4) * (rng.random(4) < 0.8) * (rng.random() < 0.8)
    return view | {
        "image": blanked(view["image"], thin, rng.choice([0, 255])),
        "mask": blanked(view["mask"], thin),
        "glass": blanked(view["glass"], thin),
        "depth": blanked(view["depth"], thin + rng.uniform(0, 0.11, 4) * (rng.random(4) < 0.8)),
    }


def _warped(layer: Array, corners: Array, size: Size, method: int) -> Array:
    ours, theirs = (
        (points * sides - 0.5).astype(np.float32)
        for points, sides in ((_CORNERS, size), (corners, size_of(layer)))
    )
    warp, flags = cv2.getPerspectiveTransform(ours, theirs), method | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(layer, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
