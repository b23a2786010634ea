"""Inference engines behind one small interface. Each is imported only when it is chosen."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol

from mirror_perception.arrays import Array
from mirror_perception.errors import ModelError


class Runner(Protocol):
    """One loaded graph."""

    name: str

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> dict[str, Array]:
        """The caller owns the returned arrays."""
        ...


def open_runner(graph: Path, backend: str) -> Runner:
    if backend not in ("auto", "onnxruntime"):
        raise ModelError(f"this release has no {backend} backend; use onnxruntime or auto")
    from mirror_perception.backends.onnx_runtime import OnnxRuntimeRunner

    return OnnxRuntimeRunner(graph)
