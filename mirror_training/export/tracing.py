"""A network as an fp32 ONNX graph."""

import warnings

import onnx
import torch
from torch import Tensor, nn
from torch.export import Dim

from mirror_perception.segmentation.dinov2 import IR_VERSION, OPSET
from mirror_perception.segmentation.graphs import quiet
from mirror_training.networks.base import Network


class _Deployed(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        return tuple(self.network.deploy(inputs).values())


def trace(network: Network, example: dict[str, Tensor], outputs: list[str]) -> onnx.ModelProto:
    """`example` holds inputs for `network.deploy`, and `outputs` names what that returns."""
    any_size = {"inputs": {"image": {1: Dim.DYNAMIC, 2: Dim.DYNAMIC}}}
    with warnings.catch_warnings(), quiet():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            _Deployed(network.eval().tuned()).eval(),
            (),
            kwargs={"inputs": example},
            input_names=list(example),
            output_names=outputs,
            dynamic_shapes=any_size if network.inputs["image"].keep_aspect else None,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    model.ir_version = IR_VERSION
    # The exporter's notes hold stack traces, and with them the paths of the exporting machine.
    graph = model.graph
    values = (*graph.input, *graph.output, *graph.value_info, *graph.initializer)
    for item in (graph, *graph.node, *values):
        item.ClearField("metadata_props")
        item.ClearField("doc_string")
    return model
