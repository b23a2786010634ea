"""Gives clean depth the faults of real sensors, so that a model does not rely on their absence."""

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_training.datasets.weak_labels import PICTURE, TELEVISION, WINDOW
from mirror_training.scenes.sensor import blotches, edge_holes


def with_faults(rng: Generator, depth: Array, grey: Array, mirror: Array, objects: Array) -> Array:
    """Metres with 0 for no reading, from the same, the picture's brightness, a mirror mask and
    object classes. All are (H, W)."""
    luck = rng.random()
    if luck < 0.08:
        return np.zeros_like(depth)
    if luck < 0.42:
        return depth
    lost = blotches(rng, depth.shape, int(rng.integers(4, 40))) > rng.uniform(1.0, 3.5)
    edges = edge_holes(rng, 1 / np.maximum(depth, 0.1)).astype(np.uint8)
    lost |= cv2.erode(edges, np.ones(rng.integers(1, 4, 2), np.uint8)) > 0
    # Mirrors often return nothing, but so do glass and dark things: a hole alone proves little.
    things = objects[rng.integers(len(objects)), rng.integers(objects.shape[1])]
    glass = np.isin(objects, (WINDOW, TELEVISION, PICTURE))
    for region, chance in ((mirror, 0.45), (glass, 0.4), ((objects == things) & (things > 2), 0.3)):
        if rng.random() < chance:
            lost |= region & (blotches(rng, depth.shape, 12) > rng.uniform(-3, 0.5))
    if rng.random() < 0.35:
        lost |= _weak_return(rng, depth, grey)
    if rng.random() < 0.2:
        lost |= depth > rng.uniform(3, 8)
    if rng.random() < 0.25:
        lost |= _outside_view(rng, depth.shape)
    noise = 1 + rng.uniform(0, 0.004) * depth * blotches(rng, depth.shape, int(rng.integers(1, 8)))
    return np.where(lost, 0, depth * noise).astype(np.float32)


def _weak_return(rng: Generator, depth: Array, grey: Array) -> Array:
    """A time-of-flight camera loses what is dark, far or in a corner, with a speckled edge."""
    y, x = np.indices(depth.shape) / np.reshape(depth.shape, (2, 1, 1)) * 2 - 1
    signal = np.log((grey + 10.0) / np.maximum(depth, 0.5) ** 2) - rng.uniform(0, 2) * (x**2 + y**2)
    signal += rng.uniform(0.1, 0.5) * rng.standard_normal(depth.shape)
    return np.asarray(signal < np.quantile(signal, rng.uniform(0.03, 0.35)))


def _outside_view(rng: Generator, shape: tuple[int, ...]) -> Array:
    """The borders that a depth camera with a narrower view than the colour camera leaves."""
    y, x = np.abs(np.indices(shape) / np.reshape(shape, (2, 1, 1)) * 2 - 1)
    wide, tall, corners = rng.uniform((0.65, 0.85, 1.3), (1.0, 1.1, 2.2))
    return np.asarray((x > wide) | (y > tall) | (x + y > corners))
