"""Times `compact` beside its bare backbone, turn by turn in one run, on ONNX Runtime."""

import tempfile
import time
from pathlib import Path
from statistics import median

import onnx

from mirror_perception import DEMO_CLIP
from mirror_perception.backends.onnx_runtime import OnnxRuntimeRunner
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.segmentation.backbone import DINOV2_SMALL, load_weights
from mirror_perception.segmentation.dinov2 import build_backbone
from mirror_perception.segmentation.graphs import quantize_backbone
from mirror_perception.segmentation.inputs import network_inputs
from mirror_perception.segmentation.manifest import Precision
from mirror_perception.segmentation.model import Model
from mirror_perception.segmentation.store import SHIPPED

PRECISIONS: tuple[Precision, ...] = ("fp32", "int8")


def main(scratch: Path) -> None:
    model, frame = Model(SHIPPED), FrameFolder(DEMO_CLIP).read("0014")
    image = model.manifest.inputs["image"]
    assert frame.depth is not None
    inputs = network_inputs(model.manifest.inputs, frame.color, frame.depth.metres)
    weights, size = load_weights(DINOV2_SMALL), (image.width, image.height)
    onnx.save(build_backbone(weights, size, DINOV2_SMALL.layers), scratch / "fp32.onnx")
    quantize_backbone(scratch / "fp32.onnx", scratch / "int8.onnx")
    for precision in PRECISIONS:
        bare = OnnxRuntimeRunner(scratch / f"{precision}.onnx")
        whole, ratios = OnnxRuntimeRunner(model.graph(precision).path), []
        for _ in range(20):
            start = time.perf_counter()
            bare.run({"image": inputs["image"]}, ["features"])
            middle = time.perf_counter()
            whole.run(inputs, model.manifest.outputs)
            ratios.append((time.perf_counter() - middle) / (middle - start))
        print(f"{precision}: {median(ratios):.2f} times the bare backbone")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder))
