"""Trains `compact` end to end, while holding its features near those of an anchor."""

import math
from collections.abc import Mapping, Sequence
from copy import deepcopy
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional

from mirror_perception.core.arrays import Array
from mirror_training.datasets.labelled import Source
from mirror_training.datasets.weak_labels import allowed_classes
from mirror_training.networks.compact import FROZEN_BLOCKS, Compact
from mirror_training.networks.dinov2 import WIDTH, pretrained
from mirror_training.networks.heads import GRID
from mirror_training.networks.mirror_head import depth_cues
from mirror_training.training.int8 import block_runner
from mirror_training.training.losses import mask_errors, material_loss, pooled_like
from mirror_training.training.mirror_recipe import MirrorRecipe
from mirror_training.training.plan import Plan

_GRIDS = ((0.33, (16, 12)), (0.72, (20, 15)), (0.9, (24, 18)), (1.0, GRID))
"""Until what share of a run each grid is used. The smallest costs a third of the last."""
_BACKBONE_RATE = 0.07
"""The last block's share of the rate."""
_LAYER_DECAY = 0.85
"""Each earlier block's share of the next one's rate."""
_ANCHORED = 0.25
"""The share of the pictures that also go through the anchor. Each gives hundreds of tokens."""
_ANCHOR_WEIGHT = 2.0
_DEPTH_ALONE_WEIGHT = 0.4
_MATERIAL_WEIGHT = 0.4


class CompactRecipe(MirrorRecipe):
    network: Compact

    def __init__(self, plan: Plan, sources: Sequence[Source], backbone_folder: Path | None) -> None:
        super().__init__(plan, sources, backbone_folder)
        backbone = self.network.backbone.requires_grad_(False)
        anchor = deepcopy(backbone)
        if plan.unbend:
            anchor = pretrained(GRID, backbone_folder).requires_grad_(False)
            for weight, original in zip(backbone.parameters(), anchor.parameters(), strict=True):
                weight.lerp_(original, plan.unbend)
        self.anchor = anchor.blocks[FROZEN_BLOCKS:]
        backbone.blocks[FROZEN_BLOCKS:].requires_grad_(True)
        self._is_taught = bool(plan.teachers)
        self._run = block_runner(plan.mixed_precision)
        # A short fine-tuning has no time to grow into the exported size.
        self._grids = _GRIDS[-1:] if self.start and not plan.unbend else _GRIDS
        self.allowed = nn.Buffer(torch.tensor(allowed_classes(self.network.classes)))

    def begin_round(self, progress: float) -> None:
        super().begin_round(progress)
        self._grid = next(grid for until, grid in self._grids if progress < until)

    def draw(self, item: int, rng: Generator) -> dict[str, Array]:
        return self.mixture.draw(rng, self._grid)

    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        network = self.network
        cues = depth_cues(batch["depth"])
        from_depth, guess = network.depth(cues)
        tokens = network.frozen_tokens(batch["image"], self._run)
        features = network.features(tokens, from_depth, self._run)
        logits = network.mirror(features.permute(0, 3, 1, 2), batch["image"], cues)
        losses = self.surface_losses(logits, batch)

        # Colour alone fits the training frames, and depth would go unused without this.
        coarse = pooled_like(batch["mask"][:, None], guess)
        has_depth = batch["has_mask"] & batch["depth"].flatten(1).any(dim=1)
        errors = mask_errors(guess.float(), coarse) * has_depth
        losses["depth alone"] = _DEPTH_ALONE_WEIGHT * errors.mean()

        # Mirrors alone would bend the features away from what materials and new places need.
        few = math.ceil(_ANCHORED * len(tokens))
        with torch.no_grad():
            unbent = network.features(tokens[:few], from_depth[:few], self._run, self.anchor)
        tuned_part = np.s_[:few, ..., WIDTH:]
        likeness = functional.cosine_similarity(features[tuned_part], unbent[tuned_part], dim=3)
        losses["anchor"] = _ANCHOR_WEIGHT * (1 - likeness.float()).mean()

        if network.classes:
            scores = network.material_logits(features).float()
            allowed = self.allowed[batch["materials"].long()]
            losses["materials"] = _MATERIAL_WEIGHT * material_loss(scores, allowed)
        return losses

    def kept_share(self, part: str) -> float:
        if self._is_taught:
            # Its heads have learnt new outputs, which the starting heads would wipe out.
            return super().kept_share(part) if part in ("backbone", "depth") else 0.0
        # What the mirror head learns of one building costs more in other rooms than it gains there.
        return {"mirror": 1.0, "depth": 0.0}.get(part, super().kept_share(part))

    def rate_shares(self) -> dict[Tensor, float]:
        blocks = reversed(self.network.backbone.blocks[FROZEN_BLOCKS:])
        return {
            weight: _BACKBONE_RATE * _LAYER_DECAY**number
            for number, block in enumerate(blocks)
            for weight in block.parameters()
        }
