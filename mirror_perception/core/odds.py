"""Probabilities as log-odds."""

import numpy as np

from mirror_perception.core.arrays import Array

_SUREST = 0.999
"""fp16 cannot tell higher probabilities apart."""


def logit(probability: Array | float) -> Array:
    clipped = np.clip(probability, 1 - _SUREST, _SUREST)
    return np.asarray(np.log(clipped / (1 - clipped)))
