"""Tells a lone wrong reading from a thin thing, which goes on in some direction."""

from functools import cache

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera

_LARGEST = 0.0075
"""Radians: 4 pixels of a 640x480 camera, or 1.5 cm at 2 m."""
_ALIKE = 0.02, 0.025
"""Metres, and metres for each metre of depth."""
_FEWEST_ALIKE = 2


def is_speck(metres: Array, camera: Camera, pixels: Array) -> Array:
    """For (N,) flat indices: whether nothing at their depth lies a speck's width away."""
    radius, width = max(round(_LARGEST * camera.fx), 2), metres.shape[1]
    # Nearly all readings are settled by the two beside them, and most others by two more.
    own, columns = metres.take(pixels), pixels - pixels // width * width
    left, right = (metres.take(pixels + step, mode="clip") for step in (-radius, radius))
    lone = ~(_is_alike(left, own) & _is_alike(right, own))
    lone |= (columns < radius) | (columns >= width - radius)
    for offsets in _neighbours(radius):
        if len(places := np.flatnonzero(lone)):
            lone[places] = _alike(metres, pixels[places], offsets) < _FEWEST_ALIKE
    return np.asarray(lone)


@cache
def _neighbours(radius: int) -> tuple[Array, Array]:
    """(2, N) rows and columns: a cross, and a whole ring."""
    cross = np.array([[-radius, radius, 0, 0], [0, 0, -radius, radius]])
    window = np.mgrid[-radius - 2 : radius + 3, -radius - 2 : radius + 3].reshape(2, -1)
    return cross, window[:, np.abs(window).max(axis=0) >= radius]


def _alike(metres: Array, pixels: Array, offsets: Array) -> Array:
    height, width = metres.shape
    rows, columns = np.array(divmod(pixels, width))[:, None] + offsets[..., None]
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    own, around = metres.take(pixels), metres.take(rows * width + columns, mode="clip")
    return np.asarray((_is_alike(around, own) & inside).sum(axis=0))


def _is_alike(other: Array, own: Array) -> Array:
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(np.abs(other - own) < _ALIKE[0] + _ALIKE[1] * own)
