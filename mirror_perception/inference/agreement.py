"""How far two runs of one network differ."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np

from mirror_perception.core.arrays import Array

LIMITS = {"fp32": 0.001, "fp16": 0.03, "int8": 0.10}
"""The largest difference that passes."""
_FLOOR = 0.005
"""Of the pixels: keeps noise on an empty map from counting as a large difference."""


class Agreement:
    """For probabilities, `sum |p - q| / sum max(p, q)`: unlike a mean over pixels, it does not
    let a small mirror vanish among its background. For labels, the share that differ."""

    def __init__(self) -> None:
        self._sums: dict[str, Array] = defaultdict(lambda: np.zeros(2))

    def add(self, reference: Mapping[str, Array], other: Mapping[str, Array]) -> None:
        for name, q in other.items():
            p = reference[name]
            if name == "materials":
                self._sums[name] += np.count_nonzero(p != q), p.size
            else:
                floor = _FLOOR * p.shape[-2] * p.shape[-1]
                self._sums[name] += np.abs(p - q).sum(), np.maximum(p, q).sum() + floor

    @property
    def difference(self) -> float:
        """The largest over the outputs, from 0 to 1. Values that are not finite give 1."""
        return max(float(np.nan_to_num(part / whole, nan=1)) for part, whole in self._sums.values())
