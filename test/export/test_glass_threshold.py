import numpy as np
import pytest

from mirror_perception.core.errors import InputError
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.store import SHIPPED
from mirror_training.checkpoint import Checkpoint
from mirror_training.export.glass_threshold import with_glass_threshold
from support.data import MIRROR, demo_frame


def test_the_odds_of_glass_change_and_mirrors_do_not():
    before = Checkpoint.load(SHIPPED["compact"])
    networks = before.build(), with_glass_threshold(before, 0.2).build()
    inputs = network_inputs(networks[0].inputs, demo_frame(MIRROR).color)
    old, new = (network.predict(inputs) for network in networks)
    np.testing.assert_allclose(new["glass"], 4 * old["glass"] / (1 + 3 * old["glass"]), rtol=1e-3)
    assert np.array_equal(new["mirror"], old["mirror"])


def test_a_network_without_glass_is_refused():
    with pytest.raises(InputError, match="has learnt glass"):
        with_glass_threshold(Checkpoint("mirrornet", {}, {}, "", ""), 0.2)
