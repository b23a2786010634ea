"""The `compact` network that a run begins with."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import Settings
from mirror_perception.detection.segmenter import Segmenter
from mirror_perception.inference.models.backbone import DINOV2_SMALL, load_weights
from mirror_perception.inference.models.inputs import fit_labels, network_inputs
from mirror_perception.inference.models.manifest import FILE_NAME as MANIFEST
from mirror_perception.inference.models.store import find_model
from mirror_training.checkpoint import Checkpoint
from mirror_training.datasets.inventory import Entry, learnable_classes
from mirror_training.datasets.teaching import Teacher, manifests
from mirror_training.networks.compact import Compact
from mirror_training.training.plan import Plan

_NEVER = -4.0
"""The bias of a class that is added to a trained head, which must not win before it is learnt."""


def starting_point(name: str, backbone_folder: Path | None) -> Checkpoint:
    checkpoint = Checkpoint.load(find_model(name), backbone_folder)
    if checkpoint.network != "compact":
        raise InputError(f"{name} holds {checkpoint.network}, so compact cannot start from it")
    return checkpoint


def own_materials(name: str, backbone_folder: Path | None) -> Teacher | None:
    """The starting point as a teacher, which keeps its materials while its backbone is tuned."""
    network = starting_point(name, backbone_folder).build()
    if network.classes and (find_model(name) / MANIFEST).exists():
        # Its exported form is several times as fast.
        return Segmenter(Settings("none", name, backbone_folder=str(backbone_folder or ""))).label

    def label(frame: Frame) -> Array:
        metres = frame.depth.metres if frame.depth else None
        inputs = network_inputs(network.inputs, frame.color, metres)
        return fit_labels(network.predict(inputs)["materials"][0], frame.size)

    return label if network.classes else None


def first_network(
    plan: Plan, start: Checkpoint | None, entries: Sequence[Entry], backbone_folder: Path | None
) -> tuple[Compact, dict[str, Any]]:
    """The network and its arguments. It has the classes of its start, its teachers and its data."""
    arguments: dict[str, Any] = start.arguments if start else {"classes": [], "judges": 2}
    taught = (name for manifest in manifests(plan.teachers) for name in manifest.classes)
    classes = learnable_classes(entries, [*arguments["classes"], *taught])
    arguments = arguments | {"classes": classes}
    network = Compact(**arguments)
    if start is None:
        network.backbone.load_pretrained(load_weights(DINOV2_SMALL, backbone_folder))
        return network, arguments
    weights = network.state_dict() | start.weights
    if known := [classes.index(name) for name in start.arguments["classes"]]:
        for name, blank in (("material.out.weight", 0.0), ("material.out.bias", _NEVER)):
            learnt = weights[name].float()
            weights[name] = torch.full((len(classes), *learnt.shape[1:]), blank)
            weights[name][known] = learnt
    network.load_state_dict(weights)
    return network, arguments
