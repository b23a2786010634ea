"""One fp16 file of a network's weights, which all its graphs read and fine-tuning starts from."""

import json
from pathlib import Path

import onnx
import torch
from onnx import TensorProto, helper
from safetensors.torch import save_file

from mirror_perception.inference.models.graphs import keep_outputs
from mirror_perception.inference.models.manifest import WEIGHTS
from mirror_training.checkpoint import TRAINED_ON, Checkpoint

_HEADER_LENGTH = 8
"""Bytes in which a safetensors file gives the length of its JSON header."""


def write_weights(checkpoint: Checkpoint, out: Path) -> None:
    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous()
        for name, tensor in checkpoint.weights.items()
    }
    tensors[TRAINED_ON] = torch.tensor(checkpoint.trained_on, dtype=torch.int64)
    save_file(tensors, out / WEIGHTS, {"arguments": json.dumps(checkpoint.arguments)})
    # The library makes it readable by its owner alone, and robots run as other users.
    (out / WEIGHTS).chmod(0o644)


def referring_to_weights(model: onnx.ModelProto, folder: Path) -> onnx.ModelProto:
    """In place: each initializer that the folder's file holds becomes ONNX external data there."""
    with (folder / WEIGHTS).open("rb") as file:
        length = int.from_bytes(file.read(_HEADER_LENGTH), "little")
        header = json.loads(file.read(length))
    graph = model.graph
    for tensor in graph.initializer:
        if (name := tensor.name.removesuffix("/half")) in header:
            start, end = header[name]["data_offsets"]
            place = {"location": WEIGHTS, "offset": _HEADER_LENGTH + length + start}
            for key, value in (place | {"length": end - start}).items():
                tensor.external_data.add(key=key, value=str(value))
            if tensor.data_type == TensorProto.FLOAT:
                tensor.name, tensor.data_type = f"{name}/half", TensorProto.FLOAT16
                graph.node.append(
                    helper.make_node("Cast", [tensor.name], [name], to=TensorProto.FLOAT)
                )
            tensor.ClearField("raw_data")
            tensor.data_location = TensorProto.EXTERNAL
    graph.ClearField("value_info")
    return keep_outputs(model, [output.name for output in graph.output])
