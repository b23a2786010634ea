import pytest
import torch
from torch.nn import functional

from mirror_training.networks.dinov2 import WIDTH, Block
from mirror_training.training.int8 import block_runner, linear
from support.data import small_clip
from support.models import training


def answers(function, inputs, weights):
    """The output, then the gradients."""
    output = function(inputs)
    direction = torch.randn(output.shape, generator=torch.Generator().manual_seed(1))
    return output, *torch.autograd.grad(output, [inputs, *weights], direction)


def assert_near(found, exact):
    for ours, theirs in zip(found, exact, strict=True):
        assert (ours - theirs).norm() < 0.04 * theirs.norm()


def test_products_and_gradients_are_those_of_fp32_for_tokens_of_any_scale():
    torch.manual_seed(0)
    layer = torch.nn.Linear(64, 48)
    inputs = (torch.randn(2, 20, 64) * torch.logspace(-2, 2, 20)[:, None]).requires_grad_()
    weights = layer.weight, layer.bias
    found = answers(lambda values: linear(values, *weights), inputs, weights)
    assert_near(found, answers(lambda values: functional.linear(values, *weights), inputs, weights))


@pytest.mark.slow
def test_a_compiled_block_learns_as_an_exact_one():
    torch.manual_seed(0)
    block, tokens = Block(), torch.randn(2, 49, WIDTH, requires_grad=True)
    weights, run = (block.project.weight, block.reduce.weight), block_runner("int8")
    found = answers(lambda values: run(block, values), tokens, weights)
    assert_near(found, answers(block, tokens, weights))


def test_only_compact_trains_in_8_bits(tmp_path, capsys):
    clip = small_clip(tmp_path / "clip")
    options = ("--mixed-precision", "int8", "--out", tmp_path / "run")
    assert training("train", "mirrornet", clip, *options) == 1
    assert "int8 training is for compact" in capsys.readouterr().err
