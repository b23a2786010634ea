import numpy as np
import onnx.parser
import pytest
import torch

from mirror_perception.core.errors import ModelError
from mirror_perception.core.settings import Settings
from mirror_perception.inference.backends.pytorch import TorchRunner
from mirror_perception.inference.models.graphs import to_half
from mirror_perception.pipeline import Pipeline
from support.data import DOORWAY, MIRROR, demo_frame


def graph(body):
    header = '<ir_version: 8, opset_import: ["" : 18]> g (float[N] x) => (float[N] y)'
    return onnx.parser.parse_model(f"{header} {{ {body} }}")


@pytest.mark.parametrize(("precision", "tolerance"), [("fp32", 1e-3), ("fp16", 0.05)])
def test_compact_gives_what_onnx_runtime_gives_frame_after_frame(precision, tolerance):
    reference = Pipeline(Settings(backend="onnxruntime", precision="fp32"))
    pipeline = Pipeline(Settings(backend="torch", precision=precision))
    for frame in map(demo_frame, (DOORWAY, MIRROR)):
        expected, found = reference.process(frame), pipeline.process(frame)
        assert np.abs(found.probability - expected.probability).max() < tolerance
        assert np.mean(found.materials != expected.materials) < tolerance


def test_an_fp16_overflow_shows_on_the_cpu():
    model, x = graph("s = Mul(x, x) y = Div(s, x)"), {"x": np.float32([2, 300])}
    half = TorchRunner(to_half(model), torch.device("cpu"))
    assert half.run(x, ["y"])["y"].tolist() == [2, np.inf]


def test_an_unknown_operator_is_named():
    with pytest.raises(ModelError, match="has no Sin"):
        TorchRunner(graph("y = Sin(x)"))
