import numpy as np
import onnxruntime
import torch
from torch.nn import functional

from mirror_perception.segmentation.backbone import DINOV2_SMALL, load_weights
from mirror_perception.segmentation.dinov2 import build_backbone
from support.data import MIRROR, demo_frame


def reference(weights, image):
    """The last layer's patch tokens, from torch's own attention, interpolation and GELU."""
    w = {name: torch.tensor(value) for name, value in weights.items()}

    def pair(name):
        return w[f"{name}.weight"], w[f"{name}.bias"]

    def norm(x, name):
        return functional.layer_norm(x, (384,), *pair(name), eps=1e-6)

    pixels = (torch.tensor(image) / 255 - torch.tensor([0.485, 0.456, 0.406])).permute(2, 0, 1)
    pixels = pixels / torch.tensor([0.229, 0.224, 0.225])[:, None, None]
    patches = functional.conv2d(pixels, *pair("embeddings.patch_embeddings.projection"), stride=14)
    codes = w["embeddings.position_embeddings"][0]
    grid = codes[1:].T.reshape(1, 384, 37, 37)
    patches = patches + functional.interpolate(grid, patches.shape[1:], mode="bicubic")[0]
    x = torch.cat([w["embeddings.cls_token"][0] + codes[:1], patches.flatten(1).T])
    for layer in (f"encoder.layer.{number}" for number in range(12)):
        q, k, v = (
            functional.linear(norm(x, f"{layer}.norm1"), *pair(f"{layer}.attention.attention.{r}"))
            .reshape(-1, 6, 64)
            .transpose(0, 1)
            for r in ("query", "key", "value")
        )
        mixed = functional.scaled_dot_product_attention(q, k, v).transpose(0, 1).flatten(1)
        mixed = functional.linear(mixed, *pair(f"{layer}.attention.output.dense"))
        x = x + mixed * w[f"{layer}.layer_scale1.lambda1"]
        hidden = functional.linear(norm(x, f"{layer}.norm2"), *pair(f"{layer}.mlp.fc1"))
        hidden = functional.linear(functional.gelu(hidden), *pair(f"{layer}.mlp.fc2"))
        x = x + hidden * w[f"{layer}.layer_scale2.lambda1"]
    return norm(x, "layernorm")[1:].T.reshape(patches.shape).numpy()


def test_the_graph_computes_dinov2():
    weights, image = (
        load_weights(DINOV2_SMALL),
        demo_frame(MIRROR).color[::4, ::4][:98, :140].copy(),
    )
    graph = build_backbone(weights, (140, 98), layers=(9, 12)).SerializeToString()
    (features,) = onnxruntime.InferenceSession(graph).run(None, {"image": image[None]})
    assert features.shape == (1, 768, 7, 10)
    np.testing.assert_allclose(features[0, 384:], reference(weights, image), atol=2e-3)
