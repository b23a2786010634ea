"""Small model folders and commands for tests."""

import json
from pathlib import Path

import msgspec
import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from mirror_perception.inference.backends.engines import engine_path
from mirror_perception.inference.models.manifest import (
    Input,
    Manifest,
    describe_graph,
    write_manifest,
)
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.models.store import find_model
from mirror_perception.tools.main import main as runtime


def training(*words):
    from mirror_training.cli.main import main

    return main(list(map(str, words)))


def constant_model(folder, name, classes=(), **maps):
    """A model that gives the same (h, w) maps for every picture."""
    folder.mkdir(parents=True)
    values = [numpy_helper.from_array(np.array(m)[None], f"{key}_map") for key, m in maps.items()]
    nodes = [helper.make_node("Identity", [f"{key}_map"], [key]) for key in maps]
    image = helper.make_tensor_value_info("image", TensorProto.UINT8, [1, 32, 32, 3])
    outputs = [
        helper.make_tensor_value_info(k, v.data_type, v.dims)
        for k, v in zip(maps, values, strict=True)
    ]
    graph = helper.make_graph(nodes, name, [image], outputs, values)
    onnx.save(
        helper.make_model(graph, opset_imports=[helper.make_opsetid("", 18)], ir_version=8),
        folder / "fp32.onnx",
    )
    manifest = Manifest(
        name=name,
        inputs={"image": Input(32, 32)},
        outputs=tuple(maps),
        classes=tuple(classes),
        graphs={"fp32": describe_graph(folder / "fp32.onnx")},
        origin="A test.",
        terms="None.",
    )
    write_manifest(folder, manifest)
    return folder


def fragile_model(folder, mirror):
    """It gives the map `mirror`, but for a black picture it divides by zero."""
    constant_model(folder, "fragile", mirror=mirror)
    model = onnx.load(folder / "fp32.onnx")
    del model.graph.node[:]
    model.graph.node.extend(
        [
            helper.make_node("Cast", ["image"], ["levels"], to=TensorProto.FLOAT),
            helper.make_node("ReduceMax", ["levels"], ["top"], keepdims=0),
            helper.make_node("Mul", ["mirror_map", "top"], ["scaled"]),
            helper.make_node("Div", ["scaled", "top"], ["mirror"]),
        ]
    )
    onnx.save(model, folder / "fp32.onnx")
    edit_manifest(
        folder, graphs={"fp32": msgspec.to_builtins(describe_graph(folder / "fp32.onnx"))}
    )
    return folder


def edit_manifest(folder, **changes):
    path = Path(folder) / "manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def engine_of(name):
    """Builds an FP16 engine with the command that users run."""
    assert (
        runtime(["models", "prepare", str(name), "--backend", "tensorrt", "--precision", "fp16"])
        == 0
    )
    return engine_path(Model(find_model(str(name))).graph("fp16"))
