"""The trainable part of `compact`: a mirror head and a material head on frozen DINOv2 features."""

from collections.abc import Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from mirror_perception.materials import UNKNOWN
from mirror_perception.segmentation.backbone import DINOV2_SMALL
from mirror_perception.segmentation.manifest import Input
from mirror_training.networks.base import ConvNorm, MaterialIndex, Network, conv

IMAGE_SIZE = (392, 294)
TOKEN_GRID = (28, 21)
DEPTH_SIZE = (224, 168)
MASK_SIZE = (112, 84)
FEATURES = 768
OBJECT_CLASSES = 40
_SURE_ENOUGH = 0.25
"""A pixel whose best material is less likely than this is labelled unknown."""


class CompactHeads(Network):
    name = "compact"
    frozen_backbone = DINOV2_SMALL
    margins = (0.84, 0.4)

    def __init__(self, classes: Sequence[str] = (), judges: int = 1) -> None:
        super().__init__()
        self.inputs = {"image": Input(*IMAGE_SIZE), "depth": Input(*DEPTH_SIZE)}
        self.outputs = ("mirror", "materials") if classes else ("mirror",)
        self.classes = tuple(classes)
        self.index = MaterialIndex(classes)
        self.mirror = MirrorHead(judges)
        self.material = nn.Sequential()
        if classes:
            hidden, last = nn.Linear(FEATURES, 256), nn.Linear(256, len(classes))
            self.material = nn.Sequential(nn.Dropout(0.2), hidden, nn.GELU(), nn.Dropout(0.2), last)

    def deploy(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        features = inputs["features"]
        mirror = self.mirror(features, inputs["image"], inputs["depth"])[0].sigmoid()
        if not self.classes:
            return {"mirror": mirror}
        scores = self.material(features.permute(0, 2, 3, 1)).permute(0, 3, 1, 2).softmax(dim=1)
        # Each token decides alone; its neighbours' votes remove speckle.
        scores = (scores + functional.avg_pool2d(scores, 3, 1, 1, count_include_pad=False)) / 2
        best, choice = _resized(scores, DEPTH_SIZE).max(dim=1)
        labels = torch.where(best < _SURE_ENOUGH, float(UNKNOWN), self.index(choice))
        return {"mirror": mirror, "materials": labels.to(torch.uint8), "scores": scores}


class _Judge(nn.Module):
    """Decides on the token grid, from the backbone's features and depth."""

    def __init__(self) -> None:
        super().__init__()
        self.tokens = nn.Sequential(nn.Dropout2d(0.3), _block(FEATURES, 96, kernel=1))
        self.depth = nn.ModuleList(
            [_block(4, 16, stride=2), _block(16, 32, stride=2), _block(32, 48, stride=2)]
        )
        self.merge = _block(96 + 48, 96)
        self.context = nn.ModuleList(_block(96, 96, dilation=reach) for reach in (2, 4, 1))
        self.objects = nn.Conv2d(96, OBJECT_CLASSES, 1)
        self.coarse = nn.Conv2d(96, 1, 1)

    def encode(self, features: Tensor, cues: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """Maps on the token grid, and of depth at twice and four times its size."""
        fine_depth = self.depth[0](cues)
        middle_depth = self.depth[1](fine_depth)
        grid = self.merge(torch.cat([self.tokens(features), self.depth[2](middle_depth)], dim=1))
        for block in self.context:
            grid = grid + block(grid)
        return grid, middle_depth, fine_depth


class MirrorHead(_Judge):
    """Takes the mean of its judges, then draws the outline from colour and depth edges.

    With so few real mirrors to learn from, each judge has faults of its own, which the mean lacks.
    """

    def __init__(self, judges: int) -> None:
        super().__init__()
        self.others = nn.ModuleList(_Judge() for _ in range(judges - 1))
        self.color = _block(3, 8, stride=2)
        self.narrow = _block(96, 32, kernel=1)
        self.middle = nn.Sequential(_block(32 + 32, 32), _block(32, 16, kernel=1))
        self.fine = nn.Sequential(_block(16 + 16 + 8, 16), nn.Conv2d(16, 1, 3, padding=1))

    def forward(self, features: Tensor, image: Tensor, depth: Tensor) -> tuple[Tensor, ...]:
        """Mirror logits at `MASK_SIZE`; each judge's, (N, judges, 21, 28); and their object logits,
        with the judges along the last axis.

        Takes (N, 768, 21, 28) features, (N, H, W, 3) uint8 RGB and (N, h, w) metres.
        """
        cues, judges = _depth_cues(depth), cast(list[_Judge], [self, *self.others])
        maps = [judge.encode(features, cues) for judge in judges]
        pairs = list(zip(judges, maps, strict=True))
        verdicts = torch.cat([judge.coarse(own[0]) for judge, own in pairs], dim=1)
        objects = torch.stack([judge.objects(own[0]) for judge, own in pairs], dim=-1)

        grid, middle_depth, fine_depth = maps[0]
        color = self.color(_resized(image.float().permute(0, 3, 1, 2), DEPTH_SIZE) / 64 - 2)
        middle = self.middle(torch.cat([_doubled(self.narrow(grid)), middle_depth], dim=1))
        detail = self.fine(torch.cat([_doubled(middle), fine_depth, color], dim=1))
        # Judges that learnt through their mean would lean on each other.
        coarse = verdicts.detach().mean(dim=1, keepdim=True)
        return (_resized(coarse, MASK_SIZE) + detail)[:, 0], verdicts, objects


def _depth_cues(depth: Tensor) -> Tensor:
    """Where there are readings, and their logarithm against the frame's mean and the neighbours'.

    Ratios make the cues the same in a small room and a large one. No depth gives all zeros.
    """
    valid = (depth[:, None] > 0).float()
    log = depth[:, None].clamp(0.1, 20.0).log() * valid
    frame = log.mean((2, 3), keepdim=True) / valid.mean((2, 3), keepdim=True).clamp(min=1e-3)

    def around(cell: int) -> Tensor:
        total, count = (
            _resized(functional.avg_pool2d(values, cell), DEPTH_SIZE) for values in (log, valid)
        )
        return total / count.clamp(min=1e-3)

    contrasts = [2 * (log - frame), 4 * (log - around(28)), 12 * (log - around(4))]
    return torch.cat([valid, *(contrast.tanh() * valid for contrast in contrasts)], dim=1)


def _block(inputs: int, outputs: int, kernel: int = 3, **spacing: Any) -> nn.Module:
    return ConvNorm(conv(inputs, outputs, kernel, **spacing))


def _resized(maps: Tensor, size: tuple[int, int]) -> Tensor:
    return functional.interpolate(maps, size[::-1], mode="bilinear")


def _doubled(maps: Tensor) -> Tensor:
    return functional.interpolate(maps, scale_factor=2.0, mode="bilinear")
