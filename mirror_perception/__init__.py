"""Mirror masks, material labels and mirror-corrected depth for RGB-D cameras."""

# `ros2 topic echo` imports this file to reach the messages, so it must stay free of dependencies.
import os
from pathlib import Path
from pkgutil import extend_path

# The generated `msg` package lives in the colcon install tree, not beside these sources.
__path__ = extend_path(__path__, __name__)

# ONNX Runtime's Linux builds report to Microsoft unless this is set before they are loaded.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")

__version__ = "0.4.0"

DEMO_CLIP = Path(__file__).parent / "data" / "demo"
