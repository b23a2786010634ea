"""Draws a frame, with its light and shadow, around pasted glass."""

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_training.datasets.pasting.places import Place
from mirror_training.scenes.sensor import blotches

_FINISHES = np.array(
    [(25, 22, 22), (70, 42, 28), (140, 92, 52), (195, 160, 110), (175, 140, 65), (170, 170, 172)]
    + 2 * [(232, 230, 225)],
    np.float32,
)
"""Black, three woods, gold, steel and white."""


def framed(rng: Generator, color: Array, place: Place) -> tuple[Array, Array]:
    """The (H, W, 3) float32 picture with a frame in it, and the (H, W) bool of that frame."""
    outside = place.outside.astype(np.float32).clip(-1, 1)
    width = rng.uniform(0.002, 0.006) if rng.random() < 0.3 else rng.uniform(0.012, 0.085)
    carved = width > 0.03 and rng.random() < 0.3
    if carved:
        outside = outside * (1 + 0.12 * blotches(rng, outside.shape, 9))
    frame = place.visible & (place.outside >= 0) & (outside < width)

    across = (outside / width).clip(0, 1.2)
    relief = width * np.sin(across * rng.uniform(2, 9) + rng.uniform(0, 6)) * rng.uniform(0, 1)
    relief += carved * 0.5 * width * blotches(rng, outside.shape, 4)
    slopes = np.gradient(relief)
    light = rng.normal((1, 0), (0.4, 0.7))
    lit = light[0] * slopes[0] + light[1] * slopes[1]
    lit = lit / (np.abs(lit[frame]).mean() + 1e-9 if frame.any() else 1)
    shade = 1 + rng.uniform(0.03, 0.3) * np.tanh(lit) + 0.12 * blotches(rng, outside.shape, 90)
    shade += rng.uniform(0, 0.07) * blotches(rng, outside.shape, 2)
    finish = _FINISHES[rng.integers(len(_FINISHES))] * rng.uniform(0.9, 1.1, 3)
    finish = rng.uniform(20, 230, 3) if rng.random() < 0.08 else finish
    ambient = np.percentile(color[::8, ::8], 85, axis=(0, 1)) / 220

    whole = ((outside < width) & place.visible).astype(np.float32)
    move = np.array([[1, 0, rng.normal(0, 3)], [0, 1, rng.uniform(0, 7)]])
    shadow = cv2.blur(
        cv2.warpAffine(whole, move, whole.shape[::-1]), (int(rng.integers(3, 13)),) * 2
    )
    color = color * (1 - rng.uniform(0, 0.5) * shadow * place.visible)[..., None]
    return blended(color, shade[..., None] * finish * ambient, frame), frame


def blended(below: Array, above: Array, where: Array) -> Array:
    """With an edge as soft as a lens leaves it."""
    cover = cv2.GaussianBlur(where.astype(np.float32), (5, 5), 0.7)[..., None]
    return np.asarray(below + cover * (above - below), np.float32)
