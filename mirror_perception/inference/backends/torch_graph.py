"""Runs an ONNX graph with torch, so that one model folder serves every backend."""

import inspect
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor

from mirror_perception.core.errors import ModelError
from mirror_perception.inference.backends.torch_operators import OPERATORS, Numbers

Tensors = dict[str, Tensor]


class TorchGraph:
    def __init__(self, model: onnx.ModelProto, device: torch.device) -> None:
        graph = model.graph
        if unknown := sorted({node.op_type for node in graph.node} - set(OPERATORS)):
            raise ModelError(f"the torch backend has no {', '.join(unknown)}")
        self._device = device
        self._steps = [_Step(node) for node in graph.node]
        self._outputs = [output.name for output in graph.output]
        self._weights = {
            tensor.name: torch.tensor(numpy_helper.to_array(tensor), device=device)
            for tensor in graph.initializer
        }

    def specialise(self, example: Mapping[str, Tensor]) -> Callable[[Tensors], Tensors]:
        """The graph for inputs of these sizes. It only launches kernels, and never waits for one.

        Whatever depends on sizes alone is worked out here, once.
        """
        values, fixed = {**self._weights, **example}, set(self._weights) | {""}
        remaining: list[tuple[_Step, list[Any]]] = []
        for step in self._steps:
            arguments = step.arguments(values)
            values[step.output] = step.call(arguments).to(self._device)
            if step.reads_only_sizes or fixed.issuperset(step.inputs):
                fixed.add(step.output)
            else:
                known = zip(step.inputs, arguments, strict=True)
                remaining.append(
                    (step, [value if name in fixed else name for name, value in known])
                )
        last_reader = {name: step for step, _ in remaining for name in step.inputs}
        settled = {name: values[name] for name in self._outputs if name in fixed}

        def run(inputs: Tensors) -> Tensors:
            live = inputs | {name: tensor.clone() for name, tensor in settled.items()}
            for step, given in remaining:
                live[step.output] = step.call([live[a] if isinstance(a, str) else a for a in given])
                for name in step.inputs:
                    if last_reader[name] is step and name not in self._outputs:
                        live.pop(name, None)
            return {name: live[name] for name in self._outputs}

        return run


class _Step:
    def __init__(self, node: onnx.NodeProto) -> None:
        operator = OPERATORS[node.op_type]
        self.inputs, self.output = list(node.input), node.output[0]
        self.reads_only_sizes = node.op_type == "Shape"
        self._is_cast = node.op_type == "Cast"
        attributes = {item.name: helper.get_attribute_value(item) for item in node.attribute}
        self._operator = partial(operator, **attributes)
        signature = inspect.signature(operator) if inspect.isfunction(operator) else None
        parameters = signature.parameters.values() if signature else ()
        self._plain = {n for n, item in enumerate(parameters) if item.annotation is Numbers}

    def arguments(self, values: Mapping[str, Tensor]) -> list[Any]:
        return [
            (values[name].tolist() if position in self._plain else values[name]) if name else None
            for position, name in enumerate(self.inputs)
        ]

    def call(self, arguments: list[Any]) -> Tensor:
        halves = [isinstance(a, Tensor) and a.dtype == torch.half and a.is_cpu for a in arguments]
        if self._is_cast or not any(halves):
            return self._operator(*arguments)
        # Few CPUs compute in fp16. Rounding each result shows the loss and overflow of a GPU.
        result = self._operator(
            *(a.float() if h else a for a, h in zip(arguments, halves, strict=True))
        )
        return result.half() if result.is_floating_point() else result
