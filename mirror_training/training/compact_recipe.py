"""Trains `compact` end to end, drawing the pictures on which it errs more often."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import AdamW, Optimizer

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_training.datasets.compact_samples import CompactSamples
from mirror_training.datasets.inventory import inventory, without_calibration_frames
from mirror_training.datasets.labelled import Source
from mirror_training.datasets.weak_labels import allowed_classes
from mirror_training.networks.compact import FROZEN_BLOCKS, GRID, Compact
from mirror_training.training.int8 import block_runner
from mirror_training.training.losses import mask_errors, material_loss
from mirror_training.training.plan import Plan
from mirror_training.training.recipe import Recipe, warm_cosine
from mirror_training.training.starting import first_network, starting_point

_GRIDS = ((0.33, (16, 12)), (0.68, (20, 15)), (0.87, (24, 18)), (1.0, GRID))
"""Until what share of a run each grid is used. The smallest costs a third of the last."""
_SETTLED = 0.1
"""From this share of a run on, the batch norms that see only depth keep their statistics."""
_BACKBONE_RATE, _LAYER_DECAY = 0.07, 0.85
"""The last block's share of the rate, and each earlier block's share of the next one's."""


class CompactRecipe(Recipe):
    network: Compact
    largest_gradient = 2.0

    def __init__(self, plan: Plan, sources: Sequence[Source], backbone_folder: Path | None) -> None:
        super().__init__(plan, sources, backbone_folder)
        self.start = starting_point(plan.start, backbone_folder) if plan.start else None
        entries = inventory([without_calibration_frames(source) for source in sources])
        if all(entry.has_mirror is None for entry in entries):
            raise InputError(
                "training needs a frame folder with mirror masks in mask/, or a --teacher that "
                "finds mirrors; for materials alone, add --start compact --materials-only"
            )
        self._samples, self.items = CompactSamples(entries), len(entries)
        self.trained_on = {entry.fingerprint for entry in entries if entry.has_mirror is not None}
        self.network, self.arguments = first_network(plan, self.start, entries, backbone_folder)
        self.network.backbone.requires_grad_(False)
        self.network.backbone.blocks[FROZEN_BLOCKS:].requires_grad_(True)
        self._run = block_runner(plan.mixed_precision)
        self.round_steps = min(max(plan.step_count(self.items) // 10, 1), 100)
        self._is_settled, self._keep = False, plan.keep
        self.allowed = nn.Buffer(torch.tensor(allowed_classes(self.network.classes)))
        self.errors = nn.Buffer(torch.full((len(entries),), torch.nan))
        """A running mean of the mirror loss on each picture."""
        self.mined = nn.Buffer(self.errors.clone())
        """The same, as it was when this round began."""

    def begin_round(self, progress: float, *, resumed: bool) -> None:
        if not resumed:
            self.mined.copy_(self.errors)
        self._chances = self._samples.chances(self.mined.cpu().double().numpy())
        self._is_settled = progress >= _SETTLED
        # A round begins within its first step, after the loop has set the modes.
        self.train()
        self._grid = GRID if self.start else next(g for until, g in _GRIDS if progress < until)

    def train(self, mode: bool = True) -> "CompactRecipe":
        super().train(mode)
        for name, module in self.named_modules():
            # The few frames of a fine-tuning would replace the statistics of all the others. And
            # depth's swing with the number of pictures in a batch that have any.
            is_fixed = self.start is not None or (self._is_settled and ".depth." in name)
            if is_fixed and hasattr(module, "running_mean"):
                module.eval()
        return self

    def finish(self) -> None:
        """Weights between a model and its fine-tuned form keep most of what each knows. The mirror
        head goes all the way back: what it learns costs more in other rooms than it gains here."""
        if self.start is None or not self._keep:
            return
        shares = {"backbone": self._keep, "material": self._keep, "mirror": 1.0}
        for name, weight in self.network.named_parameters():
            earlier = self.start.weights.get(name)
            # A layer that has gained classes stays as it was learnt.
            if earlier is not None and earlier.shape == weight.shape:
                weight.data.lerp_(earlier.to(weight), shares.get(name.partition(".")[0], 0.0))

    def draw(self, item: int, rng: Generator) -> dict[str, Array]:
        return self._samples.draw(rng, self._chances, self._grid)

    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        outputs = self.network(batch["image"], batch["depth"], self._run)
        logits = {k: v.float() for k, v in outputs.items()}
        mask, has_mask = batch["mask"][:, None], batch["has_mask"]
        coarse = functional.adaptive_avg_pool2d(mask, logits["guess"].shape[2:])
        errors = mask_errors(logits["mirror"][:, None], mask)
        self._remember(batch["entry"], errors.detach() * has_mask)

        has_depth = has_mask & batch["depth"].flatten(1).any(dim=1)
        things = (batch["objects"].long() - 1)[..., None].expand_as(logits["objects"][:, 0])
        misses = functional.cross_entropy(
            logits["objects"], things, ignore_index=-1, reduction="none"
        )
        losses = {
            "mirror": (errors * has_mask).mean(),
            "judges": (mask_errors(logits["verdicts"], coarse) * has_mask).mean(),
            # Colour alone fits the training frames, and depth would go unused without this.
            "depth alone": 0.4 * (mask_errors(logits["guess"], coarse) * has_depth).mean(),
            # Naming the objects teaches what a mirror is not: a picture, a window, a door.
            "objects": 0.3 * misses.mean(),
        }
        if "materials" in logits:
            allowed = self.allowed[batch["materials"].long()]
            losses["materials"] = 0.4 * material_loss(logits["materials"], allowed)
        return losses

    def _remember(self, rows: Tensor, errors: Tensor) -> None:
        for row, error in zip(rows.tolist(), errors, strict=True):
            if row >= 0:
                self.errors[row] = (self.errors[row].nan_to_num(float(error)) + error) / 2

    def optimizer(self, rate: float) -> Optimizer:
        blocks = reversed(self.network.backbone.blocks[FROZEN_BLOCKS:])
        shares = {
            weight: _BACKBONE_RATE * _LAYER_DECAY**number
            for number, block in enumerate(blocks)
            for weight in block.parameters()
        }
        groups: dict[tuple[float, float], list[Tensor]] = defaultdict(list)
        for weight in (p for p in self.parameters() if p.requires_grad):
            groups[shares.get(weight, 1.0), 0.05 * (weight.ndim > 1)].append(weight)
        options: list[dict[str, Any]] = [
            {"params": weights, "lr": share * rate, "weight_decay": decay}
            for (share, decay), weights in sorted(groups.items(), key=lambda g: g[0], reverse=True)
        ]
        return AdamW(options, fused=True)

    def schedule(self, progress: float) -> float:
        return warm_cosine(progress)
