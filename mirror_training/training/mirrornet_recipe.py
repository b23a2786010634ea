"""MirrorNet's recipe: the Lovász hinge on all four levels, flips, and poly decay."""

from collections.abc import Mapping, Sequence
from pathlib import Path

from numpy.random import Generator
from torch import Tensor
from torch.optim import SGD, Optimizer

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.inference.models.inputs import fit_labels, network_inputs
from mirror_training.datasets.inventory import fingerprint
from mirror_training.datasets.labelled import Source, read_all
from mirror_training.networks.imagenet import load_imagenet
from mirror_training.networks.mirrornet import MirrorNet
from mirror_training.training.losses import led_in_hinge
from mirror_training.training.plan import Plan
from mirror_training.training.recipe import Recipe


class MirrorNetRecipe(Recipe):
    def __init__(self, plan: Plan, sources: Sequence[Source], backbone_folder: Path | None) -> None:
        super().__init__(plan, sources, backbone_folder)
        self.arguments = plan.arguments
        self.network = network = MirrorNet(**plan.arguments)
        if plan.pretrained:
            load_imagenet(network.backbone, backbone_folder)
        self._items, seen = [], set()
        for source, name, example in read_all(sources):
            if example.mask is None:
                raise InputError(f"{source.path} has no mirror masks")
            self._items.append((source, name))
            seen.add(fingerprint(example.color))
        self.items, self.trained_on = len(self._items), seen

    def draw(self, item: int, rng: Generator) -> dict[str, Array]:
        source, name = self._items[item]
        example = source.read(name)
        assert example.mask is not None
        image = network_inputs(self.network.inputs, example.color)["image"][0]
        mask = fit_labels(example.mask.astype("uint8"), image.shape[1::-1])
        way = rng.choice([1, -1])
        return {"image": image[:, ::way].copy(), "mask": mask[:, ::way].copy()}

    def forward(self, batch: Mapping[str, Tensor]) -> dict[str, Tensor]:
        levels = zip((4, 3, 2, 1), self.network(batch["image"]), strict=True)
        return {f"level{n}": led_in_hinge(logits.float(), batch["mask"]) for n, logits in levels}

    def optimizer(self, rate: float) -> Optimizer:
        return SGD(self.parameters(), rate, momentum=0.9, weight_decay=5e-4)

    def schedule(self, progress: float) -> float:
        return float((1 - progress) ** 0.9)
