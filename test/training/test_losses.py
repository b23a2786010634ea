import math

import pytest
import torch

from mirror_training.training.losses import pooled_dice, set_cross_entropy


def test_set_cross_entropy_adds_up_the_allowed_classes():
    logits, allowed = torch.tensor([[0.1, 0.2, 0.7]]).log(), torch.tensor([[True, True, False]])
    assert set_cross_entropy(logits, allowed).item() == pytest.approx(-math.log(0.3))


def test_dice_of_an_even_guess():
    # Overlap 1, prediction 2 and target 2, each side smoothed by 1.
    loss = pooled_dice(torch.zeros(4), torch.tensor([1.0, 1, 0, 0]))
    assert loss.item() == pytest.approx(1 - 3 / 5)
