"""DINOv2-small (Oquab and others, 2023), a vision transformer."""

from collections.abc import Callable, Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.functional import gelu
from torch.nn.functional import scaled_dot_product_attention as attention

from mirror_perception.core.arrays import Array
from mirror_perception.inference.models.backbone import DINOV2_SMALL, load_weights
from mirror_perception.inference.models.dinov2 import BLOCKS, PATCH

WIDTH = 384
_HEADS = 6
_HUB_NAMES = {
    "attention_norm": "norm1",
    "mix": "attention.output.dense",
    "feed_norm": "norm2",
    "expand": "mlp.fc1",
    "reduce": "mlp.fc2",
}


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.feed_norm = nn.LayerNorm(WIDTH, 1e-6), nn.LayerNorm(WIDTH, 1e-6)
        self.project, self.mix = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.expand, self.reduce = nn.Linear(WIDTH, 4 * WIDTH), nn.Linear(4 * WIDTH, WIDTH)
        self.attention_gain = nn.Parameter(torch.ones(WIDTH))
        self.feed_gain = nn.Parameter(torch.ones(WIDTH))

    def forward(self, tokens: Tensor, linear: Callable[..., Tensor] = functional.linear) -> Tensor:
        """(N, tokens, width), in and out."""
        normalised = self.attention_norm(tokens)

        def heads(role: int, gain: float = 1.0) -> Tensor:
            rows = slice(role * WIDTH, (role + 1) * WIDTH)
            weight, bias = gain * self.project.weight[rows], gain * self.project.bias[rows]
            return linear(normalised, weight, bias).unflatten(2, (_HEADS, -1))

        def scaled(layer: nn.Linear, gain: Tensor, values: Tensor) -> Tensor:
            """The gain goes into the weights, where it costs an exported graph nothing."""
            return linear(values, gain[:, None] * layer.weight, gain * layer.bias)

        queries, keys, values = heads(0, (WIDTH // _HEADS) ** -0.5), heads(1), heads(2)
        queries, values = queries.transpose(1, 2), values.transpose(1, 2)
        if self.training:
            mixed = attention(queries, keys.transpose(1, 2), values, scale=1.0)
        else:
            # The exporter would spell the same out with four more passes over the tokens.
            mixed = (queries @ keys.permute(0, 2, 3, 1)).softmax(dim=-1) @ values
        tokens = tokens + scaled(self.mix, self.attention_gain, mixed.transpose(1, 2).flatten(2))
        hidden = linear(self.feed_norm(tokens), self.expand.weight, self.expand.bias)
        # GELU, in the spelling that runtimes recognise and fuse.
        hidden = gelu(hidden) if self.training else hidden * ((hidden / 2**0.5).erf() + 1) * 0.5
        return tokens + scaled(self.reduce, self.feed_gain, hidden)


RunBlock = Callable[[Block, Tensor], Tensor]


class Dinov2(nn.Module):
    def __init__(self, grid: tuple[int, int]) -> None:
        """Position codes are kept for `grid`, in columns and rows, and resampled for any other."""
        super().__init__()
        self.patches = nn.Conv2d(3, WIDTH, PATCH, PATCH)
        self.class_token = nn.Parameter(torch.zeros(1, 1, WIDTH))
        self.positions = nn.Parameter(torch.zeros(1, WIDTH, *grid[::-1]))
        self.blocks = nn.ModuleList(Block() for _ in range(BLOCKS))
        self.norm = nn.LayerNorm(WIDTH, 1e-6)

    def embed(self, pixels: Tensor) -> Tensor:
        """Normalised (N, 3, H, W) to the class token and then each patch's, (N, tokens, width)."""
        grid = self.patches(pixels)
        grid = grid + _resampled(self.positions, grid.shape[2:])
        first = self.class_token + torch.zeros_like(grid[:, None, :, 0, 0])
        return torch.cat([first, grid.flatten(2).transpose(1, 2)], dim=1)

    def load_pretrained(self, weights: Mapping[str, Array]) -> None:
        """From the tensors of the model hub's file."""
        hub = {name: torch.tensor(array) for name, array in weights.items()}
        codes = hub["embeddings.position_embeddings"]
        side = round((codes.shape[1] - 1) ** 0.5)
        square = codes[:, 1:].transpose(1, 2).unflatten(2, (side, side))
        state = {
            "class_token": hub["embeddings.cls_token"] + codes[:, :1],
            "positions": _resampled(square, self.positions.shape[2:]),
        }
        for kind in ("weight", "bias"):
            state[f"patches.{kind}"] = hub[f"embeddings.patch_embeddings.projection.{kind}"]
            state[f"norm.{kind}"] = hub[f"layernorm.{kind}"]
        for number in range(BLOCKS):
            ours, theirs = f"blocks.{number}", f"encoder.layer.{number}"
            state[f"{ours}.attention_gain"] = hub[f"{theirs}.layer_scale1.lambda1"]
            state[f"{ours}.feed_gain"] = hub[f"{theirs}.layer_scale2.lambda1"]
            for kind in ("weight", "bias"):
                roles = ("query", "key", "value")
                parts = [hub[f"{theirs}.attention.attention.{role}.{kind}"] for role in roles]
                state[f"{ours}.project.{kind}"] = torch.cat(parts)
                for name, source in _HUB_NAMES.items():
                    state[f"{ours}.{name}.{kind}"] = hub[f"{theirs}.{source}.{kind}"]
        self.load_state_dict(state)


def pretrained(grid: tuple[int, int], backbone_folder: Path | None) -> Dinov2:
    backbone = Dinov2(grid)
    backbone.load_pretrained(load_weights(DINOV2_SMALL, backbone_folder))
    return backbone


def _resampled(codes: Tensor, shape: torch.Size) -> Tensor:
    if codes.shape[2:] == shape:
        return codes
    return functional.interpolate(codes, shape, mode="bicubic")
