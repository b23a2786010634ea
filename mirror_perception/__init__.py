"""Mirror masks, material labels and mirror-corrected depth for RGB-D cameras."""

# `ros2 topic echo` imports this file to reach the messages, so it must stay free of dependencies.
import os
from importlib import import_module
from pathlib import Path
from pkgutil import extend_path
from typing import Any

# The generated `msg` package lives in the colcon install tree, not beside these sources.
__path__ = extend_path(__path__, __name__)

# ONNX Runtime's Linux builds report to Microsoft unless this is set before they are loaded.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.7.0"

DEMO_CLIP = Path(__file__).parent / "data" / "demo"
DEMO_BAG = DEMO_CLIP.with_name("demo_bag")

_LIBRARY = {
    "Camera": "core.camera",
    "Depth": "core.depth",
    "Frame": "core.frame",
    "MapFile": "mapping.map_file",
    "MotionLostError": "core.errors",
    "Pipeline": "pipeline",
    "Pose": "core.pose",
    "Settings": "core.settings",
    "SurfaceMap": "mapping.surface_map",
}


def __getattr__(name: str) -> Any:
    if name not in _LIBRARY:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_LIBRARY[name]}"), name)
