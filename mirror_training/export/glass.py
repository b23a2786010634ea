"""Moves the point at which a network says "glass", so that the runtime can always cut at 0.5."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.odds import logit
from mirror_perception.inference.models.inputs import network_inputs
from mirror_training.checkpoint import Checkpoint

_LAST_BIAS = "mirror.fine.1.bias"
_GLASS_ROW = 1
_LEAST_PROBABILITY = 1e-6
"""Below this, a probability in fp32 says little about its logit."""


def with_glass_threshold(checkpoint: Checkpoint, threshold: float) -> Checkpoint:
    """A copy that gives 0.5 for glass where `checkpoint` gives `threshold`."""
    _require_glass(checkpoint, "--glass-threshold")
    bias = checkpoint.weights[_LAST_BIAS].float().clone()
    bias[_GLASS_ROW] -= float(logit(threshold))
    return replace(checkpoint, weights=checkpoint.weights | {_LAST_BIAS: bias})


def with_levelled_glass(checkpoint: Checkpoint, frames: Sequence[Frame]) -> Checkpoint:
    """A copy that finds glass as readily with depth as in colour alone.

    Where glass is marked only in photos, a network learns that frames with depth show none. That
    lowers the logit by about the same amount everywhere, so any real frames can measure it.
    """
    _require_glass(checkpoint, "--level-glass")
    network = checkpoint.build()

    def logits(color: Array, metres: Array | None) -> Array:
        glass = network.predict(network_inputs(network.inputs, color, metres))["glass"]
        return torch.tensor(glass).logit(_LEAST_PROBABILITY).numpy()

    gaps = [logits(f.color, None) - logits(f.color, f.depth.metres) for f in frames if f.depth]
    if not gaps:
        raise InputError("--level-glass needs --frames with depth")
    offset = checkpoint.arguments.get("glass_offset", 0.0) + float(np.median(gaps))
    return replace(checkpoint, arguments=checkpoint.arguments | {"glass_offset": round(offset, 2)})


def _require_glass(checkpoint: Checkpoint, option: str) -> None:
    if not checkpoint.arguments.get("glass"):
        raise InputError(f"{option} needs a compact or large that has learnt glass")
