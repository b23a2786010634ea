"""Optional second looks at a mirror mask."""

from importlib.util import find_spec

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import ModelError


def require_crf() -> None:
    if find_spec("pydensecrf") is None:
        raise ModelError(
            "refine=crf needs pydensecrf2; in a clone of the project, run "
            '`make setup EXTRAS=crf` or `pip install ".[crf]"`'
        )


def dense_crf(color: Array, probability: Array) -> Array:
    """MirrorNet's refinement: (H, W) probabilities, pulled toward the edges of (H, W, 3) RGB."""
    from pydensecrf.densecrf import DenseCRF2D

    labels = np.stack([1 - probability, probability]).reshape(2, -1).clip(0, 1)
    field = DenseCRF2D(probability.shape[1], probability.shape[0], 2)
    energy = -np.log(labels + 1e-8) * (1 + np.exp(-labels)) / 1.05
    field.setUnaryEnergy(energy.astype(np.float32))
    field.addPairwiseGaussian(sxy=3, compat=3)
    # A copy, because the library refuses read-only arrays, such as a message's.
    field.addPairwiseBilateral(sxy=60, srgb=5, rgbim=color.copy(), compat=5)
    return np.array(field.inference(1), np.float32)[1].reshape(probability.shape)


def seconded(mask: Array, reflective: Array, least: float) -> Array:
    """The regions of a mask over which `reflective`, of the same size, averages `least` or more."""
    regions: Array = cv2.connectedComponents(mask.astype(np.uint8))[1]
    totals, areas = np.bincount(regions.ravel(), reflective.ravel()), np.bincount(regions.ravel())
    return np.asarray(mask & (totals >= least * areas)[regions])
