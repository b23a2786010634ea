"""One model, loaded on the backend that was asked for or the fastest that works."""

import logging
from collections.abc import Sequence

import numpy as np

from mirror_perception.arrays import Array
from mirror_perception.backends import Runner
from mirror_perception.backends.hardware import (
    GPU_BACKENDS,
    gpu_name,
    gpu_obstacle,
    missing_library,
)
from mirror_perception.errors import ModelError
from mirror_perception.frame import Frame
from mirror_perception.segmentation.inputs import network_inputs
from mirror_perception.segmentation.manifest import Precision
from mirror_perception.segmentation.model import Model

_log = logging.getLogger(__name__)


class Network:
    def __init__(self, model: Model, backend: str, precision: str = "auto") -> None:
        """`backend` is not auto; `load_network` chooses one."""
        if missing := missing_library(backend):
            raise ModelError(missing)
        self.manifest = model.manifest
        self._runner, self.precision = _open(model, backend, precision)
        self.on_gpu = self._runner.on_gpu
        self.backend = f"{backend} {self.precision}"
        if backend == "torch" and not self.on_gpu:
            self.backend += " (CPU)"
        if self.on_gpu:
            # A GPU can load a network and still fail to run it. This also takes the warm-up.
            self.infer(Frame(np.full((480, 640, 3), 128, np.uint8)), self.manifest.outputs)

    def infer(self, frame: Frame, outputs: Sequence[str]) -> dict[str, Array]:
        """Each named output as an (h, w) array, at the network's own resolution."""
        metres = frame.depth.metres if frame.depth and "depth" in self.manifest.inputs else None
        results = self._runner.run(
            network_inputs(self.manifest.inputs, frame.color, metres), outputs
        )
        if not all(np.isfinite(batch).all() for batch in results.values()):
            raise ModelError(
                f"{self.manifest.name} on {self.backend} gave values that are not finite"
            )
        return {name: batch[0] for name, batch in results.items()}


def load_network(model: Model, backend: str, precision: str) -> Network:
    if backend != "auto":
        return Network(model, backend, precision)
    try:
        return load_on_gpu(model, backend, precision)
    except ModelError as error:
        if gpu_name() is not None:
            _log.warning(
                "%s runs on the CPU, not the %s: %s", model.manifest.name, gpu_name(), error
            )
    return Network(model, "torch" if model.manifest.torchscript else "onnxruntime", precision)


def load_on_gpu(model: Model, backend: str, precision: str) -> Network:
    """The error gives each backend's reason."""
    reasons: list[str] = []
    for candidate in GPU_BACKENDS if backend == "auto" else (backend,):
        try:
            if obstacle := gpu_obstacle(candidate):
                raise ModelError(obstacle)
            network = Network(model, candidate, precision)
        except ModelError as error:
            reasons.append(str(error))
            continue
        for reason in reasons:
            _log.warning("%s runs on %s, since %s", model.manifest.name, candidate, reason)
        return network
    raise ModelError("; ".join(dict.fromkeys(reasons)))


def _open(model: Model, backend: str, asked: str) -> tuple[Runner, Precision]:
    obstacle = gpu_obstacle(backend)
    precision = model.precision(asked, on_gpu=not obstacle)
    if backend == "onnxruntime":
        from mirror_perception.backends.onnx_runtime import OnnxRuntimeRunner, open_int8

        path = model.graph(precision).path
        return open_int8(path) if precision == "int8" else OnnxRuntimeRunner(path), precision
    if backend == "tensorrt":
        if obstacle:
            raise ModelError(f"the tensorrt backend cannot run: {obstacle}")
        from mirror_perception.backends.tensor_rt import TensorRtRunner

        return TensorRtRunner(model.graph(precision)), precision

    from mirror_perception.backends.pytorch import TorchRunner, TorchScriptRunner

    if module := model.manifest.torchscript:
        return TorchScriptRunner(model.file(module).path), "fp32"
    if asked == "int8":
        raise ModelError("the torch backend runs fp32 and fp16, not int8")
    precision = "fp32" if precision == "int8" else precision
    return TorchRunner(model.graph(precision).path), precision
