"""Material labels follow edges that cut through a token."""

import numpy as np
import pytest
import torch

from mirror_training.networks.material_head import along_edges, as_image

ROWS, COLUMNS, CELL = 4, 6, 8
EDGE = 3 * CELL + 3
"""The edge's column, three pixels into a token."""
RIGHT = torch.arange(COLUMNS * CELL).expand(1, ROWS * CELL, -1) >= EDGE


def labels(color=0, depth=2.0, mirror=0.0):
    """Each is what the right side has. The token on the edge leans to the right side's class."""
    right = torch.tensor([0, 0, 0, 0.6, 1, 1]).expand(1, ROWS, -1)
    scores = torch.stack([1 - right, right], dim=3)
    image = (100 + color * RIGHT[..., None].expand(-1, -1, -1, 3)).to(torch.uint8)
    metres = torch.where(RIGHT, depth, 2.0)
    pixels = along_edges(scores, image, metres, (mirror * RIGHT)[:, None])
    assert pixels.sum(dim=3).numpy() == pytest.approx(1, abs=1e-5)
    return as_image(pixels.argmax(dim=3), (ROWS, COLUMNS)).bool()


@pytest.mark.parametrize("step", [{"color": 80}, {"depth": 3.0}, {"mirror": 1.0}], ids=str)
def test_an_edge_of_colour_depth_or_a_mirror_becomes_the_outline(step):
    assert torch.equal(labels(**step), RIGHT)


def test_a_hole_in_the_depth_is_no_edge():
    assert torch.equal(labels(depth=0.0), labels())


def test_in_a_plain_picture_each_token_keeps_its_own_scores_in_its_middle():
    choice = torch.tensor(np.indices((ROWS, COLUMNS)).sum(axis=0) // 4)[None]
    scores = torch.nn.functional.one_hot(choice).float()
    depth = torch.zeros(1, ROWS * CELL, COLUMNS * CELL)
    pixels = along_edges(scores, torch.zeros(1, 9, 9, 3), depth, depth[:, None])
    found = as_image(pixels.argmax(dim=3), (ROWS, COLUMNS))[:, CELL // 2 :: CELL, CELL // 2 :: CELL]
    assert (found == choice).float().mean() > 0.9
