"""What this machine has to run networks on."""

import ctypes
import importlib
import re
from functools import cache
from importlib.util import find_spec
from pathlib import Path

GPU_BACKENDS = ("tensorrt", "torch")
"""Fastest first."""
_CAPABILITY_MAJOR, _CAPABILITY_MINOR = 75, 76
"""Of CUDA's CUdevice_attribute."""
_OLDEST_TENSORRT = 10, 3
_JETSON = Path("/etc/nv_tegra_release")
_PCI_DEVICES = Path("/sys/bus/pci/devices")
_NVIDIA, _DISPLAY_CLASS = "0x10de", "0x03"


@cache
def gpu_name() -> str | None:
    """The first CUDA device's name and compute capability. Asks the driver, as Jetsons have no
    nvidia-smi to rely on, and importing torch to find no GPU would take seconds."""
    try:
        driver = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return None
    device, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    name = ctypes.create_string_buffer(256)
    failed = (
        driver.cuInit(0)
        or driver.cuDeviceGet(ctypes.byref(device), 0)
        or driver.cuDeviceGetName(name, len(name), device)
        or driver.cuDeviceGetAttribute(ctypes.byref(major), _CAPABILITY_MAJOR, device)
        or driver.cuDeviceGetAttribute(ctypes.byref(minor), _CAPABILITY_MINOR, device)
    )
    return None if failed else f"{name.value.decode()} (sm {major.value}.{minor.value})"


def is_jetson() -> bool:
    return _JETSON.exists()


def gpu_is_fitted() -> bool:
    """Whether there is an NVIDIA GPU, even one that CUDA cannot reach."""
    return (
        gpu_name() is not None
        or is_jetson()
        or any(
            vendor.read_text().startswith(_NVIDIA)
            and vendor.with_name("class").read_text().startswith(_DISPLAY_CLASS)
            for vendor in _PCI_DEVICES.glob("*/vendor")
        )
    )


def tensorrt_module() -> str | None:
    return next((name for name in ("tensorrt", "tensorrt_rtx") if find_spec(name)), None)


def missing_library(backend: str) -> str:
    """What to install for a backend; empty if nothing."""
    if backend == "tensorrt" and tensorrt_module() is None:
        return (
            "TensorRT is not installed (on a Jetson it comes with JetPack, and `make setup` with "
            "ROS 2 sourced finds it; on a PC, `pip install tensorrt`)"
        )
    if backend == "tensorrt" and tensorrt_module() == "tensorrt" and (fault := _tensorrt_fault()):
        return fault
    if backend == "torch" and find_spec("torch") is None:
        return "torch is not installed"
    return ""


def _tensorrt_fault() -> str:
    try:
        version = importlib.import_module("tensorrt").__version__
    except (ImportError, OSError) as error:
        return f"TensorRT is installed, but cannot be imported: {error}"
    if tuple(map(int, re.findall(r"\d+", version)[:2])) >= _OLDEST_TENSORRT:
        return ""
    return (
        f"TensorRT {version} is too old: this needs 10.3 or later. JetPack 6.0 has 8.6, and "
        "JetPack 6.1 and later will do"
    )


def gpu_obstacle(backend: str) -> str:
    """Why a backend cannot use a GPU here; empty if it can."""
    if backend not in GPU_BACKENDS:
        return f"{backend} runs on the CPU"
    if gpu_name() is None and gpu_is_fitted():
        return (
            "CUDA cannot reach the NVIDIA GPU: its driver is not loaded, or this user or container "
            "has no access to it"
        )
    if gpu_name() is None:
        return "there is no NVIDIA GPU, or its driver is not loaded"
    if missing := missing_library(backend):
        return missing
    if backend == "torch":
        import torch

        if not torch.cuda.is_available():
            return f"torch {torch.__version__} cannot use CUDA here"
    return ""
