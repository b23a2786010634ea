"""Muon (Jordan and others, 2024) for convolutions, beside AdamW for the other weights.

PyTorch's own Muon takes matrices alone, and computes in bf16, which most CPUs do slowly.
"""

from collections.abc import Mapping
from typing import Any

import torch
from torch import Tensor
from torch.optim import AdamW

_MOMENTUM = 0.95
_ITERATIONS = 5
_POLYNOMIAL = (3.4445, -4.775, 2.0315)
"""The published coefficients of x, x^3 and x^5, which drive each singular value toward 1."""
_ADAM_STEP = 0.2
"""The root mean square of a typical step of AdamW, so that one rate serves both."""
_FEWEST_FILTERS = 12
"""A layer with fewer gives logits, or reads the picture. Those learn better with AdamW."""
_MOST_INPUTS = 1000
"""A layer with more reads the backbone. Muon would let it learn the pictures by heart."""


def suits_muon(weight: Tensor) -> bool:
    return weight.ndim == 4 and len(weight) >= _FEWEST_FILTERS and weight.shape[1] <= _MOST_INPUTS


class MuonAndAdamW(AdamW):
    """The groups whose option `muon` is true take Muon's steps."""

    @torch.no_grad()
    def step(self, closure: None = None) -> None:  # type: ignore[override]
        for group in (group for group in self.param_groups if group["muon"]):
            for weight in (each for each in group["params"] if each.grad is not None):
                self._muon_step(weight, group)
                # AdamW passes over a weight that has no gradient.
                weight.grad = None
        super().step()

    def _muon_step(self, weight: Tensor, group: Mapping[str, Any]) -> None:
        assert weight.grad is not None
        state = self.state[weight]
        if not state:
            # AdamW loads no state that lacks a step.
            state.update(step=torch.zeros(()), momentum=torch.zeros_like(weight))
        state["momentum"].lerp_(weight.grad, 1 - _MOMENTUM)
        filters = weight.grad.lerp(state["momentum"], _MOMENTUM).flatten(1)
        update = orthogonalised(filters) * _ADAM_STEP * max(filters.shape) ** 0.5
        weight -= group["lr"] * (update.reshape_as(weight) + group["weight_decay"] * weight)


def orthogonalised(matrix: Tensor) -> Tensor:
    """With its singular vectors, and singular values near 1, by Newton-Schulz iterations."""
    if len(matrix) > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _POLYNOMIAL
    matrix = matrix / matrix.norm().clamp(min=1e-7)
    for _ in range(_ITERATIONS):
        gram = matrix @ matrix.T
        matrix = linear * matrix + (cubic * gram + quintic * gram @ gram) @ matrix
    return matrix
