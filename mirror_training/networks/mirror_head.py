"""The parts of `compact` and `large` that read depth, and find mirrors and glass."""

from abc import ABC, abstractmethod
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from mirror_training.networks.base import ConvNorm, conv

OBJECT_CLASSES = 40
_CUES = 4
_TOKEN_SCALE = 0.01
"""DINOv2's tokens deviate by only 0.05 halfway up. Unscaled, depth would soon drown the picture."""
_PRIOR = -3.0
"""The logit of a mirror or of glass before any training."""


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


def _has_depth(cues: Tensor) -> Tensor:
    """(N, 1, 1, 1): 1 or 0."""
    return cues[:, :1].amax((2, 3), keepdim=True)


class DepthEmbedding(nn.Module):
    """What depth adds to each of the backbone's tokens. It starts as nothing."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.stem = nn.Sequential(*_depth_stem())
        self.context = nn.ModuleList(_block(48, 48, dilation=reach) for reach in (2, 4))
        self.guess = _verdict(48, 1)
        self.out = nn.Conv2d(48, width, 1, bias=False)
        nn.init.zeros_(self.out.weight)

    def forward(self, cues: Tensor) -> tuple[Tensor, Tensor]:
        """(N, width, h, w), and mirror logits from depth alone, (N, 1, h, w), for training."""
        grid = self.stem(cues)
        for block in self.context:
            grid = grid + block(grid)
        return self.out(grid * _has_depth(cues) * _TOKEN_SCALE), self.guess(grid)


class Opinion(NamedTuple):
    """One judge's logits, and the maps behind them."""

    verdict: Tensor
    objects: Tensor
    grid: Tensor
    middle_depth: Tensor
    """At twice the token grid's size."""
    fine_depth: Tensor
    """At four times."""


class _Judge(nn.Module):
    """Decides on the token grid, from the backbone's features and depth."""

    def __init__(self, features: int, surfaces: int) -> None:
        super().__init__()
        self.tokens = nn.Sequential(nn.Dropout2d(0.1), _block(features, 96, kernel=1))
        self.depth = nn.ModuleList(_depth_stem())
        self.merge = _block(96 + 48, 96)
        self.context = nn.ModuleList(_block(96, 96, dilation=reach) for reach in (2, 4, 1))
        self.objects = nn.Conv2d(96, OBJECT_CLASSES, 1)
        self.coarse = _verdict(96, surfaces)

    def forward(self, features: Tensor, cues: Tensor) -> Opinion:
        fine_depth = self.depth[0](cues)
        middle_depth = self.depth[1](fine_depth)
        grid = self.merge(torch.cat([self.tokens(features), self.depth[2](middle_depth)], dim=1))
        for block in self.context:
            grid = grid + block(grid)
        return Opinion(self.coarse(grid), self.objects(grid), grid, middle_depth, fine_depth)


class MirrorHead(nn.Module, ABC):
    """Takes the mean of its judges, and then draws the outline in detail.

    With so few real mirrors to learn from, each judge has faults of its own, which the mean lacks.
    """

    def __init__(self, features: int, judges: int, surfaces: int, glass_offset: float) -> None:
        """`surfaces` is 1 for mirrors alone, and 2 with glass. `glass_offset` is added to the logit
        of glass in a frame that has depth."""
        super().__init__()
        offsets = torch.tensor([0.0, glass_offset])[:surfaces, None, None]
        self.offsets = nn.Buffer(offsets, persistent=False)
        self.judges = nn.ModuleList(_Judge(features, surfaces) for _ in range(judges))

    def forward(self, features: Tensor, image: Tensor, cues: Tensor) -> dict[str, Tensor]:
        """Logits: of the `surfaces`, (N, surfaces, 4 h, 4 w); each judge's `verdicts`,
        (N, judges, surfaces, h, w); and their `objects`, (N, 40, h, w, judges).

        Takes (N, features, h, w), (N, H, W, 3) uint8 RGB, and depth cues at (8 h, 8 w).
        """
        opinions = [judge(features, cues) for judge in self.judges]
        verdicts = torch.stack([each.verdict for each in opinions], dim=1)
        objects = torch.stack([each.objects for each in opinions], dim=-1)
        # Judges that learnt through their mean would lean on each other.
        coarse = verdicts.detach().mean(dim=1)
        color = resized(image.float().permute(0, 3, 1, 2), cues) / 64 - 2
        detail = self.detail(features, opinions[0], coarse, color)
        surfaces = resized(coarse + _has_depth(cues) * self.offsets, detail) + detail
        return {"surfaces": surfaces, "verdicts": verdicts, "objects": objects}

    @abstractmethod
    def detail(self, features: Tensor, first: Opinion, coarse: Tensor, color: Tensor) -> Tensor:
        """What to add to the enlarged `coarse` logits. `color` is (N, 3, 8 h, 8 w)."""


class TunedMirrorHead(MirrorHead):
    """For tuned tokens, which already know where in them an outline runs."""

    def __init__(self, features: int, judges: int, surfaces: int, glass_offset: float) -> None:
        super().__init__(features, judges, surfaces, glass_offset)
        self.color = _block(3, 8, stride=2)
        self.narrow = _block(96, 32, kernel=1)
        self.middle = nn.Sequential(_block(32 + 32, 32), _block(32, 16, kernel=1))
        self.fine = nn.Sequential(_block(16 + 16 + 8, 16), nn.Conv2d(16, surfaces, 3, padding=1))

    def detail(self, features: Tensor, first: Opinion, coarse: Tensor, color: Tensor) -> Tensor:
        grid = resized(self.narrow(first.grid), first.middle_depth)
        middle = self.middle(torch.cat([grid, first.middle_depth], dim=1))
        parts = [resized(middle, first.fine_depth), first.fine_depth, self.color(color)]
        detail: Tensor = self.fine(torch.cat(parts, dim=1))
        return detail


class FrozenMirrorHead(MirrorHead):
    """For frozen tokens. It unfolds each into its quarters, and looks longer at the colours."""

    def __init__(self, features: int, judges: int, surfaces: int, glass_offset: float) -> None:
        super().__init__(features, judges, surfaces, glass_offset)
        self.fine_color = nn.Sequential(_block(3, 12, stride=2), _block(12, 12))
        self.middle_color = _block(12, 24, stride=2)
        self.from_judge = _block(96, 4 * 32, kernel=1)
        self.from_tokens = nn.Sequential(_block(features, 32, kernel=1), nn.Conv2d(32, 4 * 32, 1))
        self.middle = nn.Sequential(_block(32 + 24 + surfaces, 32), _block(32, 4 * 16, kernel=1))
        self.fine = nn.Sequential(
            _block(16 + 12 + surfaces, 16), nn.Conv2d(16, surfaces, 3, padding=1)
        )

    def detail(self, features: Tensor, first: Opinion, coarse: Tensor, color: Tensor) -> Tensor:
        fine_color = self.fine_color(color)
        middle_color = self.middle_color(fine_color)
        maps = self.from_judge(first.grid) + self.from_tokens(features)
        for stage, looks in ((self.middle, middle_color), (self.fine, fine_color)):
            parts = [functional.pixel_shuffle(maps, 2), looks, resized(coarse, looks).sigmoid()]
            maps = stage(torch.cat(parts, dim=1))
        detail: Tensor = maps
        return detail


def resized(maps: Tensor, like: Tensor) -> Tensor:
    return functional.interpolate(maps, like.shape[-2:], mode="bilinear")


def _verdict(inputs: int, outputs: int) -> nn.Module:
    layer = nn.Conv2d(inputs, outputs, 1)
    layer.bias = nn.Parameter(torch.full((outputs,), _PRIOR))
    return layer


def _depth_stem() -> list[nn.Module]:
    return [_block(_CUES, 16, stride=2), _block(16, 32, stride=2), _block(32, 48, stride=2)]


def _block(inputs: int, outputs: int, kernel: int = 3, **spacing: Any) -> nn.Module:
    return ConvNorm(conv(inputs, outputs, kernel, **spacing))
