"""Cuts a view out of an example, at the sizes that `compact` reads and predicts."""

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Size, size_of
from mirror_perception.core.materials import UNKNOWN
from mirror_perception.inference.models.inputs import fit_color
from mirror_training.datasets.depth_faults import with_faults
from mirror_training.datasets.labelled import Example
from mirror_training.datasets.photometric import blanked, degraded, recoloured
from mirror_training.networks.compact import DEPTH_CELL, MASK_CELL, size_at
from mirror_training.networks.dinov2 import PATCH

View = dict[str, Array]
"""`image`, `depth` in metres, the share of `mask` in each pixel, and for each token its `objects`
and `materials`."""

_CORNERS = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32)
_WHOLE, _CLOSE_UP, _BORDERS = 0.3, 0.2, 0.15
_FULLEST = 0.8
"""A view with more mirror than this may show nothing to know the mirror by."""


def cut(example: Example, grid: Size, corners: Array = _CORNERS) -> View:
    """`corners`, (4, 2) and clockwise from the top left, are shares of the picture's sides."""

    def layer(values: Array | None, cell: int, absent: int = 0) -> Array:
        values = np.full((1, 1), absent, np.uint8) if values is None else values
        return _warped(values, corners, size_at(grid, cell), cv2.INTER_NEAREST)

    size = size_at(grid, PATCH)
    # Shrunk beforehand, since a warp would alias.
    needed = np.minimum(np.divide(size, np.ptp(corners, axis=0)), size_of(example.color))
    color = fit_color(example.color, (round(needed[0]), round(needed[1])))
    mask = layer(None if example.mask is None else example.mask.astype(np.uint8), 3 * MASK_CELL)
    return {
        "image": _warped(color, corners, size, cv2.INTER_LINEAR),
        "depth": np.nan_to_num(layer(example.depth, DEPTH_CELL)).astype(np.float32),
        "mask": cv2.resize(
            mask.astype(np.float32), size_at(grid, MASK_CELL), interpolation=cv2.INTER_AREA
        ),
        "objects": layer(example.objects, DEPTH_CELL).astype(np.uint8),
        "materials": layer(example.materials, 1, UNKNOWN),
    }


def random_view(rng: Generator, example: Example, grid: Size, *, crop: bool = True) -> View:
    """Cropped, flipped and tilted, as seen in other light by a worse camera."""
    view = cut(example, grid, _random_corners(rng, example.mask, crop))
    if view["mask"].mean() > _FULLEST:
        view = cut(example, grid)
    view["image"] = degraded(rng, recoloured(rng, view["image"]))
    if example.depth is not None:
        mirror = cv2.resize(view["mask"], size_of(view["depth"])) > 0.5
        grey = cv2.resize(view["image"][..., 0], size_of(view["depth"]))
        view["depth"] = with_faults(rng, view["depth"], grey, mirror, view["objects"])
    if rng.random() < _BORDERS * (1 + (example.depth is not None)):
        view = _with_borders(rng, view)
    middle = np.s_[DEPTH_CELL // 2 :: DEPTH_CELL]
    return view | {"objects": view["objects"][middle, middle]}


def _random_corners(rng: Generator, mask: Array | None, crop: bool) -> Array:
    """A crop keeps a mirror in view if there is one, and may come close to it."""
    luck, size, corner = rng.random() * crop, np.ones(2), np.zeros(2)
    has_mirror = mask is not None and bool(mask.any())
    if luck > _WHOLE:
        size = np.minimum(rng.uniform(0.45, 1.0) * np.exp(rng.uniform(-0.2, 0.2, 2)), 1)
        corner = rng.uniform(0, 1 - size)
    if luck > _WHOLE and mask is not None and has_mirror:
        _, regions, boxes, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
        row, column = rng.choice(np.argwhere(mask))
        point = np.divide((column, row), size_of(mask)) - rng.uniform(0.1, 0.9, 2) * size
        if luck > 1 - _CLOSE_UP:
            start, sides = boxes[regions[row, column], :4].reshape(2, 2) / size_of(mask)
            size = np.clip((sides + sides.mean()) / 2 * rng.uniform(1.25, 2.2, 2), 0.22, 1)
            point = start + sides / 2 - rng.uniform(0.35, 0.65, 2) * size
        corner = np.clip(point, 0, 1 - size)
    corners = _CORNERS if rng.random() < 0.5 else _CORNERS[[1, 0, 3, 2]]
    # Inward only, so that the view stays within the picture.
    bend = rng.uniform(0, 0.16, (4, 2)) * (1 - 2 * corners) * (rng.random() < 0.4)
    return np.asarray(corner + (corners + bend) * size, np.float32)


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
        "depth": blanked(view["depth"], thin + rng.uniform(0, 0.11, 4) * (rng.random(4) < 0.8)),
    }


def _warped(layer: Array, corners: Array, size: Size, method: int) -> Array:
    ours, theirs = (
        (points * sides - 0.5).astype(np.float32)
        for points, sides in ((_CORNERS, size), (corners, size_of(layer)))
    )
    warp, flags = cv2.getPerspectiveTransform(ours, theirs), method | cv2.WARP_INVERSE_MAP
    return cv2.warpPerspective(layer, warp, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
