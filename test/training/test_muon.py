from copy import deepcopy

import pytest
import torch

from mirror_training.training.muon import MuonAndAdamW, orthogonalised


@pytest.mark.parametrize("shape", [(12, 40), (40, 12)])
def test_weak_directions_are_made_as_strong_as_the_others(shape):
    torch.manual_seed(0)
    left, _, right = torch.linalg.svd(torch.randn(shape), full_matrices=False)
    matrix = left * torch.logspace(0, -2, 12) @ right
    values = left.T @ orthogonalised(matrix) @ right.T
    assert values.numpy() == pytest.approx(torch.eye(12).numpy(), abs=0.35)


def optimiser(layer):
    groups = [{"params": [layer.weight], "muon": True}, {"params": [layer.bias], "muon": False}]
    return MuonAndAdamW(groups, 0.01)


def learn(layer, steps, by):
    inputs = torch.randn(8, 6, 5, 5, generator=torch.Generator().manual_seed(1))
    for _ in range(steps):
        by.zero_grad()
        loss = (layer(inputs) - inputs.repeat(1, 2, 1, 1) - 1).square().mean()
        loss.backward()
        by.step()
    return loss.item()


def test_weights_and_biases_learn_and_a_run_resumes_exactly():
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(6, 12, 1)
    first = optimiser(layer)
    early = learn(layer, 10, first)
    copy = deepcopy(layer)
    second = optimiser(copy)
    second.load_state_dict(deepcopy(first.state_dict()))
    assert learn(layer, 500, first) == learn(copy, 500, second) < 0.02 * early
