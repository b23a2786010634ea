"""Masks, materials and depth as colour images."""

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import size_of
from mirror_perception.core.materials import MATERIALS

SOLID = (0, 190, 255)
_PALETTE = np.zeros((256, 3), np.uint8)
_PALETTE[: len(MATERIALS)] = [material.color for material in MATERIALS]


def overlay(color: Array, mask: Array) -> Array:
    """The picture at the mask's size, with mirrors tinted and outlined."""
    picture = cv2.resize(color, size_of(mask))
    picture[mask] = 0.6 * picture[mask] + 0.4 * np.array(SOLID)
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    cv2.drawContours(picture, contours, -1, SOLID, max(1, len(mask) // 240))
    return picture


def material_colors(labels: Array) -> Array:
    """Unknown pixels are black."""
    return np.asarray(_PALETTE[labels])


def depth_colors(metres: Array, farthest: float) -> Array:
    """Blue is near, red is `farthest` or beyond, and black is no reading."""
    levels = (20 + 235 * np.nan_to_num(metres / farthest).clip(0, 1)).astype(np.uint8)
    picture = cv2.cvtColor(cv2.applyColorMap(levels, cv2.COLORMAP_TURBO), cv2.COLOR_BGR2RGB)
    picture[np.isnan(metres)] = 0
    return picture
