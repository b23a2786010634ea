"""Builds TensorRT engines and keeps them. An engine fits one graph, GPU and TensorRT version."""

import hashlib
import importlib
import logging
import os
import re
import sys
from pathlib import Path
from typing import Any

from filelock import FileLock

from mirror_perception.core.activity import doing
from mirror_perception.core.errors import ModelError
from mirror_perception.core.files import new_file
from mirror_perception.core.states import State
from mirror_perception.inference.backends import hardware
from mirror_perception.inference.backends.errors import as_model_error
from mirror_perception.inference.models.home import home
from mirror_perception.inference.models.inputs import SMALLEST_SIDE, input_size
from mirror_perception.inference.models.manifest import GraphFile

_BUILDING = "Building an engine. This happens once, and can take many minutes"

_log = logging.getLogger(__name__)


def polygraphy() -> Any:
    """Polygraphy's TensorRT layer, which evens out the versions from 10.3 to 11."""
    if missing := hardware.missing_library("tensorrt"):
        raise ModelError(missing)
    # Read once, when Polygraphy is first imported.
    rtx = hardware.tensorrt_module() == "tensorrt_rtx"
    os.environ["POLYGRAPHY_USE_TENSORRT_RTX"] = "1" if rtx else "0"
    _show_cuda_wheel()
    from polygraphy.backend import trt
    from polygraphy.logger import G_LOGGER

    G_LOGGER.module_severity = G_LOGGER.WARNING
    return trt


def _show_cuda_wheel() -> None:
    """CUDA 13's wheel has libcudart in a folder that Polygraphy does not search. Polygraphy reads
    this variable itself, when it first needs the library."""
    known = os.environ.get("LD_LIBRARY_PATH", "").split(os.pathsep)
    found = (str(f.parent) for p in sys.path for f in Path(p).glob("nvidia/cu*/lib/libcudart.so*"))
    os.environ["LD_LIBRARY_PATH"] = os.pathsep.join(filter(None, dict.fromkeys([*known, *found])))


def tensorrt_version() -> str:
    module = str(hardware.tensorrt_module())
    with as_model_error(f"{module} cannot be imported"):
        return f"{module} {importlib.import_module(module).__version__}"


def engine_path(graph: GraphFile) -> Path:
    name = f"{graph.sha256[:16]} {hardware.gpu_name() or 'no GPU'} {tensorrt_version()}"
    return home() / "engines" / (re.sub(r"[^\w.]+", "-", name) + ".engine")


def cached_engine(graph: GraphFile) -> bytes | None:
    """None if there is none, or it is not whole: a damaged engine can crash the loader."""
    path = engine_path(graph)
    try:
        engine, checksum = path.read_bytes(), path.with_suffix(".sha256").read_bytes()
    except OSError:
        return None
    return engine if _checksum(engine) == checksum else None


def build_engine(graph: GraphFile, *, unless_cached: bool = False) -> bytes:
    trt, path = polygraphy(), engine_path(graph)
    if hardware.gpu_name() is None and hardware.tensorrt_module() == "tensorrt":
        raise ModelError("TensorRT builds an engine on the GPU that will run it, and there is none")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        # One build at a time: two would spoil each other's timings, and may not fit in memory.
        with doing(State.BUILDING_ENGINE, _BUILDING), FileLock(path.parent / ".lock"):
            if unless_cached and (engine := cached_engine(graph)):
                return engine
            _log.info("Building %s. This happens once, and can take many minutes.", path)
            engine = _build(trt, graph)
            for file, data in ((path, engine), (path.with_suffix(".sha256"), _checksum(engine))):
                with new_file(file) as staging:
                    staging.write_bytes(data)
            return engine
    except OSError as error:
        raise ModelError(
            f"an engine cannot be kept in {path.parent} ({error.strerror}); "
            "set MIRROR_PERCEPTION_HOME to a writable folder"
        ) from error


def _build(trt: Any, graph: GraphFile) -> bytes:
    profile, image = trt.Profile(), graph.image
    if image.keep_aspect:
        sizes = (
            (SMALLEST_SIDE, SMALLEST_SIDE),
            input_size(image, (4, 3)),
            (image.width, image.height),
        )
        profile.add("image", *((1, height, width, 3) for width, height in sizes))
    with as_model_error(f"TensorRT cannot build an engine from {graph.path}"):
        # The precision is the graph's own. TensorRT 11 has no builder flags for it.
        network = trt.NetworkFromOnnxPath(str(graph.path), strongly_typed=True)
        return bytes(trt.engine_bytes_from_network(network, trt.CreateConfig(profiles=[profile])))


def _checksum(engine: bytes) -> bytes:
    return hashlib.sha256(engine).hexdigest().encode()
