"""The ONNX operators of this project's graphs, in torch.

Each takes the node's inputs, then its attributes by name. A parameter that is annotated as
`Numbers` gets plain values, since reading them from the device could not be part of a CUDA graph.
"""

from collections.abc import Callable
from functools import reduce
from typing import Annotated, Any

import torch
from onnx import TensorProto
from torch import Tensor
from torch.nn import functional

Numbers = Annotated[Any, "a number, or a list of them"]
_TYPES = {
    TensorProto.FLOAT: torch.float32,
    TensorProto.FLOAT16: torch.float16,
    TensorProto.UINT8: torch.uint8,
    TensorProto.INT32: torch.int32,
    TensorProto.INT64: torch.int64,
    TensorProto.BOOL: torch.bool,
}


def _padding(pads: list[int]) -> list[int]:
    if pads[:2] != pads[2:]:
        raise NotImplementedError(f"uneven padding {pads}")
    return pads[:2]


def _conv(x: Tensor, weight: Tensor, bias: Tensor | None = None, **given: Any) -> Tensor:
    strides, padding = given.get("strides", 1), _padding(given.get("pads", [0] * 4))
    spread, groups = given.get("dilations", 1), given.get("group", 1)
    return functional.conv2d(x, weight, bias, strides, padding, spread, groups)


def _conv_transpose(x: Tensor, weight: Tensor, bias: Tensor | None = None, **given: Any) -> Tensor:
    spacing = given["strides"], _padding(given["pads"]), given["output_padding"]
    return functional.conv_transpose2d(
        x, weight, bias, *spacing, given["group"], given["dilations"]
    )


def _max_pool(x: Tensor, **given: Any) -> Tensor:
    window = given["kernel_shape"], given["strides"], _padding(given["pads"])
    return functional.max_pool2d(x, *window, given["dilations"], bool(given["ceil_mode"]))


def _average_pool(x: Tensor, **given: Any) -> Tensor:
    window = given["kernel_shape"], given["strides"], _padding(given["pads"])
    return functional.avg_pool2d(
        x, *window, bool(given["ceil_mode"]), bool(given["count_include_pad"])
    )


def _resize(
    x: Tensor, _: None, scales: Numbers = None, sizes: Numbers = None, **given: Any
) -> Tensor:
    mapping = given["coordinate_transformation_mode"]
    if given["mode"] != b"linear" or mapping not in (b"half_pixel", b"align_corners"):
        raise NotImplementedError(f"resizing by {given['mode']} with {mapping}")
    size, scale, corners = sizes and sizes[2:], scales and scales[2:], mapping == b"align_corners"
    return functional.interpolate(x, size, scale, "bilinear", corners)


def _depth_to_space(x: Tensor, blocksize: int, mode: bytes = b"DCR") -> Tensor:
    if mode != b"CRD":
        raise NotImplementedError(f"DepthToSpace in the order {mode!r}")
    return functional.pixel_shuffle(x, blocksize)


def _gemm(a: Tensor, b: Tensor, c: Tensor, **given: Any) -> Tensor:
    a, b = a.T if given.get("transA") else a, b.T if given.get("transB") else b
    return torch.addmm(c, a, b, beta=given.get("beta", 1), alpha=given.get("alpha", 1))


def _gather(x: Tensor, indices: Tensor, axis: int = 0) -> Tensor:
    picked = x.index_select(axis, indices.flatten() % x.shape[axis])
    return picked.reshape(*x.shape[:axis], *indices.shape, *x.shape[axis:][1:])


def _slice(
    x: Tensor, starts: Numbers, ends: Numbers, axes: Numbers, steps: Numbers = None
) -> Tensor:
    index = [slice(None)] * x.ndim
    strides = [1] * len(axes) if steps is None else steps
    for start, end, axis, step in zip(starts, ends, axes, strides, strict=True):
        index[int(axis)] = slice(int(start), int(end), int(step))
    return x[tuple(index)]


def _reshape(x: Tensor, shape: Numbers, allowzero: int = 0) -> Tensor:
    return x.reshape([n if n or allowzero else x.shape[axis] for axis, n in enumerate(shape)])


def _squeeze(x: Tensor, axes: Numbers = None) -> Tensor:
    return x.squeeze(axes) if axes else x.squeeze()


def _unsqueeze(x: Tensor, axes: Numbers) -> Tensor:
    return reduce(torch.unsqueeze, sorted(axis % (x.ndim + len(axes)) for axis in axes), x)


def _range(start: Numbers, limit: Numbers, delta: Numbers) -> Tensor:
    return torch.arange(start, limit, delta)


def _clip(x: Tensor, low: Numbers = None, high: Numbers = None) -> Tensor:
    return x.clamp(low, high)


def _reduction(function: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def operator(x: Tensor, axes: Numbers, keepdims: int = 1, **_: Any) -> Tensor:
        return function(x, axes, bool(keepdims))

    return operator


OPERATORS: dict[str, Callable[..., Tensor]] = {
    "Add": torch.add,
    "And": torch.logical_and,
    "ArgMax": lambda x, axis, keepdims, **_: x.argmax(axis, bool(keepdims)),
    "AveragePool": _average_pool,
    "BatchNormalization": lambda x, scale, bias, mean, variance, epsilon, **_: (
        functional.batch_norm(x, mean, variance, scale, bias, eps=epsilon)
    ),
    "Cast": lambda x, to: x.to(_TYPES[to]),
    "Clip": _clip,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "ConvTranspose": _conv_transpose,
    "DepthToSpace": _depth_to_space,
    "Div": lambda a, b: a.div(b, rounding_mode=None if a.is_floating_point() else "trunc"),
    "Erf": torch.erf,
    "Gather": _gather,
    "Gemm": _gemm,
    "Greater": torch.gt,
    "Identity": lambda x: x,
    "LayerNormalization": lambda x, scale, bias, epsilon, **_: functional.layer_norm(
        x, scale.shape, scale, bias, epsilon
    ),
    "Less": torch.lt,
    "Log": torch.log,
    "MatMul": torch.matmul,
    "MaxPool": _max_pool,
    "Mul": torch.mul,
    "Range": _range,
    "ReduceMax": _reduction(torch.amax),
    "ReduceMean": _reduction(torch.mean),
    "ReduceSum": _reduction(torch.sum),
    "Relu": torch.relu,
    "Reshape": _reshape,
    "Resize": _resize,
    "Shape": lambda x, start=0, end=None: torch.tensor(x.shape[start:end]),
    "Sigmoid": torch.sigmoid,
    "Slice": _slice,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Squeeze": _squeeze,
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": _unsqueeze,
    "Where": torch.where,
}
