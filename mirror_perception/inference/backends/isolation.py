"""Runs ONNX Runtime in another process. Where cores are turned off, as in a Jetson's lower power
modes, it can abort as it loads, which no handler survives."""

import signal
import subprocess
import sys
from functools import cache
from pathlib import Path

from mirror_perception.core.errors import ModelError
from mirror_perception.inference.backends import hardware

_CPUS = Path("/sys/devices/system/cpu")
_TRIAL = """
import numpy, onnx.parser, onnxruntime
graph = '<ir_version: 8, opset_import: ["" : 18]> g (float[2] x) => (float[2] y) { y = Relu(x) }'
session = onnxruntime.InferenceSession(onnx.parser.parse_model(graph).SerializeToString())
session.run(None, {"x": numpy.ones(2, "f")})
"""
_CORES_OFF = (
    ". Some of this machine's cores are off, which is known to do that. On a Jetson, choose a "
    "power mode with every core (`sudo nvpmodel -m 0`), or use TensorRT"
)


def run_isolated(*arguments: str) -> None:
    """They are Python's."""
    done = subprocess.run(
        [sys.executable, *arguments], capture_output=True, text=True, errors="replace"
    )
    if done.returncode:
        how = (
            f"was killed by {signal.Signals(-done.returncode).name}"
            if done.returncode < 0
            else "failed"
        )
        last = "".join(done.stderr.strip().splitlines()[-1:])
        raise ModelError(
            f"ONNX Runtime {how} ({last or 'no message'}){_CORES_OFF * _has_cores_off()}"
        )


@cache
def onnx_runtime_obstacle() -> str:
    """Why it must not be imported here; empty if it may be."""
    try:
        if hardware.is_jetson() or _has_cores_off():
            run_isolated("-c", _TRIAL)
    except ModelError as error:
        return str(error)
    return ""


def _has_cores_off() -> bool:
    return (
        len({path.read_text() for name in ("online", "present") for path in _CPUS.glob(name)}) > 1
    )
