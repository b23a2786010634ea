"""Whether a robot would be stopped by the mirrors of each kind of place, and by nothing else."""

from collections import defaultdict

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_training.evaluation.depth import is_false_wall
from mirror_training.evaluation.tables import text_table

_NEAR, _SOLID = 0.10, 0.8
"""A view's mirrors are solid if this share of their pixels is within these metres of the glass."""


class PlaceScores:
    def __init__(self) -> None:
        self._solid: dict[str, list[bool]] = defaultdict(list)
        self._open: dict[str, list[bool]] = defaultdict(list)

    def add(self, case: str, before: Array, after: Array, truth: Array) -> None:
        """Depths are (H, W) metres. `truth` is NaN off the mirrors."""
        glass = np.isfinite(truth)
        if glass.any():
            self._solid[case].append(bool(np.mean(abs(after - truth)[glass] <= _NEAR) >= _SOLID))
        else:
            self._open[case].append(not is_false_wall(before, after))

    def summary(self) -> dict[str, str]:
        def count(results: list[bool]) -> str:
            return f"{sum(results)} of {len(results)}" if results else "-"

        cases = sorted({*self._solid, *self._open} - {""})
        rows = {case: [count(self._solid[case]), count(self._open[case])] for case in cases}
        return text_table("views, by case", ("80% solid", "no false wall"), rows) if rows else {}
