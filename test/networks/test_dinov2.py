import numpy as np
import onnxruntime
import pytest
import torch

from mirror_perception.inference.models.backbone import DINOV2_SMALL, load_weights
from mirror_perception.inference.models.dinov2 import build_backbone
from mirror_training.networks.base import Normalise
from mirror_training.networks.dinov2 import Dinov2
from support.data import MIRROR, demo_frame


@pytest.mark.parametrize("is_training", [True, False])
def test_it_computes_what_the_graph_from_the_same_weights_does(is_training):
    weights, image = (
        load_weights(DINOV2_SMALL),
        demo_frame(MIRROR).color[None, :392:4, :560:4].copy(),
    )
    graph = build_backbone(weights, (140, 98), layers=(12,)).SerializeToString()
    (expected,) = onnxruntime.InferenceSession(graph).run(None, {"image": image})
    backbone = Dinov2((10, 7)).train(is_training).requires_grad_(False)
    backbone.load_pretrained(weights)
    tokens = backbone.embed(Normalise()(torch.tensor(image)))
    found = backbone.norm(torch.nn.Sequential(*backbone.blocks)(tokens))[0, 1:]
    np.testing.assert_allclose(found.T.reshape(expected.shape), expected, atol=2e-3)
