"""Removes path-tracing noise, so that a few samples a pixel make a clean picture."""

from itertools import product

import cv2
import numpy as np

from mirror_perception.core.arrays import Array

_STRIDES = (1, 2, 4, 8)
_BRIGHTEST = 8.0
"""Light above this multiple of the median is a stray sample, or white in the picture anyway."""


def denoise(radiance: Array, albedo: Array, normals: Array, depth: Array) -> Array:
    """Smooths the light on each surface and keeps its texture. Depth is (H, W), the rest RGB."""
    albedo = albedo + np.float32(0.04)
    light = radiance / albedo
    light = np.minimum(light, _BRIGHTEST * np.median(light))
    surface = np.dstack([3 * normals, 12 * np.log(np.nan_to_num(depth, nan=100))])
    surface = surface.astype(np.float32)
    for stride in _STRIDES:
        total, weights = np.zeros_like(light), np.zeros_like(light[..., :1])
        for shift in product((-stride, 0, stride), repeat=2):
            difference = _shifted(surface, *shift) - surface
            weight = np.exp(-np.einsum("hwc,hwc->hw", difference, difference))[..., None]
            total += weight * _shifted(light, *shift)
            weights += weight
        light = total / weights
    # The guides are sampled at pixel centres; a lens would have softened their edges.
    return cv2.GaussianBlur(light * albedo, (3, 3), 0.55)


def _shifted(image: Array, down: int, right: int) -> Array:
    margin = max(abs(down), abs(right))
    padded = cv2.copyMakeBorder(image, margin, margin, margin, margin, cv2.BORDER_REFLECT_101)
    return padded[margin + down :, margin + right :][: image.shape[0], : image.shape[1]]
