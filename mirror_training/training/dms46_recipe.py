"""The DMS recipe: weighted symmetric cross entropy on crops, and a cosine schedule run twice."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor, nn
from torch.optim import SGD, Optimizer

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.materials import MATERIALS
from mirror_training.datasets.crops import random_crop
from mirror_training.datasets.labelled import Source, read_all
from mirror_training.networks.dms46 import Dms46, enlarged
from mirror_training.networks.imagenet import load_imagenet
from mirror_training.training.losses import symmetric_cross_entropy
from mirror_training.training.plan import Plan
from mirror_training.training.recipe import Recipe

_BACKBONE_RATE = 0.25


class Dms46Recipe(Recipe):
    network: Dms46

    def __init__(self, plan: Plan, sources: Sequence[Source], backbone_folder: Path | None) -> None:
        super().__init__(plan, sources, backbone_folder)
        self._items, pixels = [], np.zeros(len(MATERIALS), np.int64)
        for source, name, example in read_all(sources):
            labels = np.empty(0, np.uint8) if example.materials is None else example.materials
            if (counts := np.bincount(labels.ravel(), minlength=256)[: len(MATERIALS)]).any():
                self._items.append((source, name))
                pixels += counts
        if unlabelled := [s.path for s in sources if not any(s is used for used, _ in self._items)]:
            raise InputError(f"{unlabelled[0]} has no material labels")
        self.items, present = len(self._items), np.flatnonzero(pixels)
        # A class without a single label would get an output that nothing ever trains.
        self.arguments = plan.arguments | {"classes": [MATERIALS[index].name for index in present]}
        self._position = np.full(256, -1)
        self._position[present] = range(len(present))
        self.weights = nn.Buffer(torch.tensor(class_weights(pixels[present])).float())
        self.network = Dms46(**self.arguments)
        if plan.pretrained:
            load_imagenet(self.network.backbone, backbone_folder)

    def draw(self, item: int, rng: Generator) -> dict[str, Array]:
        source, name = self._items[item]
        example = source.read(name)
        assert example.materials is not None
        image, labels = random_crop(rng, example.color, example.materials, self.arguments["size"])
        return {"image": image, "labels": self._position[labels]}

    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        logits = enlarged(self.network(batch["image"]).float(), batch["labels"].shape[1:])
        return {"materials": symmetric_cross_entropy(logits, batch["labels"], self.weights)}

    def optimizer(self, rate: float) -> Optimizer:
        head = [
            p for name, p in self.network.named_parameters() if not name.startswith("backbone.")
        ]
        backbone = self.network.backbone.parameters()
        groups: list[dict[str, Any]] = [
            {"params": head},
            {"params": backbone, "lr": _BACKBONE_RATE * rate},
        ]
        return SGD(groups, rate, momentum=0.9, weight_decay=1e-4)

    def schedule(self, progress: float) -> float:
        return (1 + math.cos(math.pi * (2 * progress % 1))) / 2


def class_weights(pixels: Array) -> Array:
    """The inverse square root of each class's frequency, against the median's; at most 10."""
    return np.asarray(np.minimum(np.sqrt(np.median(pixels) / pixels), 10))
