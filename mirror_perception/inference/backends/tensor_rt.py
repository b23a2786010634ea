"""TensorRT, through Polygraphy, which also owns the device memory."""

import logging
import weakref
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import ModelError
from mirror_perception.inference.backends.engines import build_engine, cached_engine, polygraphy
from mirror_perception.inference.backends.errors import as_model_error
from mirror_perception.inference.models.manifest import GraphFile

_log = logging.getLogger(__name__)


class TensorRtRunner:
    on_gpu = True

    def __init__(self, graph: GraphFile) -> None:
        trt = polygraphy()
        engine = _load_or_build(trt, graph)
        with as_model_error("TensorRT cannot start the engine"):
            self._runner = trt.TrtRunner(engine)
            self._runner.activate()
        weakref.finalize(self, self._runner.deactivate)

    def run(self, inputs: Mapping[str, Array], outputs: Sequence[str]) -> dict[str, Array]:
        with as_model_error("TensorRT failed"):
            results = self._runner.infer(dict(inputs))
        # Polygraphy writes the next results into the same buffers.
        return {name: np.array(results[name]) for name in outputs}


def _load_or_build(trt: Any, graph: GraphFile) -> Any:
    def load(engine: bytes) -> Any:
        with as_model_error("TensorRT cannot load the engine"):
            return trt.engine_from_bytes(engine)

    cached = cached_engine(graph)
    if cached is not None:
        try:
            return load(cached)
        except ModelError as error:
            _log.warning("%s; building it again", error)
    return load(build_engine(graph, unless_cached=cached is None))
