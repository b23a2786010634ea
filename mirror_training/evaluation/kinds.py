"""Scores mirrors and glass for each kind of place, since a mean hides the worst one."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_training.evaluation.masks import is_masked
from mirror_training.evaluation.tables import Scores, text_table

_ALL = "all"
_COLUMNS = ("mirror IoU", "glass IoU", "neither: masked", "neither: glass")


@dataclass
class _Tally:
    mirrors: list[float] = field(default_factory=list)
    """The IoU of each picture with a mirror, as `glass` is of each with glass."""
    glass: list[float] = field(default_factory=list)
    false_mirrors: list[bool] = field(default_factory=list)
    """For each picture with neither, as is `false_glass`."""
    false_glass: list[bool] = field(default_factory=list)

    def cells(self) -> list[str]:
        overlaps = (self.mirrors, self.glass)
        faults = (self.false_mirrors, self.false_glass)
        return [
            *(f"{np.mean(each):.3f} ({len(each)})" if each else "-" for each in overlaps),
            *(f"{sum(each)} of {len(each)}" if each else "-" for each in faults),
        ]


class KindScores:
    def __init__(self, *, by_kind: bool) -> None:
        """A picture's kind is what comes before the first underscore in its name."""
        self._by_kind = by_kind
        self._tallies: dict[str, _Tally] = defaultdict(_Tally)

    def add(self, name: str, found: Array, label: Array, glass: Array, glass_label: Array) -> None:
        """All are (H, W) bool."""
        kinds = {_ALL, name.partition("_")[0]} if self._by_kind else {_ALL}
        for tally in (self._tallies[kind] for kind in kinds):
            if label.any():
                tally.mirrors.append(_iou(found, label))
            if glass_label.any():
                tally.glass.append(_iou(glass, glass_label))
            if not label.any() and not glass_label.any():
                tally.false_mirrors.append(is_masked(found))
                tally.false_glass.append(is_masked(glass))

    def summary(self) -> Scores:
        kinds = sorted(self._tallies, key=lambda kind: (kind == _ALL, kind))
        rows = {kind: self._tallies[kind].cells() for kind in kinds}
        return text_table("means (pictures)", _COLUMNS, rows)


def _iou(found: Array, label: Array) -> float:
    return float((found & label).sum() / (found | label).sum())
