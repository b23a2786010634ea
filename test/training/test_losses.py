import math
from itertools import pairwise

import numpy as np
import pytest
import torch

from mirror_training.training.dms46_recipe import class_weights
from mirror_training.training.losses import (
    led_in_hinge,
    lovasz_hinge,
    mask_errors,
    material_loss,
    pooled_dice,
    symmetric_cross_entropy,
)


def test_the_material_loss_adds_up_the_allowed_classes_and_skips_the_unlabelled():
    logits, allowed = torch.tensor([[0.1, 0.2, 0.7]]).log(), torch.tensor([[True, True, False]])
    assert material_loss(logits, allowed).item() == pytest.approx(-math.log(0.3))
    assert material_loss(logits, torch.zeros_like(allowed)).item() == 0


def test_a_missed_small_mirror_costs_nearly_as_much_dice_as_a_large_one():
    target = torch.zeros(3, 1, 10, 10)
    target[1, 0, 0, :2], target[2, 0, :5] = 1, 1
    entropy = 4 * 20 * target.mean((1, 2, 3))
    dice = mask_errors(torch.full_like(target, -20), target) - entropy
    assert dice.tolist() == pytest.approx([0, 0.952, 0.998], abs=1e-3)


def test_dice_of_an_even_guess():
    # Overlap 1, prediction 2 and target 2, each side smoothed by 1.
    loss = pooled_dice(torch.zeros(4), torch.tensor([1.0, 1, 0, 0]))
    assert loss.item() == pytest.approx(1 - 3 / 5)


def lovasz_by_definition(logits, target):
    """The integral, over thresholds, of 1 - IoU when the pixels with a larger error are wrong."""
    errors = np.maximum(1 - logits * (2 * target - 1), 0)
    levels, total = np.unique([0, *errors]), 0
    for low, high in pairwise(levels):
        found = np.where(errors > low, 1 - target, target)
        total += (high - low) * (1 - (found & target).sum() / (found | target).sum())
    return total


def test_the_lovasz_hinge_is_the_extension_of_iou():
    rng = np.random.default_rng(0)
    logits, target = rng.normal(0, 2, (3, 4, 5)), rng.integers(0, 2, (3, 4, 5))
    target[2] = 0
    expected = np.mean(
        [lovasz_by_definition(*map(np.ravel, pair)) for pair in zip(logits, target, strict=True)]
    )
    assert lovasz_hinge(torch.tensor(logits), torch.tensor(target)).item() == pytest.approx(
        expected
    )


def test_symmetric_cross_entropy_weights_classes_and_ignores_the_unlabelled():
    logits = torch.tensor([[0.8, 0.4, 0.5], [0.2, 0.6, 0.5]]).log()[None, :, None]
    loss = symmetric_cross_entropy(logits, torch.tensor([[[0, 1, -1]]]), torch.tensor([1.0, 3.0]))
    # Reverse cross entropy is -sum p log q, with log 0 = -4.
    first, second = -math.log(0.8) + 0.25 * 4 * 0.2, -math.log(0.6) + 0.25 * 4 * 0.4
    assert loss.item() == pytest.approx((first + 3 * second) / 4)


def test_rare_classes_weigh_more_up_to_a_limit():
    assert class_weights(np.array([1, 100, 400, 1600, 6400])).tolist() == [10, 2, 1, 0.5, 0.25]


def test_the_hinge_takes_over_once_it_no_longer_prefers_a_blank_map():
    target = torch.tensor([[[1, 1, 0, 0]]])
    good, poor = torch.tensor([[[2.0, 1, 1, -1]]]) / 4, torch.tensor([[[1.0, -1, 1, -1]]]) / 4
    assert lovasz_hinge(poor, target) > lovasz_hinge(0 * poor, target) > lovasz_hinge(good, target)
    assert led_in_hinge(good, target) == lovasz_hinge(good, target)
    entropy = (math.log(1 + math.exp(-0.25)) + math.log(1 + math.exp(0.25))) / 2
    assert led_in_hinge(poor, target).item() == pytest.approx(entropy + 1 - 3 / 5)
