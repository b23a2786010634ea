"""How well material labels match, as the DMS paper scores them."""

from collections.abc import Iterable

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.materials import INDEX_OF, MATERIALS, UNKNOWN

COLUMNS = ("pixel acc.", "mean acc.", "mean IoU")
_SIDE = UNKNOWN + 1


class MaterialScores:
    """One confusion matrix over the pixels labelled with `classes`. "Unknown" counts as wrong."""

    def __init__(self, classes: Iterable[str]) -> None:
        self._scored = [INDEX_OF[name] for name in classes]
        self._confusion = np.zeros((_SIDE, _SIDE), np.int64)

    def add(self, found: Array, label: Array) -> None:
        scored = np.isin(label, self._scored)
        cells = label[scored].astype(int) * _SIDE + found[scored]
        self._confusion += np.bincount(cells, minlength=_SIDE**2).reshape(_SIDE, _SIDE)

    @property
    def by_class(self) -> dict[str, tuple[float, float]]:
        """Accuracy and IoU of each class that the labels hold."""
        right, labelled = self._confusion.diagonal(), self._confusion.sum(axis=1)
        either = labelled + self._confusion.sum(axis=0) - right
        return {
            MATERIALS[index].name: (right[index] / labelled[index], right[index] / either[index])
            for index in np.flatnonzero(labelled)
        }

    @property
    def paper_row(self) -> tuple[float, ...] | None:
        """In the order of `COLUMNS`."""
        if not self._confusion.any():
            return None
        means = np.mean(list(self.by_class.values()), axis=0)
        return (self._confusion.trace() / self._confusion.sum(), *means)

    @property
    def mean_accuracy(self) -> float | None:
        return self.paper_row[1] if self.paper_row else None
