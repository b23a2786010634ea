"""The `compact` or `large` network that a run begins with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mirror_perception.core.errors import InputError
from mirror_perception.inference.models.backbone import install
from mirror_perception.inference.models.store import find_model
from mirror_training.checkpoint import Checkpoint
from mirror_training.datasets.inventory import Entry, learnable_classes
from mirror_training.datasets.teaching import manifests
from mirror_training.networks.compact import Compact
from mirror_training.networks.dinov2 import pretrained
from mirror_training.networks.heads import GRID, Heads
from mirror_training.networks.large import Large
from mirror_training.training.plan import Plan

_NEVER = -4.0
"""The bias of an output that is added to a trained head. It must not win before it is learnt."""


def starting_point(plan: Plan, backbone_folder: Path | None) -> Checkpoint | None:
    if plan.start is None:
        return None
    checkpoint = Checkpoint.load(find_model(plan.start), backbone_folder)
    if checkpoint.network != plan.network:
        raise InputError(
            f"{plan.start} holds {checkpoint.network}, so {plan.network} cannot start from it"
        )
    return checkpoint


def first_network(
    plan: Plan, start: Checkpoint | None, entries: Sequence[Entry], backbone_folder: Path | None
) -> tuple[Heads, dict[str, Any]]:
    """The network and its arguments. It has the outputs of its start, its teachers and its data."""
    earlier: dict[str, Any] = {"classes": [], "judges": 2, "glass": False}
    if start is not None:
        earlier |= start.arguments
    arguments = earlier.copy()
    # The heads of `large` share nothing that learns, so each is trained by a run of its own.
    if plan.materials_only or plan.network == "compact":
        taught = (name for manifest in manifests(plan.teachers) for name in manifest.classes)
        arguments["classes"] = learnable_classes(entries, [*earlier["classes"], *taught])
    if not plan.materials_only:
        arguments["glass"] |= shows_glass(plan, entries)

    network = Large(**arguments) if plan.network == "large" else Compact(**arguments)
    if network.frozen_backbone is not None:
        install(network.frozen_backbone, backbone_folder)
    if start is not None:
        known = [arguments["classes"].index(name) for name in earlier["classes"]]
        weights = network.state_dict()
        for name, learnt in start.weights.items():
            rows = known if name.startswith("material.out.") else [0]
            weights[name] = _widened(learnt, weights[name].shape, rows)
        network.load_state_dict(weights)
    elif isinstance(network, Compact):
        network.backbone = pretrained(GRID, backbone_folder)
    return network, arguments


def shows_glass(plan: Plan, entries: Sequence[Entry]) -> bool:
    """Whether the labels or a teacher mark any."""
    is_taught = any("glass" in manifest.outputs for manifest in manifests(plan.teachers))
    return is_taught or any(entry.has_glass for entry in entries)


def _widened(learnt: Tensor, shape: torch.Size, rows: list[int]) -> Tensor:
    """A layer's weights or biases with more outputs. Those that it had become `rows`."""
    if learnt.shape == shape:
        return learnt
    wide = torch.full(shape, _NEVER if learnt.ndim == 1 else 0.0)
    wide[rows] = learnt.float()
    return wide
