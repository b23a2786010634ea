import pytest
import torch
from torch.nn import functional

from mirror_perception.core.errors import ModelError
from mirror_perception.inference.models.backbone import weights_file
from mirror_training.networks.dms46 import Dms46, average_pool
from mirror_training.networks.imagenet import load_imagenet
from mirror_training.networks.mirrornet import MirrorNet
from mirror_training.networks.resnet import ResNet


def parameters(network):
    return sum(parameter.numel() for parameter in network.parameters())


@pytest.mark.parametrize(("network", "millions"), [(MirrorNet, 121.8), (Dms46, 46.7)])
def test_the_defaults_have_the_released_sizes(network, millions):
    with torch.device("meta"):
        assert round(parameters(network()) / 1e6, 1) == millions


@pytest.mark.parametrize("ablation", [{"contrast": False}, {"blocks": 1}, {"scales": 1}])
def test_each_ablation_is_another_network_with_four_maps(ablation):
    whole, ablated = MirrorNet("resnet18", 64), MirrorNet("resnet18", 64, **ablation)
    maps = ablated(torch.zeros(2, 64, 64, 3, dtype=torch.uint8))
    assert [logits.shape for logits in maps] == [(2, 64, 64)] * 4
    assert len(ablated.state_dict()) < len(whole.state_dict())


@pytest.mark.parametrize("bins", [1, 2, 3, 6])
@pytest.mark.parametrize("size", [(48, 64), (37, 64), (4, 5)])
def test_pooling_by_matrices_is_adaptive_pooling(size, bins):
    maps = torch.rand(2, 3, *size, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(average_pool(maps, bins), functional.adaptive_avg_pool2d(maps, bins))


def test_imagenet_weights_are_loaded_and_another_backbones_are_refused():
    backbone = ResNet("resnet18")
    load_imagenet(backbone)
    assert (backbone.stages[3][1].body[1].norm.running_var != 1).all()
    with pytest.raises(ModelError, match="is not timm/resnet50"):
        load_imagenet(ResNet("resnet50"), weights_file(backbone.design.hub_name, None).parent)


@torch.no_grad()
def test_the_tuned_mirrornet_gives_the_same_answers():
    torch.manual_seed(0)
    network, images = (
        MirrorNet("resnet18", 96),
        torch.randint(0, 256, (2, 64, 96, 3), dtype=torch.uint8),
    )
    for _ in range(20):
        network.train()(images)
    original, tuned = network.eval(), network.tuned().eval()
    assert tuned is not original
    torch.testing.assert_close(tuned(images[:1]), original(images[:1]), atol=1e-4, rtol=1e-4)
