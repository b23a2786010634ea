"""Losses for segmentation."""

import torch
from torch import Tensor


def pooled_dice(logits: Tensor, target: Tensor) -> Tensor:
    """One minus the soft Dice score of the whole batch, which mirror-free frames count toward."""
    probability = logits.sigmoid()
    return 1 - (2 * (probability * target).sum() + 1) / (probability.sum() + target.sum() + 1)


def set_cross_entropy(logits: Tensor, allowed: Tensor) -> Tensor:
    """Cross entropy where a label is a set of classes: (..., classes) logits and bool."""
    inside = logits.masked_fill(~allowed, -torch.inf).logsumexp(dim=-1)
    return (logits.logsumexp(dim=-1) - inside).mean()
