"""Shows a picture as another camera would, in other light."""

from collections.abc import Sequence

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array


def recoloured(rng: Generator, image: Array) -> Array:
    values = (image / np.float32(255)) ** rng.uniform(0.75, 1.35)
    grey = values.mean(axis=2, keepdims=True)
    values = grey + (values - grey) * (0 if rng.random() < 0.05 else rng.uniform(0.6, 1.3))
    values *= rng.uniform(0.75, 1.15) * rng.uniform(0.93, 1.07, 3)
    return np.asarray(255 * values.clip(0, 1), np.uint8)


def degraded(rng: Generator, image: Array) -> Array:
    """With the dim light, blur and noise of a camera on a moving robot. (H, W, 3) uint8."""
    values: Array = image.astype(np.float32)
    noise = rng.uniform(0, 5) * (rng.random() < 0.4)
    if rng.random() < 0.15:
        values = cv2.GaussianBlur(values, (0, 0), rng.uniform(0.4, 1.2))
    if rng.random() < 0.12:
        values = cv2.filter2D(values, -1, _streak(rng, len(image)))
    if rng.random() < 0.12:
        values, noise = values * rng.uniform(0.15, 0.6), rng.uniform(1, 5)
    values += noise * rng.standard_normal(values.shape, np.float32)
    return np.asarray(values.clip(0, 255), np.uint8)


def blanked(image: Array, shares: Sequence[float] | Array, value: int = 0) -> Array:
    """A copy with plain borders: `shares` of its sides at the top, bottom, left and right."""
    (height, width), result = image.shape[:2], np.full_like(image, value)
    top, bottom, left, right = np.rint(np.repeat((height, width), 2) * shares).astype(int)
    inside = np.s_[top : height - bottom, left : width - right]
    result[inside] = image[inside]
    return result


def _streak(rng: Generator, height: int) -> Array:
    """The kernel of motion blur. Turning smears sideways, and most."""
    reach, angle = max(1, round(height * rng.uniform(0.005, 0.025))), rng.normal(0, 0.5)
    x, y = round(reach * np.cos(angle)), round(reach * np.sin(angle))
    kernel = np.zeros((2 * reach + 1,) * 2, np.float32)
    cv2.line(kernel, (reach - x, reach - y), (reach + x, reach + y), (1,))
    return np.asarray(kernel / kernel.sum())
