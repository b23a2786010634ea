"""Turns a network's map into regions, each with the chance that it is a mirror."""

import cv2
import numpy as np

from mirror_perception.arrays import Array
from mirror_perception.segmentation.manifest import Calibration

SUREST = 0.999
"""fp16 cannot tell higher probabilities apart."""


def logit(probability: Array | float) -> Array:
    clipped = np.clip(probability, 1 - SUREST, SUREST)
    return np.asarray(np.log(clipped / (1 - clipped)))


def describe_regions(probability: Array, outline: float, has_depth: bool) -> tuple[Array, Array]:
    """(h, w) region numbers from 1, and each region's evidence, in the order of `weights`."""
    inside = probability >= outline
    count, regions = cv2.connectedComponents(inside.view(np.uint8))
    numbers, values = regions[inside].astype(int) - 1, probability[inside]
    peaks = np.zeros(count - 1)
    np.maximum.at(peaks, numbers, values)
    means = np.bincount(numbers, values) / np.bincount(numbers)
    ones = np.ones(count - 1)
    return regions, np.column_stack([ones, has_depth * ones, logit(peaks), logit(means)])


def weights(calibration: Calibration) -> Array:
    return np.array([calibration.bias, calibration.with_depth, calibration.peak, calibration.mean])


def without_doubtful(
    probability: Array, calibration: Calibration, threshold: float, has_depth: bool
) -> Array:
    """The map with 0 over each region whose chance of being a mirror is under `threshold`.

    The regions do not depend on the threshold, so lowering it only ever adds whole ones.
    """
    regions, evidence = describe_regions(probability, calibration.outline, has_depth)
    kept = evidence @ weights(calibration) >= logit(threshold)
    return np.asarray(probability * np.append(True, kept)[regions])
