"""`large`: the heads alone. The runtime joins them to DINOv2-base, which stays frozen."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from mirror_perception.core.arrays import Array
from mirror_perception.inference.models.backbone import DINOV2_BASE
from mirror_perception.inference.models.manifest import Backbone
from mirror_training.networks.encoder import LAYERS, WIDTH, Encoder, Features
from mirror_training.networks.heads import Heads
from mirror_training.networks.material_head import MaterialHead
from mirror_training.networks.mirror_head import FrozenMirrorHead, depth_cues

_FEATURES = WIDTH * len(LAYERS)
_PICTURES_FITTED = 200


class Standardise(nn.Module):
    """Brings each channel to a mean of 0 and a deviation of 1. A few are far larger than that."""

    def __init__(self) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.zeros(_FEATURES))
        self.deviation = nn.Buffer(torch.ones(_FEATURES))

    def fit(self, files: Sequence[Path]) -> None:
        """To cached features."""
        spread = files[:: -(-len(files) // _PICTURES_FITTED)]
        tokens = torch.tensor(np.stack([Features.read(file).values for file in spread]))
        self.mean.copy_(tokens.mean((0, 1, 2)))
        self.deviation.copy_(tokens.std((0, 1, 2)))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.mean) / self.deviation


class Large(Heads):
    name = "large"
    frozen_backbone: Backbone = DINOV2_BASE.reading(LAYERS)

    def __init__(
        self,
        classes: Sequence[str] = (),
        judges: int = 2,
        glass: bool = False,
        glass_offset: float = 0.0,
    ) -> None:
        super().__init__(classes, glass)
        self.standard = Standardise()
        self.encoder = Encoder()
        self.mirror = FrozenMirrorHead(_FEATURES, judges, len(self.surfaces), glass_offset)
        self.material = MaterialHead(_FEATURES, len(classes)) if classes else None

    def tensors(self, inputs: Mapping[str, Array]) -> dict[str, Tensor]:
        """With the backbone's `features` of the one image, (1, channels, h, w)."""
        features = self.encoder.features(inputs["image"][0])
        return super().tensors({"features": features.transpose(2, 0, 1)[None], **inputs})

    def deploy(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        features = self.standard(inputs["features"].permute(0, 2, 3, 1))
        return self.answers(features, inputs["image"], inputs["depth"], depth_cues(inputs["depth"]))
