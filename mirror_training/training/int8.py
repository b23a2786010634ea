"""Trains a transformer block with its products in 8 bits, which a CPU with AVX-512 VNNI does about
three times as fast. Weights, sums and everything else stay in fp32."""

from typing import Any

import torch
from torch import Tensor

from mirror_training.networks.dinov2 import Block, RunBlock


def block_runner(precision: str) -> RunBlock:
    # Unless they are fused, the passes that round and scale cost as much as 8 bits save.
    return torch.compile(_run, dynamic=True) if precision == "int8" else Block.forward


def linear(inputs: Tensor, weight: Tensor, bias: Tensor) -> Tensor:
    products: Tensor = _Linear.apply(inputs.flatten(0, -2), weight)
    return products.unflatten(0, inputs.shape[:-1]) + bias


def _run(block: Block, tokens: Tensor) -> Tensor:
    return block.forward(tokens, linear)


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, weight: Tensor) -> Tensor:
        context.save_for_backward(inputs, weight)
        return _product(inputs, weight.T)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, Tensor]:
        (gradient,), (inputs, weight) = gradients, context.saved_tensors
        return _product(gradient, weight), _product(gradient.T, inputs)


def _product(left: Tensor, right: Tensor) -> Tensor:
    """Each row of `left` and each column of `right` is rounded to a scale of its own."""
    (left, rows), (right, columns) = _rounded(left, dim=1), _rounded(right, dim=0)
    return torch._int_mm(left, right) * rows * columns


def _rounded(values: Tensor, dim: int) -> tuple[Tensor, Tensor]:
    step = values.abs().amax(dim, keepdim=True).clamp(min=1e-15) / 127
    return (values * step.reciprocal()).round().to(torch.int8), step
