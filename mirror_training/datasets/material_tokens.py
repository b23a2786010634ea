"""A frozen network's features at the labelled tokens of many pictures, held in memory."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from tqdm import tqdm

from mirror_perception.arrays import Array
from mirror_training.datasets.inventory import Entry
from mirror_training.datasets.views import View, cut
from mirror_training.networks.compact import Compact
from mirror_training.networks.dinov2 import RunBlock
from mirror_training.networks.mirror_head import depth_cues

_GRID, _BATCH = (24, 18), 4
_KEPT = 48
"""Tokens of each label in each picture."""
_PICTURES, _TOKENS = 32, 4
"""In one sample, and from each of those pictures."""
_BY_AREA = 0.4
"""A label is drawn by this power of its area. At 0 a rare material would win as often as paint."""


@dataclass(frozen=True, eq=False)
class _Patch:
    """The tokens of one picture that carry one label."""

    tokens: Array
    scene: Array
    area: int


class MaterialTokens:
    def __init__(
        self, network: Compact, run: RunBlock, entries: Sequence[Entry], allowed: Array
    ) -> None:
        """`allowed` is (256, classes) bool: the classes that each label allows."""
        pools: dict[tuple[Path, int], list[_Patch]] = defaultdict(list)
        rng, encoded = np.random.default_rng(0), _encoded(network, run, entries)
        for entry, (view, features) in zip(tqdm(entries, "Features"), encoded, strict=True):
            labels, scene = view["materials"].ravel(), features.mean(axis=0)
            for code in (code for code in np.unique(labels) if allowed[code].any()):
                rows = rng.permutation(np.flatnonzero(labels == code))
                patch = _Patch(features[rows[:_KEPT]].astype(np.float16), scene, len(rows))
                pools[entry.source.path, int(code)].append(patch)
        self._codes, self._pools = [code for _, code in pools], list(pools.values())
        weights = np.array([sum(p.area for p in pool) ** _BY_AREA for pool in self._pools])
        sizes = Counter(entry.source.path for entry in entries)
        for path, size in sizes.items():
            own = np.array([source == path for source, _ in pools], bool)
            weights[own] *= size**0.5 / weights[own].sum().clip(min=1)
        self._chances = weights / weights.sum()

    def draw(self, rng: Generator) -> dict[str, Array]:
        """`tokens`, (pictures, tokens, features); each picture's `scene`; its label's `code`."""
        choices = rng.choice(len(self._pools), _PICTURES, p=self._chances)
        patches = [self._pools[n][rng.integers(len(self._pools[n]))] for n in choices]
        return {
            "tokens": np.stack([rng.choice(patch.tokens, _TOKENS) for patch in patches]),
            "scene": np.stack([patch.scene[None] for patch in patches]),
            "code": np.take(self._codes, choices),
        }


@torch.no_grad()
def _encoded(
    network: Compact, run: RunBlock, entries: Sequence[Entry]
) -> Iterator[tuple[View, Array]]:
    """Each entry's view, and its (tokens, features)."""
    # In training mode the backbone gives the same answers, by faster kernels.
    network.eval().backbone.train()
    for first in range(0, len(entries), _BATCH):
        views = [cut(entry.read(), _GRID) for entry in entries[first : first + _BATCH]]
        batch = {name: np.stack([view[name] for view in views]) for name in ("image", "depth")}
        # Every other frame goes without depth, as the model's input may.
        batch["depth"][::2] = 0
        inputs = network.tensors(batch)
        features, _ = network.encode(inputs["image"], depth_cues(inputs["depth"]), run)
        yield from zip(views, features.flatten(1, 2).cpu().numpy(), strict=True)
