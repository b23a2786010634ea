"""Trains the heads of `compact` on cached backbone features."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

from numpy.random import Generator
from torch import Tensor
from torch.nn import functional
from torch.optim import AdamW, Optimizer

from mirror_perception.arrays import Array
from mirror_perception.errors import InputError
from mirror_perception.segmentation.store import find_model, home
from mirror_training.checkpoint import FILE_NAME, Checkpoint
from mirror_training.datasets.compact_samples import CompactSamples
from mirror_training.datasets.feature_cache import FeatureCache
from mirror_training.datasets.labelled import Source
from mirror_training.networks.compact import CompactHeads
from mirror_training.training.losses import each_dice, pooled_dice, set_cross_entropy
from mirror_training.training.plan import Plan
from mirror_training.training.recipe import Recipe

_JUDGES = 3
_WARM_UP = 0.05
_MATERIAL_RATE = 0.2


class CompactRecipe(Recipe):
    network: CompactHeads

    def __init__(self, plan: Plan, sources: Sequence[Source], backbone_folder: Path | None) -> None:
        super().__init__(plan, sources, backbone_folder)
        cache = FeatureCache(home() / "features", backbone_folder)
        self.start = _starting_point(plan.start) if plan.start else None
        real = {source.path: cache.views(source) for source in sources if not source.rendered}
        with_masks = [s for s in sources if s.path in real and real[s.path]["has_mask"].all()]
        self._samples = CompactSamples(
            real=list(real.values()),
            rendered=[cache.views(source) for source in sources if source.rendered],
            pasted=[cache.composites(source) for source in with_masks],
            # Teaching a few materials anew would make the head forget all the others.
            with_materials=self.start is None,
        )
        self.items = len(self._samples)
        self.arguments = (
            self.start.arguments
            if self.start
            else {"classes": self._samples.classes, "judges": _JUDGES}
        )
        self.network = CompactHeads(**self.arguments)
        if self.start is not None:
            self.network.load_state_dict(self.start.weights)
            self.network.material.requires_grad_(False)

    def draw(self, item: int, rng: Generator) -> dict[str, Array]:
        return self._samples.draw(item, rng)

    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        features = batch["features"].permute(0, 3, 1, 2).float()
        outputs = self.network.mirror(features, batch["image"], batch["depth"])
        fine, coarse, objects = (output.float() for output in outputs)
        mask, things = batch["mask"], batch["objects"]
        coarse_mask = functional.adaptive_avg_pool2d(mask[:, None], coarse.shape[2:])
        coarse_mask, things = (
            coarse_mask.expand_as(coarse),
            things[..., None].expand_as(objects[:, 0]),
        )
        misses = functional.cross_entropy(objects, things, ignore_index=-1, reduction="none")
        losses = {
            "mirror": 4 * functional.binary_cross_entropy_with_logits(fine, mask),
            "overlap": pooled_dice(fine, mask),
            "coarse": 12 * functional.binary_cross_entropy_with_logits(coarse, coarse_mask),
            "coarse overlap": 2 * pooled_dice(coarse, coarse_mask),
            # Pooled losses hardly notice a small mirror.
            "each mirror": 0.5 * each_dice(coarse.flatten(0, 1), coarse_mask.flatten(0, 1)),
            # Naming the objects teaches what a mirror is not: a picture, a window, a door.
            "objects": 0.2 * misses.mean(),
        }
        if "tokens" in batch:
            logits = self.network.material(batch["tokens"].float()).float()
            losses["materials"] = set_cross_entropy(logits, batch["allowed"])
        return losses

    def optimizer(self, rate: float) -> Optimizer:
        head = self.network.mirror
        # A checkpoint holds the optimiser's state by position, so this order is part of its format.
        parts = head.tokens, head.depth, head.color, head
        ordered = dict.fromkeys(weight for part in parts for weight in part.parameters())
        groups = [
            {"params": list(ordered), "lr": rate},
            {"params": self.network.material.parameters(), "lr": _MATERIAL_RATE * rate},
        ]
        return AdamW(groups, weight_decay=0.05, fused=True)

    def schedule(self, progress: float) -> float:
        return min(progress / _WARM_UP + 0.01, (1 + math.cos(math.pi * progress)) / 2)


def _starting_point(name: str) -> Checkpoint:
    folder = find_model(name)
    if not (folder / FILE_NAME).exists():
        raise InputError(
            f"{folder} has no {FILE_NAME}; start from the run that it was exported from"
        )
    checkpoint = Checkpoint.load(folder)
    if checkpoint.network != "compact":
        raise InputError(f"{folder} holds {checkpoint.network}, so compact cannot start from it")
    return checkpoint
