"""What every network tells training and export about itself."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from mirror_perception.core.arrays import Array
from mirror_perception.core.materials import INDEX_OF
from mirror_perception.inference.models.inputs import IMAGENET_DEVIATION, IMAGENET_MEAN
from mirror_perception.inference.models.manifest import Backbone, Input, InputName, Output


class Network(nn.Module, ABC):
    name: str
    inputs: dict[InputName, Input]
    outputs: tuple[Output, ...]
    classes: tuple[str, ...] = ()
    shares_weights = False
    """Whether its graphs read one fp16 file of weights, in place of each holding its own."""
    int8_linears: tuple[str, ...] = ()
    """The modules whose linear layers INT8 covers. With none, it covers the convolutions."""
    frozen_backbone: Backbone | None = None
    """If it is only heads: the backbone whose `features` they read."""

    @abstractmethod
    def deploy(self, inputs: dict[str, Tensor]) -> dict[str, Tensor]:
        """The exported graph: each of `outputs`, and with materials their probabilities, `scores`.

        `scores` is (N, classes, h, w). It is for checks, and is cut from a finished graph.
        """

    def tensors(self, inputs: Mapping[str, Array]) -> dict[str, Tensor]:
        device = next(self.parameters()).device
        return {name: torch.tensor(array, device=device) for name, array in inputs.items()}

    @torch.no_grad()
    def predict(self, inputs: Mapping[str, Array]) -> dict[str, Array]:
        """From the exported graph's inputs to its outputs. It stays in evaluation mode."""
        outputs = self.eval().deploy(self.tensors(inputs))
        return {name: tensor.cpu().numpy() for name, tensor in outputs.items()}

    def tuned(self) -> "Network":
        """A network that gives the same answers with less work, and cannot be trained."""
        return self


class Normalise(nn.Module):
    """(N, H, W, 3) uint8 RGB to (N, 3, H, W), by ImageNet's statistics."""

    def __init__(self) -> None:
        super().__init__()
        self.mean = nn.Buffer(torch.tensor(IMAGENET_MEAN)[:, None, None], persistent=False)
        self.deviation = nn.Buffer(
            torch.tensor(IMAGENET_DEVIATION)[:, None, None], persistent=False
        )

    def forward(self, image: Tensor) -> Tensor:
        # TensorRT can do nothing with uint8 but cast it, so that comes first.
        return (image.float().permute(0, 3, 1, 2) - self.mean) / self.deviation


class ConvNorm(nn.Module):
    """A convolution with batch norm, then by default a ReLU."""

    def __init__(self, conv: nn.Conv2d | nn.ConvTranspose2d, *, relu: bool = True) -> None:
        super().__init__()
        self.conv, self.norm = conv, nn.BatchNorm2d(conv.out_channels)
        self.activation = nn.ReLU(inplace=True) if relu else nn.Identity()

    def forward(self, maps: Tensor) -> Tensor:
        return self.activation(self.norm(self.conv(maps)))


def conv(
    inputs: int,
    outputs: int,
    kernel: int = 3,
    *,
    stride: int = 1,
    dilation: int = 1,
    groups: int = 1,
    bias: bool = False,
) -> nn.Conv2d:
    """Padded so that only the stride changes the size."""
    return nn.Conv2d(
        inputs, outputs, kernel, stride, dilation * (kernel // 2), dilation, groups, bias
    )


class MaterialIndex(nn.Module):
    """From positions in a network's classes to material indices. They are floats, because
    TensorRT casts nothing else to uint8."""

    def __init__(self, classes: Sequence[str]) -> None:
        super().__init__()
        indices = torch.tensor([[float(INDEX_OF[name])] for name in classes])
        self.indices = nn.Buffer(indices, persistent=False)

    def forward(self, choice: Tensor) -> Tensor:
        return functional.embedding(choice, self.indices)[..., 0]
