"""Moves the point at which a network says "glass", so that the runtime can always cut at 0.5."""

from dataclasses import replace

from mirror_perception.core.errors import InputError
from mirror_perception.core.odds import logit
from mirror_training.checkpoint import Checkpoint

_LAST_BIAS = "mirror.fine.1.bias"
_GLASS_ROW = 1


def with_glass_threshold(checkpoint: Checkpoint, threshold: float) -> Checkpoint:
    """A copy that gives 0.5 for glass where `checkpoint` gives `threshold`."""
    if not checkpoint.arguments.get("glass"):
        raise InputError("--glass-threshold needs a compact or large that has learnt glass")
    bias = checkpoint.weights[_LAST_BIAS].float().clone()
    bias[_GLASS_ROW] -= float(logit(threshold))
    return replace(checkpoint, weights=checkpoint.weights | {_LAST_BIAS: bias})
