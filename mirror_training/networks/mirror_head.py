"""The parts of `compact` that read depth and find mirrors."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from mirror_training.networks.base import ConvNorm, conv

OBJECT_CLASSES = 40
_CUES = 4
_TOKEN_SCALE = 0.01
"""DINOv2's tokens deviate by only 0.05 halfway up. Unscaled, depth would soon drown the picture."""
_PRIOR = -3.0
"""The logit of a mirror before any training."""


def depth_cues(depth: Tensor) -> Tensor:
    """Where there are readings, and their logarithm against the frame's mean and the neighbours'.

    (N, H, W) metres to (N, 4, H, W). Ratios make the cues the same in a small room and a large one.
    No depth gives all zeros.
    """
    valid = (depth[:, None] > 0).float()
    log = depth[:, None].clamp(0.1, 20.0).log() * valid
    frame = log.mean((2, 3), keepdim=True) / valid.mean((2, 3), keepdim=True).clamp(min=1e-3)

    def around(cell: int) -> Tensor:
        total, count = (resized(functional.avg_pool2d(v, cell), log) for v in (log, valid))
        return total / count.clamp(min=1e-3)

    wide, near = around(depth.shape[2] // 8), around(4)
    contrasts = [2 * (log - frame), 4 * (log - wide), 12 * (log - near)]
    return torch.cat([valid, *(contrast.tanh() * valid for contrast in contrasts)], dim=1)


class DepthEmbedding(nn.Module):
    """What depth adds to each of the backbone's tokens. It starts as nothing."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(*_depth_stem())
        self.context = nn.ModuleList(_block(48, 48, dilation=reach) for reach in (2, 4))
        self.guess = _verdict(48)
        self.out = nn.Conv2d(48, width, 1, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, cues: Tensor) -> tuple[Tensor, Tensor]:
        """(N, width, h, w), and mirror logits from depth alone, (N, 1, h, w), for training."""
        grid = self.stem(cues)
        for block in self.context:
            grid = grid + block(grid)
        has_depth = cues[:, :1].amax((2, 3), keepdim=True)
        return self.out(grid * has_depth * _TOKEN_SCALE), self.guess(grid)


class _Judge(nn.Module):
    """Decides on the token grid, from the backbone's features and depth."""

    def __init__(self, features: int) -> None:
        super().__init__()
        self.tokens = nn.Sequential(nn.Dropout2d(0.1), _block(features, 96, kernel=1))
        self.depth = nn.ModuleList(_depth_stem())
        self.merge = _block(96 + 48, 96)
        self.context = nn.ModuleList(_block(96, 96, dilation=reach) for reach in (2, 4, 1))
        self.objects = nn.Conv2d(96, OBJECT_CLASSES, 1)
        self.coarse = _verdict(96)

    def forward(self, features: Tensor, cues: Tensor) -> tuple[Tensor, ...]:
        """Mirror and object logits; then maps on the token grid, and at twice and four times it."""
        fine_depth = self.depth[0](cues)
        middle_depth = self.depth[1](fine_depth)
        grid = self.merge(torch.cat([self.tokens(features), self.depth[2](middle_depth)], dim=1))
        for block in self.context:
            grid = grid + block(grid)
        return self.coarse(grid), self.objects(grid), grid, middle_depth, fine_depth


class MirrorHead(nn.Module):
    """Takes the mean of its judges, then draws the outline from colour and depth edges.

    With so few real mirrors to learn from, each judge has faults of its own, which the mean lacks.
    """

    def __init__(self, features: int, judges: int) -> None:
        super().__init__()
        self.judges = nn.ModuleList(_Judge(features) for _ in range(judges))
        self.color = _block(3, 8, stride=2)
        self.narrow = _block(96, 32, kernel=1)
        self.middle = nn.Sequential(_block(32 + 32, 32), _block(32, 16, kernel=1))
        self.fine = nn.Sequential(_block(16 + 16 + 8, 16), nn.Conv2d(16, 1, 3, padding=1))

    def forward(self, features: Tensor, image: Tensor, cues: Tensor) -> tuple[Tensor, ...]:
        """Mirror logits, (N, 4 h, 4 w); each judge's, (N, judges, h, w); and their object logits,
        (N, 40, h, w, judges).

        Takes (N, features, h, w), (N, H, W, 3) uint8 RGB, and depth cues at (8 h, 8 w).
        """
        answers = [judge(features, cues) for judge in self.judges]
        verdicts = torch.cat([answer[0] for answer in answers], dim=1)
        objects = torch.stack([answer[1] for answer in answers], dim=-1)

        grid, middle_depth, fine_depth = answers[0][2:]
        color = self.color(resized(image.float().permute(0, 3, 1, 2), cues) / 64 - 2)
        middle = torch.cat([resized(self.narrow(grid), middle_depth), middle_depth], dim=1)
        middle = resized(self.middle(middle), fine_depth)
        detail = self.fine(torch.cat([middle, fine_depth, color], dim=1))
        # Judges that learnt through their mean would lean on each other.
        coarse = verdicts.detach().mean(dim=1, keepdim=True)
        return (resized(coarse, detail) + detail)[:, 0], verdicts, objects


def resized(maps: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(maps, like.shape[-2:], mode="bilinear")


def _verdict(inputs: int) -> nn.Module:
    layer = nn.Conv2d(inputs, 1, 1)
    layer.bias = nn.Parameter(torch.tensor([_PRIOR]))
    return layer


def _depth_stem() -> list[nn.Module]:
    return [_block(_CUES, 16, stride=2), _block(16, 32, stride=2), _block(32, 48, stride=2)]


def _block(inputs: int, outputs: int, kernel: int = 3, **spacing: Any) -> nn.Module:
    return ConvNorm(conv(inputs, outputs, kernel, **spacing))
