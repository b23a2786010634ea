"""What `compact` and `large` share: heads for mirrors, glass and materials on DINOv2's tokens."""

from collections.abc import Sequence

import torch
from torch import Tensor

from mirror_perception.core.materials import GLASS, UNKNOWN
from mirror_perception.inference.models.dinov2 import PATCH
from mirror_perception.inference.models.manifest import Input, Output
from mirror_training.networks.base import MaterialIndex, Network
from mirror_training.networks.material_head import MaterialHead, along_edges, as_image
from mirror_training.networks.mirror_head import MirrorHead, resized

GRID = (28, 21)
"""The columns and rows of tokens that an exported model takes. Training uses smaller grids too."""
DEPTH_CELL = 8
"""A token's side in pixels of the depth input, and of the material labels."""
MASK_CELL = 4
"""A token's side in pixels of the mirror and glass outputs."""
_SURE_ENOUGH = 0.25
"""A pixel whose best material is less likely than this is labelled unknown."""


def size_at(grid: tuple[int, int], cell: int) -> tuple[int, int]:
    return grid[0] * cell, grid[1] * cell


class Heads(Network):
    shares_weights = True

    mirror: MirrorHead
    material: MaterialHead | None

    def __init__(self, classes: Sequence[str], glass: bool) -> None:
        super().__init__()
        self.inputs = {
            "image": Input(*size_at(GRID, PATCH)),
            "depth": Input(*size_at(GRID, DEPTH_CELL)),
        }
        self.surfaces: tuple[Output, ...] = ("mirror", "glass") if glass else ("mirror",)
        self.outputs = (*self.surfaces, "materials") if classes else self.surfaces
        self.classes = tuple(classes)
        self.index = MaterialIndex(classes)

    def material_logits(self, features: Tensor) -> Tensor:
        """(N, h, w, classes), from (N, h, w, features)."""
        assert self.material is not None
        logits: Tensor = self.material(features, features.mean((1, 2), keepdim=True))
        return logits

    def answers(
        self, features: Tensor, image: Tensor, depth: Tensor, cues: Tensor
    ) -> dict[str, Tensor]:
        """What `deploy` returns, from (N, h, w, features)."""
        surfaces = self.mirror(features.permute(0, 3, 1, 2), image, cues)["surfaces"].sigmoid()
        outputs = {str(name): surfaces[:, n] for n, name in enumerate(self.surfaces)}
        if not self.classes:
            return outputs
        scores = self.material_logits(features).softmax(dim=3)
        best, choice = along_edges(scores, image, depth, surfaces).max(dim=3)
        labels = torch.where(best < _SURE_ENOUGH, float(UNKNOWN), self.index(choice))
        labels = as_image(labels, scores.shape[1:3])
        if "glass" in outputs and "glass" in self.classes:
            # The material head names what is seen through a pane.
            is_pane = resized(outputs["glass"][:, None], depth)[:, 0] > 0.5
            labels = torch.where(is_pane, float(GLASS), labels)
        return outputs | {"materials": labels.to(torch.uint8), "scores": scores.permute(0, 3, 1, 2)}
