"""The residual backbones (He and others, 2016; Xie and others, 2017)."""

from dataclasses import dataclass

from torch import Tensor, nn

from mirror_training.networks.base import ConvNorm, conv


@dataclass(frozen=True)
class Design:
    hub_name: str
    """Of its ImageNet weights."""
    depths: tuple[int, ...]
    bottleneck: bool = True
    groups: int = 1
    inner: int = 64
    """The width inside the first stage's blocks."""
    deep_stem: bool = False


DESIGNS = {
    "resnet18": Design("timm/resnet18.a1_in1k", (2, 2, 2, 2), bottleneck=False),
    "resnet50": Design("timm/resnet50.a1_in1k", (3, 4, 6, 3)),
    "resnet50s": Design("timm/resnet50s.gluon_in1k", (3, 4, 6, 3), deep_stem=True),
    "resnext101": Design("timm/resnext101_32x4d.gluon_in1k", (3, 4, 23, 3), groups=32, inner=128),
}


class ResNet(nn.Module):
    def __init__(self, name: str, *, dilated: bool = False) -> None:
        """`dilated` keeps the last two stages at an eighth of the input's size."""
        super().__init__()
        self.design = design = DESIGNS[name]
        if design.deep_stem:
            stem = [conv(3, 64, stride=2), conv(64, 64), conv(64, 128)]
        else:
            stem = [conv(3, 64, 7, stride=2)]
        self.stem = nn.Sequential(*map(ConvNorm, stem), nn.MaxPool2d(3, 2, 1))
        self.widths = [(256 if design.bottleneck else 64) << stage for stage in range(4)]
        self.stages = nn.ModuleList()
        inputs, dilation = stem[-1].out_channels, 1
        for stage, (depth, width) in enumerate(zip(design.depths, self.widths, strict=True)):
            spread = 2 if dilated and stage >= 2 else 1
            stride, inner = (2 if stage else 1) // spread, design.inner << stage
            blocks = [_Block(design, inputs, inner, width, stride, dilation)]
            inputs, dilation = width, dilation * spread
            blocks += [_Block(design, width, inner, width, 1, dilation) for _ in range(depth - 1)]
            self.stages.append(nn.Sequential(*blocks))

    def forward(self, image: Tensor) -> list[Tensor]:
        """Each stage's features."""
        features = [self.stem(image)]
        for stage in self.stages:
            features.append(stage(features[-1]))
        return features[1:]


class _Block(nn.Module):
    def __init__(
        self, design: Design, inputs: int, inner: int, outputs: int, stride: int, dilation: int
    ) -> None:
        super().__init__()
        if design.bottleneck:
            spatial = conv(inner, inner, stride=stride, dilation=dilation, groups=design.groups)
            *first, last = conv(inputs, inner, 1), spatial, conv(inner, outputs, 1)
        else:
            first = [conv(inputs, outputs, stride=stride, dilation=dilation)]
            last = conv(outputs, outputs, dilation=dilation)
        self.body = nn.Sequential(*map(ConvNorm, first), ConvNorm(last, relu=False))
        self.shortcut: nn.Module = nn.Identity()
        if stride > 1 or inputs != outputs:
            self.shortcut = ConvNorm(conv(inputs, outputs, 1, stride=stride), relu=False)

    def forward(self, maps: Tensor) -> Tensor:
        return (self.body(maps) + self.shortcut(maps)).relu()
