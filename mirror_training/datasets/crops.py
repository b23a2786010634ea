"""The augmentations of the DMS recipe. The paper names them; the ranges are ours."""

import cv2
import numpy as np
from numpy.random import Generator

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import size_of
from mirror_perception.core.materials import UNKNOWN
from mirror_perception.inference.models.inputs import IMAGENET_MEAN, fit_color, fit_labels
from mirror_training.datasets.photometric import recoloured


def random_crop(rng: Generator, color: Array, labels: Array, side: int) -> tuple[Array, Array]:
    """A scaled, turned and flipped square. What lies outside the photo is unlabelled."""
    scale = 2 ** rng.uniform(-1, 1) * side / max(size_of(color))
    width, height = (max(1, round(length * scale)) for length in size_of(color))
    color, labels = fit_color(color, (width, height)), fit_labels(labels, (width, height))
    slack = np.abs(np.array([width, height]) - side) / 2
    centre = np.array([width, height]) / 2 + rng.uniform(-slack, slack)
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-10, 10), 1)[:, :2] * rng.choice([1, -1], 2)
    warp, size = np.column_stack([turn, side / 2 - turn @ centre]), (side, side)

    color = recoloured(rng, color)
    if rng.random() < 0.5:
        color = cv2.GaussianBlur(color, (0, 0), rng.uniform(0.1, 1.5))
    noise = rng.uniform(0, 8) * rng.standard_normal(color.shape, np.float32)
    color = (color + noise).clip(0, 255).astype(np.uint8)
    return (
        cv2.warpAffine(color, warp, size, borderValue=IMAGENET_MEAN.tolist()),
        cv2.warpAffine(labels, warp, size, flags=cv2.INTER_NEAREST, borderValue=(UNKNOWN,)),
    )
