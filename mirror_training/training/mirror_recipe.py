"""What the recipes of `compact` and `large` share: the data, the losses and the optimiser."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional
from torch.optim import Optimizer

from mirror_perception.core.errors import InputError
from mirror_training.datasets.inventory import inventory, without_calibration_frames
from mirror_training.datasets.labelled import Source
from mirror_training.datasets.mixture import Mixture
from mirror_training.networks.heads import Heads
from mirror_training.training.losses import (
    mask_errors,
    outline_errors,
    pooled_like,
    unmarked_errors,
)
from mirror_training.training.muon import MuonAndAdamW, suits_muon
from mirror_training.training.plan import Plan
from mirror_training.training.recipe import Recipe, warm_cosine
from mirror_training.training.starting import first_network, shows_glass, starting_point

_SETTLED = 0.1
"""From this share of a run on, the batch norms that see only depth keep their statistics."""
_GLASS_WEIGHT = 0.7
_OBJECT_WEIGHT = 0.3


class MirrorRecipe(Recipe):
    network: Heads
    largest_gradient = 2.0
    weight_decay = 0.05

    def __init__(self, plan: Plan, sources: Sequence[Source], backbone_folder: Path | None) -> None:
        super().__init__(plan, sources, backbone_folder)
        self.start = starting_point(plan, backbone_folder)
        entries = inventory([without_calibration_frames(source) for source in sources])
        if all(entry.has_mirror is None for entry in entries):
            raise InputError(
                "training needs a frame folder with mirror masks in mask/, or a --teacher that "
                f"finds mirrors; for materials alone, add --start {plan.network} --materials-only"
            )
        self.network, self.arguments = first_network(plan, self.start, entries, backbone_folder)
        if plan.network == "large":
            entries = [entry for entry in entries if entry.has_mirror is not None]
        self.mixture = Mixture(entries)
        self.items = len(entries)
        self.trained_on = {entry.fingerprint for entry in entries if entry.has_mirror is not None}
        self.round_steps = min(max(plan.step_count(self.items) // 10, 1), 100)
        self._is_settled = False
        self._keep = plan.keep
        self._learns_glass = shows_glass(plan, entries)

    def begin_round(self, progress: float) -> None:
        self._is_settled = progress >= _SETTLED
        # A round begins within its first step, after the loop has set the modes.
        self.train()

    def train(self, mode: bool = True) -> "MirrorRecipe":
        super().train(mode)
        for name, module in self.named_modules():
            # The few frames of a fine-tuning would replace the statistics of all the others. And
            # depth's swing with the number of pictures in a batch that have any.
            is_fixed = self.start is not None or (self._is_settled and ".depth." in name)
            if is_fixed and hasattr(module, "running_mean"):
                module.eval()
        return self

    def surface_losses(
        self, logits: Mapping[str, Tensor], batch: Mapping[str, Tensor]
    ) -> dict[str, Tensor]:
        """For the answer of the mirror head, and for each of its judges."""
        answer = logits["surfaces"].float()
        verdicts = logits["verdicts"].float()
        mask = batch["mask"][:, None]
        has_mask = batch["has_mask"]
        errors = outline_errors(answer[:, :1], mask) * has_mask
        coarse = pooled_like(mask, verdicts)
        losses = {
            "mirror": errors.mean(),
            "judges": (mask_errors(verdicts[:, :, 0], coarse) * has_mask).mean(),
        }
        things = (batch["objects"].long() - 1)[..., None].expand_as(logits["objects"][:, 0])
        misses = functional.cross_entropy(
            logits["objects"].float(), things, ignore_index=-1, reduction="none"
        )
        # Naming the objects teaches what a mirror is not: a picture, a window, a door.
        losses["objects"] = _OBJECT_WEIGHT * misses.mean()
        # Frames that nobody has searched for glass would only teach it to find none.
        if self._learns_glass:
            glass = batch["glass"][:, None]
            marked = outline_errors(answer[:, 1:], glass)
            marked = marked + mask_errors(verdicts[:, :, 1], pooled_like(glass, verdicts))
            unmarked = unmarked_errors(answer[:, 1:]) + unmarked_errors(verdicts[:, :, 1])
            errors = torch.where(batch["has_glass"], marked, unmarked)
            losses["glass"] = _GLASS_WEIGHT * errors.mean()
        return losses

    def kept_share(self, part: str) -> float:
        """Of the starting weights, in one part of the network."""
        return self._keep

    def finish(self) -> None:
        """Weights between a model and its fine-tuned form keep most of what each knows."""
        if self.start is None or not self._keep:
            return
        for name, weight in self.network.named_parameters():
            earlier = self.start.weights.get(name)
            # A layer that has gained outputs stays as it was learnt.
            if earlier is not None and earlier.shape == weight.shape:
                weight.data.lerp_(earlier.to(weight), self.kept_share(name.partition(".")[0]))

    def rate_shares(self) -> dict[Tensor, float]:
        """For the weights that learn at less than the full rate."""
        return {}

    def optimizer(self, rate: float) -> Optimizer:
        shares = self.rate_shares()
        groups: dict[tuple[float, float, bool], list[Tensor]] = defaultdict(list)
        for weight in (p for p in self.parameters() if p.requires_grad):
            decay = self.weight_decay if weight.ndim > 1 else 0.0
            groups[shares.get(weight, 1.0), decay, suits_muon(weight)].append(weight)
        # Fused by group: an optimiser that is fused as a whole must skip fp16's overflows itself.
        return MuonAndAdamW(
            {"params": each, "lr": share * rate, "weight_decay": decay, "muon": muon, "fused": True}
            for (share, decay, muon), each in sorted(groups.items(), reverse=True)
        )

    def schedule(self, progress: float) -> float:
        return warm_cosine(progress)
