"""Labels each token's material, and draws the labels' outlines along colour and depth edges."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from mirror_perception.core.arrays import Array
from mirror_training.networks.mirror_head import resized

_HIDDEN = 256
_REACH = 2
"""Tokens to each side, from which a pixel may take its scores."""
_POSITION_SIGMA = 1.0
"""Tokens."""
_COLOR_SIGMA = 36.0
"""Grey levels."""
_DEPTH_SIGMA = 0.08
"""As a share of the depth."""
_SURFACE_SIGMA = 0.2
"""Of the probability of a mirror, or of glass."""


class MaterialHead(nn.Module):
    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.drop = nn.Dropout(0.2)
        self.token = nn.Linear(features, _HIDDEN)
        self.scene = nn.Linear(features, _HIDDEN, bias=False)
        self.out = nn.Linear(_HIDDEN, classes)

    def forward(self, tokens: Tensor, scene: Tensor) -> Tensor:
        """Logits from (..., features) tokens, and from the mean of their picture's tokens."""
        if self.training:
            # A picture's tokens all drop the same features, which takes far fewer random numbers.
            tokens = tokens * self.drop(torch.ones_like(scene))
        hidden = self.token(tokens) + self.scene(self.drop(scene))
        return self.out(self.drop(functional.gelu(hidden)))


def along_edges(scores: Tensor, image: Tensor, depth: Tensor, surfaces: Tensor) -> Tensor:
    """Joint bilateral upsampling (Kopf and others, 2007), written as attention so that it is fast.

    Each pixel averages the scores of the nearby tokens that are like it in colour and depth, and
    on its side of a mirror's outline. So a wall does not take the labels of the mirror on it.

    Takes (N, h, w, classes) scores, (N, any, any, 3) uint8 RGB, (N, H, W) metres with 0 for no
    reading, and (N, maps, any, any) probabilities. Gives (N, h * w, pixels of a token, classes).
    """
    grid = scores.shape[1:3]
    cell = depth.shape[1] // grid[0]
    color = resized(image.float().permute(0, 3, 1, 2), depth) / _COLOR_SIGMA
    looks = _by_token(torch.cat([color, resized(surfaces, depth) / _SURFACE_SIGMA], dim=1), grid)
    metres = _by_token(depth[:, None], grid)
    valid = (metres > 0).float()
    ranges = metres.clamp(0.1, 20.0).log() / _DEPTH_SIGMA * valid

    neighbours = torch.tensor(_neighbours(*grid), device=scores.device)

    def around(values: Tensor) -> Tensor:
        """(N, tokens, 1, channels) to (N, tokens, neighbours, channels)."""
        return values[:, :, 0].index_select(1, neighbours.flatten()).unflatten(1, neighbours.shape)

    # Everything is relative to the pixel's own token, which keeps it small enough for fp16.
    mean_look = looks.mean(dim=2, keepdim=True)
    look_steps = around(mean_look) - mean_look
    measured = valid.mean(dim=2, keepdim=True)
    mean_range = ranges.mean(dim=2, keepdim=True) / measured.clamp(min=1e-3)
    range_steps = (around(mean_range) - mean_range) * (around(measured) > 0).float()
    # A Gaussian's exponent is q k - k k / 2, plus a term of the pixel's that the softmax drops.
    queries = [looks - mean_look, (ranges - mean_range) * valid, valid, torch.ones_like(valid)]
    look_distances = (look_steps * look_steps).sum(dim=3, keepdim=True)
    keys = [look_steps, range_steps, -0.5 * range_steps * range_steps, -0.5 * look_distances]
    likeness = torch.cat(queries, dim=3) @ torch.cat(keys, dim=3).transpose(2, 3)
    nearness = torch.tensor(_nearness(cell), device=scores.device)
    return (likeness + nearness).softmax(dim=3) @ around(scores.flatten(1, 2)[:, :, None])


def as_image(pixels: Tensor, grid: Sequence[int]) -> Tensor:
    """(N, h * w, pixels of a token) to (N, H, W)."""
    rows, columns = grid
    cell = round(pixels.shape[2] ** 0.5)
    blocks = pixels.reshape(-1, rows, columns, cell, cell).transpose(2, 3)
    return blocks.reshape(-1, rows * cell, columns * cell)


def _by_token(maps: Tensor, grid: Sequence[int]) -> Tensor:
    """(N, channels, H, W) to (N, h * w, pixels of a token, channels)."""
    rows, columns = grid
    channels = maps.shape[1]
    cell = maps.shape[2] // rows
    blocks = maps.reshape(-1, channels, rows, cell, columns, cell).permute(0, 2, 4, 3, 5, 1)
    return blocks.reshape(-1, rows * columns, cell * cell, channels)


def _steps() -> Array:
    """(neighbours, 2) rows and columns from a token."""
    steps = np.argwhere(np.ones((2 * _REACH + 1,) * 2)) - _REACH
    return np.asarray(steps[np.hypot(*steps.T) <= _REACH])


def _neighbours(rows: int, columns: int) -> list[list[int]]:
    """Token numbers. Beyond the picture's edge, the outermost token repeats."""
    places = np.argwhere(np.ones((rows, columns)))[:, None] + _steps()
    return list((places.clip(0, (rows - 1, columns - 1)) @ (columns, 1)).tolist())


def _nearness(cell: int) -> list[list[float]]:
    """(pixels of a token, neighbours) logarithms of a Gaussian."""
    pixels = (np.argwhere(np.ones((cell, cell))) + 0.5) / cell - 0.5
    distances = np.square(pixels[:, None] - _steps()).sum(axis=2)
    return list((-0.5 * distances / _POSITION_SIGMA**2).tolist())
