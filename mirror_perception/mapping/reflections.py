"""A mirror that is seen in another mirror is no surface of the world."""

from collections.abc import Iterable

import numpy as np

from mirror_perception.core.mirror import NEAR_OPENING
from mirror_perception.core.pose import transformed
from mirror_perception.mapping.surface import Surface, flattened, lifted


def is_reflection(surface: Surface, mirrors: Iterable[Surface]) -> bool:
    """Whether most of the places from which it was proposed saw it in one of the mirrors."""
    eyes = transformed(surface.viewpoints, surface.pose)
    middle = lifted(surface.bounds.mean(axis=0), surface.pose)
    is_hidden = np.zeros(len(eyes), bool)
    for mirror in mirrors:
        starts = flattened(eyes, mirror.pose)
        end = flattened(middle, mirror.pose)
        if end[2] > -NEAR_OPENING:
            continue
        shares = starts[:, 2:] / np.maximum(starts[:, 2:] - end[2], 1e-3)
        crossings = (starts + shares * (end - starts))[:, :2]
        low, high = mirror.bounds
        is_hidden |= (starts[:, 2] > 0) & ((crossings > low) & (crossings < high)).all(axis=1)
    return bool(2 * is_hidden.sum() > len(eyes))
