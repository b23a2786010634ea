from dataclasses import replace

import numpy as np
import pytest

from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.store import SHIPPED
from mirror_training.checkpoint import Checkpoint
from mirror_training.export.glass import with_glass_threshold, with_levelled_glass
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


def test_levelling_takes_away_what_depth_alone_did_to_the_odds_of_glass():
    shipped = Checkpoint.load(SHIPPED["compact"])
    biased = replace(shipped, arguments=shipped.arguments | {"glass_offset": -2.0})
    frame = demo_frame(MIRROR)
    network = with_levelled_glass(biased, [frame]).build()
    with_depth, without = (
        network.predict(network_inputs(network.inputs, frame.color, metres))["glass"]
        for metres in (frame.depth.metres, None)
    )
    assert np.median(with_depth / without) == pytest.approx(1, abs=0.2)


def test_levelling_needs_depth():
    with pytest.raises(InputError, match="needs --frames with depth"):
        with_levelled_glass(Checkpoint.load(SHIPPED["compact"]), [Frame(demo_frame(MIRROR).color)])
