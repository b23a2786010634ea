"""Trains the heads of `compact` on cached backbone features."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn import functional
from torch.optim import AdamW, Optimizer

from mirror_perception.arrays import Array
from mirror_perception.segmentation.store import home
from mirror_training.datasets.compact_samples import CompactSamples
from mirror_training.datasets.feature_cache import cached_views
from mirror_training.datasets.labelled import Source
from mirror_training.networks.compact import CompactHeads
from mirror_training.training.losses import pooled_dice, set_cross_entropy
from mirror_training.training.recipe import Recipe

_WARM_UP = 0.05


class CompactRecipe(Recipe):
    name = "compact"
    network: CompactHeads

    def __init__(self, sources: Sequence[Source], backbone_folder: Path | None = None) -> None:
        super().__init__()
        views = [(s, cached_views(s, home() / "features", backbone_folder)) for s in sources]
        self._samples = CompactSamples(
            real=[cached for source, cached in views if not source.rendered],
            rendered=[cached for source, cached in views if source.rendered],
        )
        self.arguments = {"classes": self._samples.classes}
        self.network = CompactHeads(self._samples.classes)

    def draw(self, rng: Generator) -> dict[str, Array]:
        return self._samples.draw(rng)

    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        features = batch["features"].permute(0, 3, 1, 2).float()
        outputs = self.network.mirror(features, batch["image"], batch["depth"])
        fine, coarse, objects = (output.float() for output in outputs)
        mask, things = batch["mask"], batch["objects"]
        coarse_mask = functional.adaptive_avg_pool2d(mask, coarse.shape[1:])
        misses = functional.cross_entropy(objects, things, ignore_index=-1, reduction="none")
        losses = {
            "mirror": 4 * functional.binary_cross_entropy_with_logits(fine, mask),
            "overlap": pooled_dice(fine, mask),
            "coarse": 2 * functional.binary_cross_entropy_with_logits(coarse, coarse_mask),
            # Naming the objects teaches what a mirror is not: a picture, a window, a door.
            "objects": 0.5 * misses.mean(),
        }
        if "tokens" in batch:
            logits = self.network.material(batch["tokens"].float()).float()
            losses["materials"] = set_cross_entropy(logits, batch["allowed"])
        return losses

    def optimizer(self) -> Optimizer:
        self.network.mirror.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
        groups = [
            {"params": self.network.mirror.parameters(), "lr": 3e-3},
            {"params": self.network.material.parameters(), "lr": 4e-4},
        ]
        return AdamW(groups, weight_decay=0.05, fused=True)

    def rate(self, progress: float) -> float:
        return min(progress / _WARM_UP + 0.01, (1 + math.cos(math.pi * progress)) / 2)
