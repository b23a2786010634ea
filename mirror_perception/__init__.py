"""Mirror masks, material labels and mirror-corrected depth for RGB-D cameras."""

# `ros2 topic echo` imports this file to reach the messages, so it must stay free of dependencies.
from pathlib import Path
from pkgutil import extend_path

# The generated `msg` package lives in the colcon install tree, not beside these sources.
__path__ = extend_path(__path__, __name__)

__version__ = "0.1.0"

DEMO_CLIP = Path(__file__).parent / "data" / "demo"
