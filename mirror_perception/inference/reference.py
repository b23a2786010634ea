"""One frame with the outputs that a model must give for it. A GPU can be silently wrong.

Run as a program with a model folder and a file, it writes what ONNX Runtime gives in fp32.
"""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from mirror_perception import DEMO_CLIP
from mirror_perception.core.arrays import Array
from mirror_perception.core.files import scratch_folder
from mirror_perception.inference.agreement import LIMITS, Agreement
from mirror_perception.inference.backends import Runner
from mirror_perception.inference.backends.isolation import run_isolated
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.manifest import Manifest
from mirror_perception.inference.models.model import Model

FILE_NAME = "reference.npz"
_FRAME = "0014"


@dataclass(frozen=True, eq=False)
class Reference:
    inputs: dict[str, Array]
    outputs: dict[str, Array]

    @classmethod
    def of(cls, model: Model) -> "Reference":
        """A folder that was exported without one gets it from another process."""
        if stored := model.manifest.reference:
            return cls._read(model.file(stored).path, model.manifest)
        with scratch_folder() as scratch:
            run_isolated("-m", __name__, str(model.folder), str(scratch / FILE_NAME))
            return cls._read(scratch / FILE_NAME, model.manifest)

    def difference(self, runner: Runner) -> float:
        """As `Agreement` measures it."""
        (agreement := Agreement()).add(self.outputs, runner.run(self.inputs, list(self.outputs)))
        return agreement.difference

    @classmethod
    def _read(cls, path: Path, manifest: Manifest) -> "Reference":
        with np.load(path) as stored:
            outputs = {str(name): stored[name].astype(np.float32) for name in manifest.outputs}
            return cls(_inputs(manifest, stored["jpeg"], stored["millimetres"]), outputs)


def tolerance(precision: str) -> float:
    """The frame is decoded and scaled by whichever OpenCV is here, so fp32 is not exact either."""
    return max(LIMITS[precision], LIMITS["fp16"])


def write_reference(
    path: Path, manifest: Manifest, predict: Callable[[dict[str, Array]], Mapping[str, Array]]
) -> None:
    jpeg = np.fromfile(DEMO_CLIP / "image" / f"{_FRAME}.jpg", np.uint8)
    depth = cv2.imdecode(np.fromfile(DEMO_CLIP / "depth" / f"{_FRAME}.png", np.uint8), -1)
    assert depth is not None
    outputs = predict(_inputs(manifest, jpeg, millimetres := depth[::3, ::3]))
    halves = {name: outputs[name].astype(np.float16) for name in manifest.outputs}
    np.savez_compressed(path, jpeg=jpeg, millimetres=millimetres, **halves)  # type: ignore[arg-type]


def _inputs(manifest: Manifest, jpeg: Array, millimetres: Array) -> dict[str, Array]:
    picture = cv2.imdecode(jpeg, cv2.IMREAD_COLOR)
    assert picture is not None
    color = cv2.cvtColor(picture, cv2.COLOR_BGR2RGB)
    return network_inputs(manifest.inputs, color, millimetres / np.float32(1000))


if __name__ == "__main__":
    from mirror_perception.inference.backends.onnx_runtime import OnnxRuntimeRunner

    source = Model(Path(sys.argv[1]))
    exact, names = OnnxRuntimeRunner(source.graph("fp32").path), source.manifest.outputs
    write_reference(Path(sys.argv[2]), source.manifest, lambda inputs: exact.run(inputs, names))
