"""`compact`: the heads on DINOv2-small, whose later blocks are tuned and given depth."""

from collections.abc import Iterable, Sequence
from typing import cast

import torch
from torch import Tensor, nn

from mirror_perception.inference.models.dinov2 import BLOCKS
from mirror_training.networks.base import Normalise
from mirror_training.networks.dinov2 import WIDTH, Block, Dinov2, RunBlock
from mirror_training.networks.heads import GRID, Heads
from mirror_training.networks.material_head import MaterialHead
from mirror_training.networks.mirror_head import DepthEmbedding, TunedMirrorHead, depth_cues

FROZEN_BLOCKS = 6
"""These stay as they were pretrained. Depth joins after them."""
_READ_AFTER = (FROZEN_BLOCKS, 9, 12)
_FEATURES = WIDTH * len(_READ_AFTER)


class Compact(Heads):
    name = "compact"
    # The first block's feed-forward layers lose most in 8 bits.
    int8_linears = (
        "backbone.blocks.0.project.",
        "backbone.blocks.0.mix.",
        *(f"backbone.blocks.{n}." for n in range(1, BLOCKS)),
        "material.token.",
    )

    def __init__(
        self,
        classes: Sequence[str] = (),
        judges: int = 2,
        glass: bool = False,
        glass_offset: float = 0.0,
    ) -> None:
        super().__init__(classes, glass)
        self.normalise = Normalise()
        self.backbone = Dinov2(GRID)
        self.depth = DepthEmbedding(WIDTH)
        self.mirror = TunedMirrorHead(_FEATURES, judges, len(self.surfaces), glass_offset)
        self.material = MaterialHead(_FEATURES, len(classes)) if classes else None

    def frozen_tokens(self, image: Tensor, run: RunBlock = Block.forward) -> Tensor:
        """(N, 1 + h * w, width) after the frozen blocks, from (N, 14 h, 14 w, 3) uint8 RGB."""
        tokens = self.backbone.embed(self.normalise(image))
        for block in self.backbone.blocks[:FROZEN_BLOCKS]:
            tokens = run(cast(Block, block), tokens)
        return tokens

    def features(
        self,
        tokens: Tensor,
        from_depth: Tensor,
        run: RunBlock = Block.forward,
        blocks: Iterable[nn.Module] | None = None,
    ) -> Tensor:
        """(N, h, w, features), from the frozen tokens and the (N, width, h, w) that depth adds.
        `blocks` stand in for the tuned ones."""
        read = [self.backbone.norm(tokens[:, 1:])]
        patches = tokens[:, 1:] + from_depth.flatten(2).transpose(1, 2)
        tokens = torch.cat([tokens[:, :1], patches], dim=1)
        blocks = self.backbone.blocks[FROZEN_BLOCKS:] if blocks is None else blocks
        for number, block in enumerate(blocks, start=FROZEN_BLOCKS + 1):
            tokens = run(cast(Block, block), tokens)
            if number in _READ_AFTER:
                read.append(self.backbone.norm(tokens[:, 1:]))
        return torch.cat(read, dim=2).unflatten(1, from_depth.shape[2:])

    def encode(self, image: Tensor, cues: Tensor, run: RunBlock = Block.forward) -> Tensor:
        return self.features(self.frozen_tokens(image, run), self.depth(cues)[0], run)

    def deploy(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        cues = depth_cues(inputs["depth"])
        features = self.encode(inputs["image"], cues)
        return self.answers(features, inputs["image"], inputs["depth"], cues)
