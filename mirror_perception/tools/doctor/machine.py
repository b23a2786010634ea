"""Shows what this machine has, and proves each usable backend against a model's reference."""

import platform
from collections.abc import Callable, Sequence
from functools import partial
from importlib.metadata import version
from importlib.util import find_spec
from timeit import repeat

import cv2
import numpy as np

from mirror_perception import DEMO_CLIP, __version__
from mirror_perception.core.errors import MirrorPerceptionError, ModelError
from mirror_perception.core.settings import CameraSettings, Settings
from mirror_perception.core.topics import Topics
from mirror_perception.inference.backends import hardware
from mirror_perception.inference.backends.engines import tensorrt_version
from mirror_perception.inference.backends.isolation import onnx_runtime_obstacle
from mirror_perception.inference.models.home import home
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.models.store import (
    GET_LARGE,
    PAPER_MODELS,
    find_model,
    installed_models,
)
from mirror_perception.inference.network import Network
from mirror_perception.inference.reference import Reference, tolerance
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.ros import require_ros


def examine_models(names: Sequence[str], settings: Settings) -> bool:
    """Prints the findings. True unless something that should work does not."""
    for subject, finding in _machine().items():
        print(f"{subject:<12} {finding}")
    healthy = True
    for name in names or installed_models():
        print(f"\n{name}", flush=True)
        try:
            healthy &= _prove(Model(find_model(name), settings.backbone_folder), settings)
        except ModelError as error:
            print(f"  FAILED: {error}")
            healthy = False
    for name in sorted(set(PAPER_MODELS.values()) - {*names, *installed_models()}):
        print(f"\n{name}\n  not installed; see `mirror-training import {name} --help`")
    if "large" not in (*names, *installed_models()):
        print(f"\nlarge\n  not installed; run `{GET_LARGE}`")
    return healthy


def examine_ros(named: Topics, settings: CameraSettings) -> bool:
    print("\nLive topics", flush=True)
    try:
        require_ros()
    except MirrorPerceptionError as error:
        print(f"  Not looked at: {error}")
        return named == Topics()
    from mirror_perception.tools.doctor.topics import examine_topics

    return examine_topics(named, settings)


def _machine() -> dict[str, str]:
    def tried(probe: Callable[[], str | None], success: str = "") -> str:
        try:
            return probe() or success
        except MirrorPerceptionError as error:
            return str(error)

    return {
        "Package": f"{__version__}, with models in {home()}",
        "Python": f"{platform.python_version()} on {platform.machine()}",
        "Libraries": f"NumPy {np.__version__}, OpenCV {cv2.__version__}",
        "ROS 2": tried(require_ros, "rclpy and the messages are there"),
        "GPU": hardware.gpu_name() or hardware.gpu_obstacle("tensorrt"),
        "onnxruntime": version("onnxruntime"),
        "tensorrt": hardware.missing_library("tensorrt") or tried(tensorrt_version),
        "torch": hardware.missing_library("torch") or version("torch"),
        "CRF": "installed" if find_spec("pydensecrf") else "not installed; refine=crf needs it",
    }


def _prove(model: Model, settings: Settings) -> bool:
    is_module, frame = bool(model.manifest.torchscript), FrameFolder(DEMO_CLIP).read("0014")
    backends = ["torch"] if is_module else ["onnxruntime", *hardware.GPU_BACKENDS]
    reference, results = None if is_module else Reference.of(model), []
    for backend in backends if settings.backend == "auto" else [settings.backend]:
        if lacking := _obstacle(backend):
            print(f"  {backend}: not usable: {lacking}")
            continue
        try:
            network = Network(model, backend, settings.precision)
            seconds = min(
                repeat(partial(network.infer, frame, model.manifest.outputs), number=1, repeat=3)
            )
            difference = network.difference(reference) if reference else 0.0
        except ModelError as error:
            print(f"  {backend}: FAILED: {error}")
            results.append(False)
            continue
        results.append(difference <= tolerance(network.precision))
        print(
            f"  {network.backend}: {'ok' if results[-1] else 'FAILED'}, "
            f"{1000 * seconds:.0f} ms a frame, differs from fp32 by {difference:.2%}",
            flush=True,
        )
    return bool(results) and all(results)


def _obstacle(backend: str) -> str:
    if backend == "onnxruntime":
        return onnx_runtime_obstacle()
    lacking = hardware.missing_library(backend)
    return lacking or (hardware.gpu_obstacle(backend) if backend == "tensorrt" else "")
