"""Turns a network's map into regions, each with the chance that it is a mirror."""

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.odds import logit
from mirror_perception.inference.models.manifest import Calibration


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


def likely_regions(
    probability: Array, calibration: Calibration | None, threshold: float, has_depth: bool
) -> tuple[Array, float]:
    """The map without what is less likely than `threshold`, and the level of its outlines.
    Without a calibration, the threshold applies to each pixel."""
    if calibration is None:
        return probability, threshold
    return without_doubtful(probability, calibration, threshold, has_depth), calibration.outline
