"""One model, loaded on the backend that was asked for or the fastest that works."""

import logging
import threading
import time
from collections.abc import Sequence

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import ModelError
from mirror_perception.core.frame import Frame
from mirror_perception.inference.backends import Runner
from mirror_perception.inference.backends.hardware import (
    GPU_BACKENDS,
    gpu_is_fitted,
    gpu_name,
    gpu_obstacle,
    missing_library,
)
from mirror_perception.inference.backends.isolation import onnx_runtime_obstacle
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.manifest import Precision
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.reference import Reference, tolerance

_RESTART_EVERY = 2.0
"""Seconds, for a backend that keeps failing."""

_log = logging.getLogger(__name__)


class Network:
    def __init__(self, model: Model, backend: str, precision: str = "auto") -> None:
        """`backend` is not auto; `load_network` chooses one."""
        if missing := missing_library(backend):
            raise ModelError(missing)
        self.manifest = model.manifest
        runner, self.precision = _open_checked(model, backend, precision)
        self._reopen = lambda: _open(model, backend, self.precision)[0]
        self._runner: Runner | None = runner
        self._lock, self._failure, self._restart_at = threading.Lock(), "", 0.0
        self.on_gpu, self.restarts = runner.on_gpu, 0
        self.fallback = ""
        """Why it runs on the CPU of a machine that has a GPU, if nobody asked for that."""
        self.backend = f"{backend} {self.precision}"
        if backend == "torch" and not self.on_gpu:
            self.backend += " (CPU)"

    def infer(self, frame: Frame, outputs: Sequence[str]) -> dict[str, Array]:
        """Each named output as an (h, w) array, at the network's own resolution.

        After a failure, the next call loads the network afresh.
        """
        metres = frame.depth.metres if frame.depth and "depth" in self.manifest.inputs else None
        inputs = network_inputs(self.manifest.inputs, frame.color, metres)
        with self._lock:
            try:
                results = (self._runner or self._restart()).run(inputs, outputs)
                if not all(np.isfinite(batch).all() for batch in results.values()):
                    raise ModelError(
                        f"{self.manifest.name} on {self.backend} gave values that are not finite"
                    )
            except ModelError as error:
                self._runner, self._failure = None, str(error)
                raise
        return {name: batch[0] for name, batch in results.items()}

    def difference(self, reference: Reference) -> float:
        with self._lock:
            return reference.difference(self._runner or self._restart())

    def _restart(self) -> Runner:
        if time.monotonic() < self._restart_at:
            raise ModelError(self._failure)
        _log.warning("Restarting %s, since %s", self.manifest.name, self._failure)
        self._restart_at, self.restarts = time.monotonic() + _RESTART_EVERY, self.restarts + 1
        self._runner = self._reopen()
        return self._runner


def load_network(model: Model, backend: str, precision: str) -> Network:
    if backend != "auto":
        return Network(model, backend, precision)
    try:
        return load_on_gpu(model, backend, precision)
    except ModelError as error:
        cause = str(error)
    if not model.manifest.torchscript and (fault := onnx_runtime_obstacle()):
        raise ModelError(
            f"{model.manifest.name} can use neither the GPU ({cause}) nor the CPU: {fault}"
        )
    network = Network(model, "torch" if model.manifest.torchscript else "onnxruntime", precision)
    if gpu_is_fitted():
        network.fallback = (
            f"{model.manifest.name} runs on the CPU, not the {gpu_name() or 'GPU'}: {cause}"
        )
        _log.warning(network.fallback)
    return network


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


def _open_checked(model: Model, backend: str, asked: str) -> tuple[Runner, Precision]:
    """A GPU can load a network and then fail to run it, or run it wrongly. The check also takes
    the warm-up. ONNX Runtime and Apple's module were checked as they were installed."""
    runner, precision = _open(model, backend, asked)
    manifest = model.manifest
    if backend == "onnxruntime" or manifest.torchscript:
        return runner, precision
    try:
        reference = Reference.of(model)
    except ModelError as error:
        raise ModelError(
            f"{manifest.name} cannot be checked, so export it again: {error}"
        ) from error
    difference, limit = reference.difference(runner), tolerance(precision)
    # Whoever names a precision that failed at export has been warned.
    is_known = precision in manifest.checks and not manifest.checks[precision].passed
    if difference <= limit or is_known:
        return runner, precision
    fault = (
        f"{manifest.name} on {backend} {precision} gives wrong results: they differ by "
        f"{difference:.0%} from those at its export, and the limit is {limit:.0%}"
    )
    if asked != "auto" or precision == "fp32":
        raise ModelError(fault)
    _log.warning("%s; trying fp32", fault)
    del runner
    return _open_checked(model, backend, "fp32")


def _open(model: Model, backend: str, asked: str) -> tuple[Runner, Precision]:
    obstacle = gpu_obstacle(backend)
    precision = model.precision(asked, on_gpu=not obstacle)
    if backend == "onnxruntime":
        if fault := onnx_runtime_obstacle():
            raise ModelError(fault)
        from mirror_perception.inference.backends.onnx_runtime import OnnxRuntimeRunner, open_int8

        path = model.graph(precision).path
        return open_int8(path) if precision == "int8" else OnnxRuntimeRunner(path), precision
    if backend == "tensorrt":
        if obstacle:
            raise ModelError(f"the tensorrt backend cannot run: {obstacle}")
        from mirror_perception.inference.backends.tensor_rt import TensorRtRunner

        return TensorRtRunner(model.graph(precision)), precision

    from mirror_perception.inference.backends.pytorch import TorchRunner, TorchScriptRunner

    if module := model.manifest.torchscript:
        return TorchScriptRunner(model.file(module).path), "fp32"
    if asked == "int8":
        raise ModelError("the torch backend runs fp32 and fp16, not int8")
    precision = "fp32" if precision == "int8" else precision
    return TorchRunner(model.graph(precision).path), precision
