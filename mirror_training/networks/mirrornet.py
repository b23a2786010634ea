"""MirrorNet (Yang, Mei, Xu, Wei, Yin and Lau: "Where Is My Mirror?", ICCV 2019)."""

from copy import deepcopy
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import fuse_conv_bn_eval

from mirror_perception.inference.models.manifest import Input
from mirror_training.networks.base import ConvNorm, Network, Normalise, conv
from mirror_training.networks.resnet import ResNet

_DILATIONS = (2, 4, 8, 16)


class MirrorNet(Network):
    """The defaults are the released network. The last three settings are its ablations."""

    name = "mirrornet"
    outputs = ("mirror",)

    def __init__(
        self,
        backbone: str = "resnext101",
        size: int = 384,
        contrast: bool = True,
        blocks: int = 4,
        scales: int = 4,
    ) -> None:
        super().__init__()
        self.inputs = {"image": Input(size, size, "bilinear")}
        self.normalise, self.backbone = Normalise(), ResNet(backbone)
        self.levels = nn.ModuleList(
            _Level(width, contrast, blocks, scales, finest=stage == 0)
            for stage, width in enumerate(self.backbone.widths)
        )

    def forward(self, image: Tensor) -> list[Tensor]:
        """(N, H, W) logits of levels 4 to 1, from (N, H, W, 3) uint8. The last is the answer."""
        maps: list[Tensor] = []
        stages = self.backbone(self.normalise(image))
        for level, features in zip(self.levels[::-1], stages[::-1], strict=True):
            maps.append(level(features * maps[-1].sigmoid() if maps else features))
        size = image.shape[1:3]
        return [
            functional.interpolate(logits, size, mode="bilinear", align_corners=True)[:, 0]
            for logits in maps
        ]

    def deploy(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"mirror": self(inputs["image"])[-1].sigmoid()}

    def tuned(self) -> Network:
        network: Any = deepcopy(self)
        for level in network.levels:
            for block in level.blocks:
                block.merge_local_branches()
            if isinstance(level.resample.conv, nn.ConvTranspose2d):
                level.resample = _Enlarge(level.resample)
        return cast(Network, network)


class _Enlarge(nn.Module):
    """A 4x4 transposed convolution of stride 2, as a plain 2x2 one for each of its four phases.
    Plain ones have INT8 kernels."""

    def __init__(self, original: Any) -> None:
        super().__init__()
        whole = fuse_conv_bn_eval(original.conv, original.norm, transpose=True)
        inputs, outputs = whole.weight.shape[:2]
        taps = whole.weight.detach().reshape(inputs, outputs, 2, 2, 2, 2).flip(2, 4)
        self.phases = nn.Conv2d(inputs, 4 * outputs, 2, padding=1)
        self.phases.weight = nn.Parameter(taps.permute(1, 3, 5, 0, 2, 4).flatten(0, 2).clone())
        self.phases.bias = nn.Parameter(whole.bias.detach().repeat_interleave(4))

    def forward(self, maps: Tensor) -> Tensor:
        """For one picture."""
        height, width = (phases := self.phases(maps).relu()).shape[2:]
        phases = phases.reshape(-1, 2, 2, height, width).permute(0, 3, 1, 4, 2)
        return phases.reshape(1, -1, 2 * height, 2 * width)[..., 1:-1, 1:-1]


class _Level(nn.Module):
    """One stage's features to a mirror map, through a chain of contrast blocks."""

    def __init__(self, width: int, contrast: bool, blocks: int, scales: int, finest: bool) -> None:
        super().__init__()
        half, quarter = width // 2, width // 4
        self.narrow = nn.Sequential(
            ConvNorm(conv(width, half, bias=True)), ConvNorm(conv(half, quarter, bias=True))
        )
        self.blocks = nn.ModuleList(
            _ContrastBlock(quarter, contrast, scales) for _ in range(blocks)
        )
        self.gather = _Attention(blocks * quarter)
        # The released network shrinks its finest level where the others are enlarged.
        resampler = nn.Conv2d if finest else nn.ConvTranspose2d
        self.resample = ConvNorm(resampler(blocks * quarter, quarter, 4, stride=2, padding=1))
        self.attention = _Attention(quarter)
        self.predict = conv(quarter, 1, bias=True)

    def forward(self, features: Tensor) -> Tensor:
        chain = [self.narrow(features)]
        for block in self.blocks:
            chain.append(block(chain[-1]))
        return self.predict(self.attention(self.resample(self.gather(torch.cat(chain[1:], dim=1)))))


class _ContrastBlock(nn.Module):
    """A mirror's content differs from its surroundings: local features minus wider ones."""

    def __init__(self, width: int, contrast: bool, scales: int) -> None:
        super().__init__()
        branch, dilations = width // scales, _DILATIONS[:scales]
        self.local = nn.ModuleList(conv(width, branch, bias=True) for _ in dilations if contrast)
        self.context = nn.ModuleList(conv(width, branch, dilation=d, bias=True) for d in dilations)
        self.norm = nn.BatchNorm2d(branch)
        self.attention = _Attention(width)

    def merge_local_branches(self) -> None:
        """They read the same maps in the same way, so one wide convolution can do them all."""
        if parts := cast(list[Any], list(self.local)):
            merged = conv(parts[0].in_channels, len(parts) * parts[0].out_channels, bias=True)
            merged.weight = nn.Parameter(torch.cat([part.weight for part in parts]))
            merged.bias = nn.Parameter(torch.cat([part.bias for part in parts]))
            self.local = nn.ModuleList([merged])

    def forward(self, maps: Tensor) -> Tensor:
        branches = [context(maps) for context in self.context]
        if self.local:
            near, width = (
                torch.cat([local(maps) for local in self.local], 1),
                self.norm.num_features,
            )
            branches = [
                near[:, n * width : (n + 1) * width] - far for n, far in enumerate(branches)
            ]
        if self.training:
            # The branches share one norm, so they must share its batch statistics too.
            branches = list(self.norm(torch.cat(branches)).chunk(len(branches)))
        else:
            branches = [self.norm(branch) for branch in branches]
        return self.attention(torch.cat(branches, dim=1).relu())


class _Attention(nn.Module):
    """CBAM with average pooling alone: a gate on each channel, then one on each position."""

    def __init__(self, width: int) -> None:
        super().__init__()
        hidden = max(width // 16, 4)
        self.squeeze, self.excite = nn.Linear(width, hidden), nn.Linear(hidden, width)
        self.spatial = ConvNorm(conv(1, 1, 7), relu=False)

    def forward(self, maps: Tensor) -> Tensor:
        maps = maps * self.excite(self.squeeze(maps.mean((2, 3))).relu()).sigmoid()[..., None, None]
        return maps * self.spatial(maps.mean(dim=1, keepdim=True)).sigmoid()
