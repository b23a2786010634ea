import numpy as np
import onnx
import onnx.parser

from mirror_perception.inference.backends.onnx_runtime import OnnxRuntimeRunner, open_int8
from mirror_perception.inference.models.graphs import to_half
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.models.store import SHIPPED
from mirror_perception.inference.reference import Reference
from mirror_training.export.precisions import _check_half


def test_an_operator_that_our_interpreter_lacks_does_not_stop_an_export(tmp_path):
    header = '<ir_version: 8, opset_import: ["" : 18]> g (float[1,2,2] x) => (float[1,2,2] mirror)'
    onnx.save(to_half(onnx.parser.parse_model(f"{header} {{ mirror = Sin(x) }}")), tmp_path / "g")
    x = np.full((1, 2, 2), 0.5, np.float32)
    check = _check_half(tmp_path / "g", {"rendered": [({"x": x}, {"mirror": np.sin(x)})]})
    assert check.passed
    assert "overflow was not looked for, since the torch backend has no Sin" in check.finding


def test_the_rewrites_for_the_cpu_change_no_result():
    model = Model(SHIPPED["compact"])
    path, inputs = model.graph("int8").path, Reference.of(model).inputs
    plain = Reference(inputs, OnnxRuntimeRunner(path).run(inputs, model.manifest.outputs))
    assert plain.difference(open_int8(path)) < 0.02
