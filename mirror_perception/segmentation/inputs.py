"""Brings a frame to a network's input size. Training uses the same functions."""

import cv2
import numpy as np

from mirror_perception.arrays import Array
from mirror_perception.geometry.camera import Size


def fit_color(color: Array, size: Size) -> Array:
    shrinking = color.shape[0] * color.shape[1] > size[0] * size[1]
    return cv2.resize(color, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def fit_depth(metres: Array | None, size: Size) -> Array:
    """float32 metres with 0 for no reading. Averaging would invent depths between surfaces."""
    if metres is None:
        return np.zeros(size[::-1], np.float32)
    return np.nan_to_num(fit_labels(metres, size))


def fit_labels(labels: Array, size: Size) -> Array:
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
