"""Trains the material head of `compact` or `large` alone. Mirrors and glass stay as they are."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import AdamW, Optimizer

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_training.datasets.inventory import inventory
from mirror_training.datasets.labelled import Source
from mirror_training.datasets.material_tokens import MaterialTokens
from mirror_training.datasets.views import View
from mirror_training.datasets.weak_labels import allowed_classes
from mirror_training.networks.compact import Compact
from mirror_training.networks.heads import Heads
from mirror_training.networks.large import Large
from mirror_training.networks.mirror_head import depth_cues
from mirror_training.training.int8 import block_runner
from mirror_training.training.losses import material_loss
from mirror_training.training.plan import Plan
from mirror_training.training.recipe import Recipe, warm_cosine
from mirror_training.training.starting import first_network, starting_point


class MaterialRecipe(Recipe):
    network: Heads

    def __init__(self, plan: Plan, sources: Sequence[Source], backbone_folder: Path | None) -> None:
        super().__init__(plan, sources, backbone_folder)
        self.start = starting_point(plan, backbone_folder)
        entries = [entry for entry in inventory(sources) if entry.codes]
        self.network, self.arguments = first_network(plan, self.start, entries, backbone_folder)
        allowed = allowed_classes(self.network.classes)
        if self.network.material is None or not any(allowed[list(e.codes)].any() for e in entries):
            raise InputError("--materials-only needs 30 pictures of a material, or a --teacher")
        self.network.requires_grad_(False)
        self.network.material.requires_grad_(True)
        self.allowed, self.items = nn.Buffer(torch.tensor(allowed)), len(entries)
        self._run = block_runner(plan.mixed_precision)
        self._tokens = MaterialTokens(self._features, entries, allowed)

    @torch.no_grad()
    def _features(self, view: View) -> Array:
        """(h, w, features)."""
        network = self.network.eval()
        inputs = network.tensors({name: view[name][None] for name in network.inputs})
        if isinstance(network, Large):
            features = network.standard(inputs["features"].permute(0, 2, 3, 1))
        else:
            assert isinstance(network, Compact)
            # In training mode the backbone gives the same answers, by faster kernels.
            network.backbone.train()
            features = network.encode(inputs["image"], depth_cues(inputs["depth"]), self._run)
        return np.asarray(features[0].cpu().numpy())

    def draw(self, item: int, rng: Generator) -> dict[str, Array]:
        return self._tokens.draw(rng)

    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        assert self.network.material is not None
        logits = self.network.material(batch["tokens"].float(), batch["scene"]).float()
        return {"materials": material_loss(logits, self.allowed[batch["code"]][:, :, None])}

    def optimizer(self, rate: float) -> Optimizer:
        weights = [weight for weight in self.parameters() if weight.requires_grad]
        return AdamW(weights, rate, weight_decay=0.05, fused=True)

    def schedule(self, progress: float) -> float:
        return warm_cosine(progress)
