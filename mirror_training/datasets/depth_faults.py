"""Gives clean depth the faults of real sensors, so that a model does not rely on their absence."""

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.arrays import Array
from mirror_training.datasets.weak_labels import PICTURE, TELEVISION, WINDOW
from mirror_training.scenes.sensor import blotches, edge_holes


def with_faults(rng: Generator, depth: Array, mirror: Array, objects: Array) -> Array:
    """(H, W) metres with 0 for no reading, from the same, a mirror mask and object classes."""
    luck = rng.random()
    if luck < 0.15:
        return np.zeros_like(depth)
    if luck < 0.45:
        return depth
    lost = blotches(rng, depth.shape, int(rng.integers(4, 40))) > rng.uniform(0.8, 3.0)
    edges = edge_holes(rng, 1 / np.maximum(depth, 0.1)).astype(np.uint8)
    lost |= cv2.dilate(edges, np.ones(rng.integers(1, 4, 2), np.uint8)) > 0
    # Mirrors often return nothing, but so do glass and dark things: a hole alone proves little.
    things = objects[rng.integers(len(objects)), rng.integers(objects.shape[1])]
    glass = np.isin(objects, (WINDOW, TELEVISION, PICTURE))
    for region, chance in ((mirror, 0.35), (glass, 0.4), ((objects == things) & (things > 2), 0.3)):
        if rng.random() < chance:
            lost |= region & (blotches(rng, depth.shape, 12) > rng.uniform(-3, 0.5))
    if rng.random() < 0.3:
        lost |= depth > rng.uniform(3, 8)
    if rng.random() < 0.35:
        lost |= _outside_view(rng, depth.shape)
    noise = 1 + rng.uniform(0, 0.004) * depth * blotches(rng, depth.shape, int(rng.integers(1, 8)))
    return np.where(lost, 0, depth * noise).astype(np.float32)


def _outside_view(rng: Generator, shape: tuple[int, ...]) -> Array:
    """The borders that a depth camera with a narrower view than the colour camera leaves."""
    y, x = np.abs(np.indices(shape) / np.reshape(shape, (2, 1, 1)) * 2 - 1)
    wide, tall, corners = rng.uniform((0.55, 0.85, 1.1), (1.0, 1.1, 2.2))
    return np.asarray((x > wide) | (y > tall) | (x + y > corners))
