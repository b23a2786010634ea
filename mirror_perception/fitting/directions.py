"""The three directions at right angles that most of a room's surfaces face."""

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.fitting.readings import unit

_IMAGE_DOWN = np.array([0.0, 1.0, 0.0])
_TRIALS = 40
_FEWEST_NORMALS = 6
_MOST_NORMALS = 600
_AGREEING = np.cos(np.radians(12))


def dominant_directions(normals: Array) -> Array:
    """(3, 3) unit rows from (N, 3) normals. The first is the nearest to the image's down.

    The other two are zero when no wall shows which way the room is turned.
    """
    if len(normals) < _FEWEST_NORMALS:
        return np.array([_IMAGE_DOWN, (0, 0, 0), (0, 0, 0)])
    normals = normals[:: 1 + len(normals) // _MOST_NORMALS]
    first, second = normals[np.random.default_rng(0).integers(len(normals), size=(2, _TRIALS))]
    # One bare wall leaves the roll open. An upright camera is the best guess then.
    second[:8] = _IMAGE_DOWN + 1e-3
    third = unit(np.cross(first, second + 1e-6))
    frames = np.stack([first, np.cross(third, first), third], axis=1)
    agreement = np.fmax(np.abs(frames @ normals.T).max(axis=1) - _AGREEING, 0).mean(axis=1)
    upright = np.abs(frames[..., 0]).min(axis=1) + 1 - np.abs(frames[..., 1]).max(axis=1)
    axes = frames[np.argmax(agreement * (1 - 0.05 * upright))]

    for _ in range(3):
        cosines = axes @ normals.T
        votes = (np.sign(cosines) * (np.abs(cosines) > _AGREEING)) @ normals
        left, _, right = np.linalg.svd(votes + axes)
        axes = left @ right
    axes = axes[np.argsort(-np.abs(axes[:, 1]))]
    axes[1:] *= (np.abs(axes[1:] @ normals.T) > _AGREEING).sum() >= _FEWEST_NORMALS
    return np.asarray(axes * np.copysign(1, axes[0, 1]))
