"""Runs a network in PyTorch on the inputs that its exported graph takes."""

from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from mirror_perception.arrays import Array
from mirror_perception.backends import Runner
from mirror_perception.backends.onnx_runtime import OnnxRuntimeRunner
from mirror_perception.geometry.camera import Size
from mirror_perception.segmentation.backbone import load_weights
from mirror_perception.segmentation.dinov2 import build_backbone
from mirror_perception.segmentation.manifest import Backbone
from mirror_training.networks.base import Network


class Predictor:
    def __init__(self, network: Network, backbone_folder: Path | None = None) -> None:
        self._network = network
        frozen, image = network.frozen_backbone, network.inputs["image"]
        size = image.width, image.height
        self._backbone = open_frozen_backbone(frozen, size, backbone_folder) if frozen else None

    def tensors(self, inputs: Mapping[str, Array]) -> dict[str, Tensor]:
        if self._backbone is not None:
            inputs = {**self._backbone.run({"image": inputs["image"]}, ["features"]), **inputs}
        device = next(self._network.parameters()).device
        return {name: torch.tensor(array, device=device) for name, array in inputs.items()}

    def __call__(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """It leaves the network in evaluation mode."""
        with torch.no_grad():
            outputs = self._network.eval().deploy(self.tensors(inputs))
        return {name: tensor.cpu().numpy() for name, tensor in outputs.items()}


def open_frozen_backbone(backbone: Backbone, size: Size, folder: Path | None) -> Runner:
    graph = build_backbone(load_weights(backbone, folder), size, backbone.layers)
    return OnnxRuntimeRunner(graph.SerializeToString())
