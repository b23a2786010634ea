"""Averages the weights of models that descend from one another (Wortsman and others, 2022)."""

from dataclasses import replace

from mirror_perception.core.errors import InputError
from mirror_training.checkpoint import Checkpoint


def blended(checkpoint: Checkpoint, earlier: Checkpoint, share: float) -> Checkpoint:
    """A copy whose weights are moved `share` of the way to `earlier`'s. A layer that has gained
    outputs since then stays as it is."""
    if earlier.origin not in checkpoint.origin:
        raise InputError("--blend takes only a model that this one was trained from")
    weights = dict(checkpoint.weights)
    for name, theirs in earlier.weights.items():
        if theirs.is_floating_point() and theirs.shape == weights[name].shape:
            weights[name] = weights[name].float().lerp(theirs.float(), share)
    origin = f"Blended with {share:.0%} of earlier weights. {checkpoint.origin}"
    return replace(checkpoint, weights=weights, origin=origin)
