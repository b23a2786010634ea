"""What one training sample of `compact` holds: a view for mirrors, and tokens for materials."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from mirror_perception.arrays import Array
from mirror_perception.errors import InputError
from mirror_perception.materials import MATERIALS, MIRROR, UNKNOWN
from mirror_perception.segmentation.inputs import fit_labels
from mirror_training.datasets.depth_faults import with_faults
from mirror_training.datasets.feature_cache import Views
from mirror_training.datasets.weak_labels import MATERIALS_OF_CODE
from mirror_training.networks.compact import DEPTH_SIZE, TOKEN_GRID

_FEWEST_PHOTOS = 30
"""A material seen in fewer real pictures than this is not learnt, and never emitted."""
_TOKENS = 128
_RENDERED_WEIGHT = 0.25
_RENDERED_VIEW, _PASTED_VIEW, _PASTED_CLOSE_UP = 0.4, 0.4, 0.8
"""The chance that such a view is used when its turn comes. More of them harms real scores."""


@dataclass(frozen=True, eq=False)
class _Pool:
    """The tokens of one source that carry one label."""

    views: Views
    code: int
    rows: Array
    allowed: Array
    """(classes,) bool: the materials that the label allows."""


class CompactSamples:
    def __init__(
        self,
        real: Sequence[Views],
        rendered: Sequence[Views],
        pasted: Sequence[Views],
        *,
        with_materials: bool,
    ) -> None:
        groups = (real, 1.0), (rendered, _RENDERED_VIEW), (pasted, _PASTED_VIEW)
        self._masked = [
            (views, int(row), chance)
            for group, chance in groups
            for views in group
            for row in np.flatnonzero(views["has_mask"])
        ]
        if not self._masked:
            raise InputError("training needs a frame folder with mirror masks in mask/")
        self.classes = _learnable_classes(real) if with_materials else []
        pools = [
            [pool for views in group for pool in self._pools(views)] for group in (real, rendered)
        ]
        self._pools_in_use = pools[0] + pools[1]
        weights = np.repeat([1, _RENDERED_WEIGHT], [len(group) for group in pools])
        self._chances = weights / weights.sum() if len(weights) else weights

    def __len__(self) -> int:
        return len(self._masked)

    def draw(self, item: int, rng: Generator) -> dict[str, Array]:
        views, row = self._choose(item, rng)
        mask, objects = np.array(views["mask"][row]), views["objects"][row]
        mirror = fit_labels(mask, DEPTH_SIZE) > 0.5
        sample = {
            "features": np.array(views["features"][row]),
            "image": np.array(views["image"][row]),
            "depth": with_faults(rng, np.array(views["depth"][row]), mirror, objects),
            "mask": mask,
            "objects": fit_labels(objects, TOKEN_GRID).astype(np.int64) - 1,
        }
        return sample | (self._draw_tokens(rng) if self.classes else {})

    def _choose(self, item: int, rng: Generator) -> tuple[Views, int]:
        while True:
            views, row, chance = self._masked[item]
            # Pasted close-ups have no depth, and are nearly all that is known of large mirrors.
            is_close_up = chance == _PASTED_VIEW and not views["depth"][row].any()
            if rng.random() < (_PASTED_CLOSE_UP if is_close_up else chance):
                return views, row
            item = int(rng.integers(len(self._masked)))

    def _draw_tokens(self, rng: Generator) -> dict[str, Array]:
        """Every label is equally likely, and then every picture that has it."""
        tokens, allowed = [], []
        for choice in rng.choice(len(self._chances), _TOKENS // 4, p=self._chances):
            pool = self._pools_in_use[choice]
            row = pool.rows[rng.integers(len(pool.rows))]
            ys, xs = np.nonzero(pool.views["materials"][row] == pool.code)
            picks = rng.integers(len(ys), size=4)
            tokens.append(pool.views["features"][row, ys[picks], xs[picks]])
            allowed += [pool.allowed] * 4
        return {"tokens": np.concatenate(tokens), "allowed": np.array(allowed)}

    def _pools(self, views: Views) -> list[_Pool]:
        pools = []
        for code, rows in _rows_by_code(views).items():
            allowed = np.isin(self.classes, MATERIALS_OF_CODE[code])
            if allowed.any():
                pools.append(_Pool(views, code, rows, allowed))
        return pools


def _learnable_classes(sources: Sequence[Views]) -> list[str]:
    photos: Counter[int] = Counter()
    for views in sources:
        photos.update({code: len(rows) for code, rows in _rows_by_code(views).items()})
    return [m.name for m in MATERIALS if photos[m.index] >= _FEWEST_PHOTOS and m.index != MIRROR]


def _rows_by_code(views: Views) -> dict[int, Array]:
    labels = views["materials"]
    codes = [int(code) for code in np.unique(labels) if code != UNKNOWN]
    return {code: np.flatnonzero((labels == code).any(axis=(1, 2))) for code in codes}
