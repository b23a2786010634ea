"""`compact`: DINOv2-small, tuned and given depth, with a mirror head and a material head."""

from collections.abc import Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from mirror_perception.core.materials import UNKNOWN
from mirror_perception.inference.models.manifest import Input
from mirror_training.networks.base import MaterialIndex, Network, Normalise
from mirror_training.networks.dinov2 import BLOCKS, PATCH, WIDTH, Block, Dinov2, RunBlock
from mirror_training.networks.mirror_head import DepthEmbedding, MirrorHead, depth_cues, resized

GRID = (28, 21)
"""The columns and rows of tokens that an exported model takes. Training uses smaller grids too."""
DEPTH_CELL, MASK_CELL = 8, 4
"""A token's side in pixels of the depth input, and of the mirror output."""
FROZEN_BLOCKS = 6
"""These stay as they were pretrained. Depth joins after them."""
_READ_AFTER = (FROZEN_BLOCKS, 9, 12)
FEATURES = WIDTH * len(_READ_AFTER)
_SURE_ENOUGH = 0.25
"""A pixel whose best material is less likely than this is labelled unknown."""


def size_at(grid: tuple[int, int], cell: int) -> tuple[int, int]:
    return grid[0] * cell, grid[1] * cell


class MaterialHead(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        self.drop = nn.Dropout(0.2)
        self.token, self.scene = nn.Linear(FEATURES, 256), nn.Linear(FEATURES, 256, bias=False)
        self.out = nn.Linear(256, classes)

    def forward(self, tokens: Tensor, scene: Tensor) -> Tensor:
        """Logits from (..., features) tokens, and from the mean of their picture's tokens."""
        # A picture's tokens all drop the same features, which takes far fewer random numbers.
        kept = self.drop(torch.ones_like(scene))
        hidden = self.token(tokens * kept if self.training else tokens) + self.scene(
            self.drop(scene)
        )
        return self.out(self.drop(functional.gelu(hidden)))


class Compact(Network):
    name = "compact"
    shares_weights = True
    # The first block loses most in 8 bits.
    int8_linears = (*(f"backbone.blocks.{n}." for n in range(1, BLOCKS)), "material.token.")

    def __init__(self, classes: Sequence[str] = (), judges: int = 2) -> None:
        super().__init__()
        image, depth = size_at(GRID, PATCH), size_at(GRID, DEPTH_CELL)
        self.inputs = {"image": Input(*image), "depth": Input(*depth)}
        self.outputs = ("mirror", "materials") if classes else ("mirror",)
        self.classes = tuple(classes)
        self.normalise, self.index = Normalise(), MaterialIndex(classes)
        self.backbone, self.depth = Dinov2(GRID), DepthEmbedding(WIDTH)
        self.mirror = MirrorHead(FEATURES, judges)
        self.material = MaterialHead(len(classes)) if classes else None

    def encode(
        self, image: Tensor, cues: Tensor, run: RunBlock = Block.forward
    ) -> tuple[Tensor, Tensor]:
        """(N, h, w, features), and mirror logits from depth alone."""
        from_depth, guess = self.depth(cues)
        tokens, read = self.backbone.embed(self.normalise(image)), []
        for number, block in enumerate(self.backbone.blocks, start=1):
            tokens = run(cast(Block, block), tokens)
            if number in _READ_AFTER:
                read.append(self.backbone.norm(tokens[:, 1:]))
            if number == FROZEN_BLOCKS:
                patches = tokens[:, 1:] + from_depth.flatten(2).transpose(1, 2)
                tokens = torch.cat([tokens[:, :1], patches], dim=1)
        return torch.cat(read, dim=2).unflatten(1, from_depth.shape[2:]), guess

    def forward(
        self, image: Tensor, depth: Tensor, run: RunBlock = Block.forward
    ) -> dict[str, Tensor]:
        """Logits, from (N, 14 h, 14 w, 3) uint8 RGB and (N, 8 h, 8 w) metres."""
        cues = depth_cues(depth)
        features, guess = self.encode(image, cues, run)
        mirror, verdicts, objects = self.mirror(features.permute(0, 3, 1, 2), image, cues)
        logits = {"mirror": mirror, "verdicts": verdicts, "objects": objects, "guess": guess}
        if self.material is not None:
            logits["materials"] = self.material(features, features.mean((1, 2), keepdim=True))
        return logits

    def deploy(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        logits = self(inputs["image"], inputs["depth"])
        mirror = logits["mirror"].sigmoid()
        if not self.classes:
            return {"mirror": mirror}
        scores = logits["materials"].permute(0, 3, 1, 2).softmax(dim=1)
        # Each token decides alone; its neighbours' votes remove speckle.
        scores = (scores + functional.avg_pool2d(scores, 3, 1, 1, count_include_pad=False)) / 2
        best, choice = resized(scores, inputs["depth"]).max(dim=1)
        labels = torch.where(best < _SURE_ENOUGH, float(UNKNOWN), self.index(choice))
        return {"mirror": mirror, "materials": labels.to(torch.uint8), "scores": scores}
