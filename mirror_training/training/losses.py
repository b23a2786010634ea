"""Losses for segmentation."""

import torch
from torch import Tensor
from torch.nn import functional

_ENTROPY_WEIGHT = 4.0
_SPECK = 1e-3
"""Of a picture. It keeps a ratio of areas finite where both are empty."""
_OUTLINE_REACH = 4
"""Pixels of the target."""
_OUTLINE_WEIGHT = 10.0


def pooled_dice(logits: Tensor, target: Tensor) -> Tensor:
    """One minus the soft Dice score of the whole batch, which mirror-free frames count toward."""
    probability = logits.sigmoid()
    return 1 - (2 * (probability * target).sum() + 1) / (probability.sum() + target.sum() + 1)


def pooled_like(target: Tensor, logits: Tensor) -> Tensor:
    """An (N, 1, H, W) target, averaged down to the size of the logits' last two axes."""
    return functional.adaptive_avg_pool2d(target, (logits.shape[-2], logits.shape[-1]))


def mask_errors(logits: Tensor, target: Tensor) -> Tensor:
    """Cross entropy and Dice for each picture, (N,), so that small mirrors count.

    (N, maps, H, W) logits, and an (N, 1, H, W) target for all the maps.
    """
    found, target = logits.sigmoid(), target.expand_as(logits)
    entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    both, each = (2 * found * target).mean((2, 3)), (found**2 + target**2).mean((2, 3))
    return (_ENTROPY_WEIGHT * entropy.mean((2, 3)) + 1 - (both + _SPECK) / (each + _SPECK)).mean(1)


def outline_errors(logits: Tensor, target: Tensor) -> Tensor:
    """As `mask_errors`, but with IoU for Dice, and with more weight near the target's outline
    (Wei, Wang and Huang, 2020). That sharpens outlines. An empty target has none."""
    window = 2 * _OUTLINE_REACH + 1
    around = functional.avg_pool2d(target, window, 1, _OUTLINE_REACH, count_include_pad=False)
    weights = 1 + _OUTLINE_WEIGHT * (around - target).abs()
    found = logits.sigmoid()
    entropy = functional.binary_cross_entropy_with_logits(logits, target, reduction="none")
    entropy = (weights * entropy).mean((1, 2, 3)) / weights.mean((1, 2, 3))
    both = (weights * found * target).mean((1, 2, 3))
    either = (weights * (found + target)).mean((1, 2, 3)) - both
    errors = _ENTROPY_WEIGHT * entropy + 1 - (both + _SPECK) / (either + _SPECK)
    return torch.where(target.amax((1, 2, 3)) > 0.5, errors, mask_errors(logits, target))


def unmarked_errors(logits: Tensor) -> Tensor:
    """For each picture without labels, (N,), from (N, maps, H, W) logits.

    Such a picture mostly shows none of the thing, but may. So it counts as empty, except where
    the network is sure that it is not.
    """
    doubt = 1 - logits.detach().sigmoid()
    return _ENTROPY_WEIGHT / 2 * (doubt * functional.softplus(logits)).mean((1, 2, 3))


def material_loss(logits: Tensor, allowed: Tensor) -> Tensor:
    """Cross entropy where a label is a set of classes: (..., classes) logits and bool.

    An empty set is no label, and costs nothing.
    """
    allowed = allowed | ~allowed.any(dim=-1, keepdim=True)
    inside = logits.masked_fill(~allowed, -torch.inf).logsumexp(dim=-1)
    return (logits.logsumexp(dim=-1) - inside).mean()


def lovasz_hinge(logits: Tensor, target: Tensor) -> Tensor:
    """A convex stand-in for 1 - IoU (Berman and others, 2018), averaged over (N, H, W) images."""
    target = target.flatten(1).float()
    errors, order = (1 - logits.flatten(1) * (2 * target - 1)).sort(dim=1, descending=True)
    positive = target.gather(1, order)
    total = positive.sum(dim=1, keepdim=True)
    # What 1 - IoU would be if the k worst pixels were wrong, for each k.
    cost = 1 - (total - positive.cumsum(1)) / (total + (1 - positive).cumsum(1))
    return (errors.relu() * cost.diff(dim=1, prepend=torch.zeros_like(total))).sum(dim=1).mean()


def symmetric_cross_entropy(logits: Tensor, target: Tensor, weights: Tensor) -> Tensor:
    """Cross entropy plus its reverse (Wang and others, 2019), which tolerates wrong labels.

    (N, C, H, W) logits, (N, H, W) classes with -1 to ignore, and (C,) weights. With log 0 taken
    as -4 and a coefficient of 1/4, the reverse term is 1 - p.
    """
    known = target.clamp(min=0)
    log_p = logits.log_softmax(dim=1).gather(1, known[:, None])[:, 0]
    weight = weights[known] * (target >= 0)
    return (weight * (1 - log_p.exp() - log_p)).sum() / weight.sum().clamp(min=1e-6)


def led_in_hinge(logits: Tensor, target: Tensor) -> Tensor:
    """The Lovász hinge, but cross entropy and Dice for a batch whose mean IoU is under a half.

    Scaling a map by s changes its hinge by s * (1 - 2 IoU). Below a half the hinge is therefore
    least for a map of zeros, and a new network falls into that and stops learning.
    """
    found, label = (logits > 0).flatten(1), target.bool().flatten(1)
    overlaps = ((found & label).sum(dim=1) / (found | label).sum(dim=1))[label.any(dim=1)]
    if overlaps.mean() >= 0.5:
        return lovasz_hinge(logits, target)
    target = target.float()
    return functional.binary_cross_entropy_with_logits(logits, target) + pooled_dice(logits, target)
