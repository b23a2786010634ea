"""Shows what this machine has, and proves each usable backend against ONNX Runtime in fp32."""

import platform
import time
from collections.abc import Callable, Sequence
from importlib.metadata import version
from importlib.util import find_spec
from statistics import median

import cv2
import numpy as np

from mirror_perception import DEMO_CLIP, __version__
from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import MirrorPerceptionError, ModelError
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import CameraSettings, Settings
from mirror_perception.core.topics import Topics
from mirror_perception.inference.agreement import LIMITS, Agreement
from mirror_perception.inference.backends import hardware
from mirror_perception.inference.backends.engines import tensorrt_version
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.models.store import (
    PAPER_MODELS,
    find_model,
    home,
    installed_models,
)
from mirror_perception.inference.network import Network
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.ros import require_ros


def examine_models(names: Sequence[str], settings: Settings) -> bool:
    """Prints the findings. True unless something that should work does not."""
    for subject, finding in _machine().items():
        print(f"{subject:<12} {finding}")
    clip = FrameFolder(DEMO_CLIP)
    frames, healthy = [clip.read(name) for name in clip.names[2::6]], True
    for name in names or installed_models():
        print(f"\n{name}", flush=True)
        try:
            healthy &= _prove(Model(find_model(name), settings.backbone_folder), frames, settings)
        except ModelError as error:
            print(f"  FAILED: {error}")
            healthy = False
    for name in sorted(set(PAPER_MODELS.values()) - {*names, *installed_models()}):
        print(f"\n{name}\n  not installed; see `mirror-training import {name} --help`")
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


def _prove(model: Model, frames: list[Frame], settings: Settings) -> bool:
    backends = ["torch"] if model.manifest.torchscript else ["onnxruntime", *hardware.GPU_BACKENDS]
    reference, _ = _answers(Network(model, backends[0], "fp32"), frames)
    healthy = True
    for backend in backends if settings.backend == "auto" else [settings.backend]:
        lacking = hardware.gpu_obstacle(backend) if backend == "tensorrt" else ""
        if lacking := hardware.missing_library(backend) or lacking:
            print(f"  {backend}: not usable: {lacking}")
            healthy &= settings.backend == "auto"
            continue
        try:
            network = Network(model, backend, settings.precision)
            answers, seconds = _answers(network, frames)
        except ModelError as error:
            print(f"  {backend}: FAILED: {error}")
            healthy = False
            continue
        agreement = Agreement()
        for expected, found in zip(reference, answers, strict=True):
            agreement.add(expected, found)
        passed = agreement.difference <= LIMITS[network.precision]
        print(
            f"  {network.backend}: {'ok' if passed else 'FAILED'}, "
            f"{1000 * seconds:.0f} ms a frame, differs from fp32 by {agreement.difference:.2%}",
            flush=True,
        )
        healthy &= passed
    return healthy


def _answers(network: Network, frames: list[Frame]) -> tuple[list[dict[str, Array]], float]:
    """The outputs for each frame, and the median seconds that one took."""
    answers, times = [], []
    for frame in frames:
        start = time.perf_counter()
        answers.append(network.infer(frame, network.manifest.outputs))
        times.append(time.perf_counter() - start)
    return answers, median(times)
