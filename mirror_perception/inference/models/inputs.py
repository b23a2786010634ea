"""Brings a frame to a network's input size. Training uses the same functions."""

from collections.abc import Mapping

import cv2
import numpy as np
from PIL import Image

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Size, size_of
from mirror_perception.inference.models.manifest import Input, InputName

SMALLEST_SIDE = 32
IMAGENET_MEAN = 255 * np.array([0.485, 0.456, 0.406], np.float32)
IMAGENET_DEVIATION = 255 * np.array([0.229, 0.224, 0.225], np.float32)
_PILLOW_FILTERS = {"bilinear": Image.Resampling.BILINEAR, "lanczos": Image.Resampling.LANCZOS}


def network_inputs(
    specs: Mapping[InputName, Input], color: Array, metres: Array | None = None
) -> dict[str, Array]:
    """Batches of one, by name."""
    image = specs["image"]
    inputs = {"image": fit_color(color, input_size(image, size_of(color)), image.filter)[None]}
    if "depth" in specs:
        inputs["depth"] = fit_depth(metres, input_size(specs["depth"], size_of(color)))[None]
    return inputs


def input_size(spec: Input, frame: Size) -> Size:
    if not spec.keep_aspect:
        return spec.width, spec.height
    # In whole numbers: a float product can land just above the bound, and round up past it.
    width = min(spec.width, -(-frame[0] * spec.height // frame[1]))
    height = min(spec.height, -(-frame[1] * spec.width // frame[0]))
    return max(width, SMALLEST_SIDE), max(height, SMALLEST_SIDE)


def fit_color(color: Array, size: Size, method: str = "area") -> Array:
    if method in _PILLOW_FILTERS:
        return np.array(Image.fromarray(color).resize(size, _PILLOW_FILTERS[method]))
    shrinking = color.shape[0] * color.shape[1] > size[0] * size[1]
    return cv2.resize(color, size, interpolation=cv2.INTER_AREA if shrinking else cv2.INTER_LINEAR)


def fit_depth(metres: Array | None, size: Size) -> Array:
    """float32 metres with 0 for no reading. Averaging would invent depths between surfaces."""
    if metres is None:
        return np.zeros(size[::-1], np.float32)
    return np.nan_to_num(fit_labels(metres, size))


def fit_labels(labels: Array, size: Size) -> Array:
    return cv2.resize(labels, size, interpolation=cv2.INTER_NEAREST_EXACT)
