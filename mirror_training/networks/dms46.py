"""DMS-46 (Upchurch and Niu, ECCV 2022): a dilated ResNet with pyramid pooling."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from mirror_perception.core.materials import INDEX_OF
from mirror_perception.inference.models.manifest import Input
from mirror_training.networks.base import ConvNorm, MaterialIndex, Network, Normalise, conv
from mirror_training.networks.resnet import ResNet

_BINS = (1, 2, 3, 6)


class Dms46(Network):
    """The defaults are the released network. `size` is the long side of its input."""

    name = "dms46"

    def __init__(
        self, backbone: str = "resnet50s", size: int = 512, classes: Sequence[str] = tuple(INDEX_OF)
    ) -> None:
        super().__init__()
        self.inputs = {"image": Input(size, size, "lanczos", keep_aspect=True)}
        self.classes = tuple(classes)
        self._reflective = [n for n, name in enumerate(classes) if name in ("mirror", "glass")]
        self.outputs = ("materials",)
        if self._reflective:
            self.outputs += ("reflective",)
        if "glass" in classes:
            self.outputs += ("glass",)
        self.index = MaterialIndex(classes)
        self.normalise, self.backbone = Normalise(), ResNet(backbone, dilated=True)
        width = self.backbone.widths[-1]
        self.pyramid = nn.ModuleList(ConvNorm(conv(width, width // 4, 1)) for _ in _BINS)
        self.fuse = ConvNorm(conv(2 * width, width // 4))
        self.dropout = nn.Dropout2d(0.1)
        self.classify = conv(width // 4, len(classes), 1, bias=True)

    def forward(self, image: Tensor) -> Tensor:
        """(N, classes, H / 8, W / 8) logits from (N, H, W, 3) uint8."""
        features = self.backbone(self.normalise(image))[-1]
        pooled = [
            enlarged(branch(average_pool(features, bins)), features.shape[2:])
            for branch, bins in zip(self.pyramid, _BINS, strict=True)
        ]
        return self.classify(self.dropout(self.fuse(torch.cat([features, *pooled], dim=1))))

    def deploy(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        logits = self(inputs["image"])
        choice, scores = enlarged(logits, inputs["image"].shape[1:3]).argmax(1), logits.softmax(1)
        outputs = {"materials": self.index(choice).to(torch.uint8), "scores": scores}
        if self._reflective:
            outputs["reflective"] = torch.stack([scores[:, n] for n in self._reflective]).sum(0)
        if "glass" in self.classes:
            outputs["glass"] = scores[:, self.classes.index("glass")]
        return outputs


def enlarged(maps: Tensor, size: Sequence[int]) -> Tensor:
    return functional.interpolate(maps, list(size), mode="bilinear")


def average_pool(maps: Tensor, bins: int) -> Tensor:
    """Adaptive average pooling as two matrix products, which export at any size."""

    def weights(length: int) -> Tensor:
        position = torch.arange(length, device=maps.device).float()[:, None]
        cell = torch.arange(bins, device=maps.device, dtype=torch.float32)
        # A position belongs to every cell that it overlaps.
        inside = ((position + 1) * bins > cell * length) & (position * bins < (cell + 1) * length)
        return inside.float() / inside.float().sum(dim=0)

    return weights(maps.shape[2]).T @ (maps @ weights(maps.shape[3]))
