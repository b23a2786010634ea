"""A frozen network's features at the labelled tokens of many pictures, held in memory."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.random import Generator
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_training.datasets.fixed_views import GRID
from mirror_training.datasets.inventory import Entry
from mirror_training.datasets.views import View, cut

_KEPT = 32
"""Tokens of each label in each picture."""
_PICTURES, _TOKENS = 32, 4
"""In one sample, and from each of those pictures."""
_LABEL_BY_AREA, _PICTURE_BY_AREA = 0.25, 0.6
"""A label is drawn by this power of its area, so that a rare material does not win as often as
paint. So is a picture of it: a label on a few tokens often lies beside its material."""
_FOR_MATERIALS = 4
"""The weight of a folder without masks. It is there for its materials, of which it has more."""


@dataclass(frozen=True, eq=False)
class _Patch:
    """The tokens of one picture that carry one label."""

    tokens: Array
    scene: Array
    area: int


class MaterialTokens:
    def __init__(
        self, encode: Callable[[View], Array], entries: Sequence[Entry], allowed: Array
    ) -> None:
        """`encode` gives (h, w, features). `allowed` is (256, classes) bool: the classes that each
        label allows."""
        pools: dict[tuple[Path, int], list[_Patch]] = defaultdict(list)
        rng = np.random.default_rng(0)
        for number, entry in enumerate(tqdm(entries, "Features")):
            view = cut(entry.read(), GRID)
            if number % 2:
                # The model's input may have no depth.
                view["depth"][:] = 0
            labels = view["materials"].ravel()
            features = encode(view).reshape(len(labels), -1)
            scene = features.mean(axis=0)
            for code in (code for code in np.unique(labels) if allowed[code].any()):
                rows = rng.permutation(np.flatnonzero(labels == code))
                patch = _Patch(features[rows[:_KEPT]].astype(np.float16), scene, len(rows))
                pools[entry.source.path, int(code)].append(patch)
        self._patches = [patch for pool in pools.values() for patch in pool]
        self._codes = np.array([code for (_, code), pool in pools.items() for _ in pool])
        paths = np.array([path for (path, _), pool in pools.items() for _ in pool])
        weights = np.concatenate([_weights(pool) for pool in pools.values()])
        sizes = Counter((entry.source.path, entry.source.has_masks) for entry in entries)
        for (path, has_masks), size in sizes.items():
            share, own = size**0.5 * (1 if has_masks else _FOR_MATERIALS), paths == path
            weights[own] *= share / weights[own].sum().clip(min=1)
        self._chances = weights / weights.sum()

    def draw(self, rng: Generator) -> dict[str, Array]:
        """`tokens`, (pictures, tokens, features); each picture's `scene`; its label's `code`."""
        choices = rng.choice(len(self._patches), _PICTURES, p=self._chances)
        patches = [self._patches[n] for n in choices]
        return {
            "tokens": np.stack([rng.choice(patch.tokens, _TOKENS) for patch in patches]),
            "scene": np.stack([patch.scene[None] for patch in patches]),
            "code": self._codes[choices],
        }


def _weights(pool: Sequence[_Patch]) -> Array:
    """Of the pictures of one label in one folder."""
    areas = np.array([patch.area for patch in pool])
    shares = areas**_PICTURE_BY_AREA
    return np.asarray(areas.sum() ** _LABEL_BY_AREA * shares / shares.sum())
