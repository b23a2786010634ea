"""Tells a lone wrong reading from a thin thing, which goes on in some direction."""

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
    radius = max(round(_LARGEST * camera.fx), 2)
    # Nearly all readings are settled by four neighbours.
    cross = np.array([[-radius, radius, 0, 0], [0, 0, -radius, radius]])
    lone = _alike(metres, pixels, cross) < _FEWEST_ALIKE
    window = np.mgrid[-radius - 2 : radius + 3, -radius - 2 : radius + 3].reshape(2, -1)
    ring = window[:, np.abs(window).max(axis=0) >= radius]
    lone[lone] = _alike(metres, pixels[lone], ring) < _FEWEST_ALIKE
    return np.asarray(lone)


def _alike(metres: Array, pixels: Array, offsets: Array) -> Array:
    height, width = metres.shape
    rows, columns = np.array(divmod(pixels, width))[:, None] + offsets[..., None]
    inside = (rows >= 0) & (rows < height) & (columns >= 0) & (columns < width)
    own, around = metres.take(pixels), metres.take(rows * width + columns, mode="clip")
    with np.errstate(invalid="ignore", over="ignore"):
        return np.asarray(
            ((np.abs(around - own) < _ALIKE[0] + _ALIKE[1] * own) & inside).sum(axis=0)
        )
