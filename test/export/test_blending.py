import pytest
import torch

from mirror_perception.core.errors import InputError
from mirror_training.checkpoint import Checkpoint
from mirror_training.export.blending import blended

EARLIER = Checkpoint("compact", {}, {"inner": torch.zeros(2), "out": torch.zeros(1)}, "Run 1.", "")
LATER = Checkpoint(
    "compact", {}, {"inner": torch.ones(2), "out": torch.ones(2)}, "Run 2. Run 1.", ""
)


def test_weights_move_back_except_in_a_layer_that_has_grown():
    weights = blended(LATER, EARLIER, 0.25).weights
    assert weights["inner"].tolist() == [0.75, 0.75]
    assert weights["out"].tolist() == [1, 1]


def test_a_model_that_it_does_not_descend_from_is_refused():
    with pytest.raises(InputError, match="trained from"):
        blended(EARLIER, LATER, 0.25)
