"""A network as an fp32 ONNX graph."""

import warnings
from collections.abc import Collection
from functools import partial

import onnx
import torch
from onnx import numpy_helper
from torch import Tensor, nn
from torch.export import Dim
from torch.func import functional_call

from mirror_perception.inference.models.graphs import IR_VERSION, OPSET, quiet
from mirror_training.networks.base import Network


class _Deployed(nn.Module):
    def __init__(self, network: Network) -> None:
        super().__init__()
        self.network = network

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        return tuple(self.network.deploy(inputs).values())


class _GivenWeights(nn.Module):
    """Takes the weights as inputs, which the exporter can neither fold, merge nor rename."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self._call = partial(functional_call, _Deployed(network))

    def forward(self, inputs: dict[str, Tensor]) -> tuple[Tensor, ...]:
        weights = {f"network.{name}": tensor for name, tensor in inputs.items() if "." in name}
        return self._call(weights, (inputs,))


def trace(network: Network, example: dict[str, Tensor], outputs: list[str]) -> onnx.ModelProto:
    """`example` holds inputs for `network.deploy`, and `outputs` names what that returns.

    If the network shares its weights, each is an initializer under its own name.
    """
    network, weights = network.eval().tuned().eval(), {}
    if network.shares_weights:
        weights = {k: v for k, v in network.state_dict().items() if v.is_floating_point()}
    any_size = {"inputs": {"image": {1: Dim.DYNAMIC, 2: Dim.DYNAMIC}}}
    with warnings.catch_warnings(), quiet():
        warnings.simplefilter("ignore")
        program = torch.onnx.export(
            (_GivenWeights if weights else _Deployed)(network).eval(),
            (),
            kwargs={"inputs": example | weights},
            input_names=[*example, *weights],
            output_names=outputs,
            dynamic_shapes=any_size if network.inputs["image"].keep_aspect else None,
            opset_version=OPSET,
            dynamo=True,
            verbose=False,
        )
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    model.ir_version = IR_VERSION
    graph = model.graph
    del graph.input[len(example) :]
    graph.initializer.extend(numpy_helper.from_array(v.numpy(), k) for k, v in weights.items())
    _name_linears(graph, weights)
    # The exporter's notes hold stack traces, and with them the paths of the exporting machine.
    values = (*graph.input, *graph.output, *graph.value_info, *graph.initializer)
    for item in (graph, *graph.node, *values):
        item.ClearField("metadata_props")
        item.ClearField("doc_string")
    return model


def _name_linears(graph: onnx.GraphProto, weights: Collection[str]) -> None:
    """After their weights, by which INT8 chooses among them."""
    source = {name: name for name in weights}
    for node in graph.node:
        found = [source[name] for name in node.input if name in source]
        if found and node.op_type in ("Mul", "Slice", "Transpose", "Unsqueeze"):
            source[node.output[0]] = found[-1]
        elif found and node.op_type == "MatMul":
            node.name = f"{found[-1]}/{node.name}"
