"""Trains the mirror and glass head of `large` on features that are computed once."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch
from numpy.random import Generator
from torch import Tensor
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_training.datasets.fixed_views import fixed_views
from mirror_training.datasets.inventory import Entry
from mirror_training.datasets.labelled import Source
from mirror_training.datasets.mixture import as_sample
from mirror_training.datasets.views import View
from mirror_training.networks.encoder import Features
from mirror_training.networks.large import Large
from mirror_training.networks.mirror_head import depth_cues
from mirror_training.training.mirror_recipe import MirrorRecipe
from mirror_training.training.plan import Plan


class LargeRecipe(MirrorRecipe):
    network: Large
    weight_decay = 0.3
    """It sees the same few views again and again."""

    def __init__(self, plan: Plan, sources: Sequence[Source], backbone_folder: Path | None) -> None:
        super().__init__(plan, sources, backbone_folder)
        self.network.requires_grad_(False)
        self.network.mirror.requires_grad_(True)
        self._views: dict[Entry, list[tuple[View, Path]]] = defaultdict(list)
        for entry, view in tqdm(fixed_views(self.mixture.entries), "Features", unit="view"):
            self._views[entry].append((view, self.network.encoder.cached(view["image"])))
        if self.start is None:
            self.network.standard.fit([views[0][1] for views in self._views.values()])

    def draw(self, item: int, rng: Generator) -> dict[str, Array]:
        entry = self.mixture.choose(rng)
        views = self._views[entry]
        view, file = views[rng.integers(len(views))]
        sample = as_sample(rng, view, has_mask=True, has_glass=entry.has_glass is not None)
        return sample | vars(Features.read(file))

    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        standard = self.network.standard
        lowest = standard(batch["lowest"])[:, None, None]
        step = (batch["step"] / standard.deviation)[:, None, None]
        features = torch.addcmul(lowest, batch["levels"].float(), step).permute(0, 3, 1, 2)
        logits = self.network.mirror(features, batch["image"], depth_cues(batch["depth"]))
        return self.surface_losses(logits, batch)
