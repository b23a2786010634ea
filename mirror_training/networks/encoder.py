"""The frozen backbone of `large`, with its features kept on disk, so that heads train quickly."""

import hashlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from safetensors.numpy import load_file, save

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Size, size_of
from mirror_perception.core.files import new_file
from mirror_perception.inference.backends import Runner
from mirror_perception.inference.backends.onnx_runtime import open_int8
from mirror_perception.inference.backends.pytorch import TorchRunner
from mirror_perception.inference.models.backbone import DINOV2_BASE, load_weights
from mirror_perception.inference.models.dinov2 import build_backbone, in_int8
from mirror_perception.inference.models.home import home, writing_at_home

LAYERS = (6, 9, 12)
WIDTH = 768
_TOP_LEVEL = 255


@dataclass(frozen=True, eq=False)
class Features:
    """One picture's features in 8 bits. A value is `lowest + step * level`."""

    levels: Array
    """(rows, columns, channels) uint8."""
    lowest: Array
    """(channels,) float32, as is `step`."""
    step: Array

    @classmethod
    def of(cls, values: Array) -> "Features":
        lowest = values.min(axis=(0, 1))
        step = np.maximum(values.max(axis=(0, 1)) - lowest, 1e-6) / _TOP_LEVEL
        return cls(np.rint((values - lowest) / step).astype(np.uint8, order="C"), lowest, step)

    @classmethod
    def read(cls, path: Path) -> "Features":
        return cls(**load_file(path))

    @property
    def values(self) -> Array:
        values = self.levels * self.step
        values += self.lowest
        return np.asarray(values)


class Encoder:
    def __init__(self, *, exact: bool = False) -> None:
        """Unless it is `exact`, a CPU computes in INT8 as the exported model does, and features
        are rounded and cached."""
        self._exact = exact
        self._runners: dict[Size, Runner] = {}

    def features(self, image: Array) -> Array:
        """(rows, columns, channels) float32, of (H, W, 3) uint8 RGB."""
        return self._computed(image) if self._exact else Features.read(self.cached(image)).values

    def cached(self, image: Array) -> Path:
        """The file with an image's features. It is written if it is not there."""
        key = hashlib.sha256(f"{image.shape}{LAYERS}".encode() + image.tobytes()).hexdigest()
        folder = home() / "features" / DINOV2_BASE.sha256[:12] / key[:2]
        path = folder / f"{key[2:32]}.safetensors"
        if not path.exists():
            features = Features.of(self._computed(image))
            with writing_at_home("A picture's features"), new_file(path) as staging:
                staging.write_bytes(save(vars(features)))
        return path

    def _computed(self, image: Array) -> Array:
        size = size_of(image)
        if size not in self._runners:
            self._runners[size] = self._open(size)
        outputs = self._runners[size].run({"image": image[None]}, ["features"])
        return np.asarray(outputs["features"][0].transpose(1, 2, 0))

    def _open(self, size: Size) -> Runner:
        graph = build_backbone(load_weights(DINOV2_BASE), size, LAYERS)
        if self._exact or torch.cuda.is_available():
            return TorchRunner(graph)
        return open_int8(in_int8(graph, DINOV2_BASE.name))
