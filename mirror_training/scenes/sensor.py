"""Turns exact depth into what a triangulating depth camera reports."""

from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array

Response = Literal["reflection", "nothing", "mixed"]
"""What a sensor returns from a mirror."""

_RESPONSES: tuple[Response, ...] = ("reflection", "reflection", "reflection", "mixed", "nothing")
_RANGE = (0.25, 10.0)
# In inverse metres. Together they give about 6 mm of noise at 2 m and 24 mm at 4 m.
_DISPARITY_NOISE = 0.0013
_DISPARITY_STEP = 0.0028
_ROUGHNESS = 0.004
"""The deviation of a rough outline, as a share of the image's diagonal."""


def any_response(rng: Generator) -> Response:
    return _RESPONSES[rng.integers(len(_RESPONSES))]


def measure(
    rng: Generator, apparent: Array, mirror: Array, response: Response, gap: int = 1
) -> Array:
    """(H, W) uint16 millimetres from (H, W) apparent depth in metres and the mirror mask.

    `gap` widens the holes along edges, to about that many pixels and one more.
    """
    lost = ~((apparent > _RANGE[0]) & (apparent < _RANGE[1]))
    disparity = 1 / np.where(lost, _RANGE[1], apparent).astype(np.float32)
    lost |= cv2.dilate(edge_holes(rng, disparity).astype(np.uint8), np.ones((gap, gap))) > 0
    if response == "nothing":
        lost |= mirror
    elif response == "mixed":
        lost |= mirror & (blotches(rng, mirror.shape, 24) > rng.uniform(-0.4, 0.7))
    noisy = disparity + _DISPARITY_NOISE * blotches(rng, mirror.shape, 6)
    stepped = np.rint(noisy / _DISPARITY_STEP) * _DISPARITY_STEP
    return np.where(lost, 0, np.rint(1000 / stepped)).astype(np.uint16)


def roughened(rng: Generator, mask: Array) -> Array:
    """The mask with its outline moved in and out by a few pixels."""
    inside, outside = (
        cv2.distanceTransform(side.astype(np.uint8), cv2.DIST_L2, 3) for side in (mask, ~mask)
    )
    diagonal = float(np.hypot(*mask.shape))
    shift = 0.7 * (rng.standard_normal() + blotches(rng, mask.shape, round(diagonal / 16)))
    return np.asarray(outside - inside < _ROUGHNESS * diagonal * shift.clip(-2.2, 2.2))


def edge_holes(rng: Generator, disparity: Array) -> Array:
    """(H, W) bool: ragged gaps along the steps in an inverse-depth image."""
    step = cv2.morphologyEx(disparity, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return (step > 0.06 * disparity) & (blotches(rng, disparity.shape, 8) > -0.5)


def blotches(rng: Generator, shape: tuple[int, ...], grain: int) -> Array:
    """Smooth noise of about unit deviation, in blobs some `grain` pixels across."""
    height, width = shape
    coarse = rng.standard_normal((height // grain + 2, width // grain + 2), np.float32)
    return cv2.resize(coarse, (width, height), interpolation=cv2.INTER_CUBIC)
