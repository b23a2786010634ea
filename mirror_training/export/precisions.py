"""Writes a network's graph in each precision, and checks each against PyTorch."""

import logging
from copy import deepcopy
from pathlib import Path

import onnx
import torch

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import size_of
from mirror_perception.core.errors import ModelError
from mirror_perception.core.frame import Frame
from mirror_perception.inference.agreement import LIMITS, Agreement
from mirror_perception.inference.backends import Runner
from mirror_perception.inference.backends.onnx_runtime import OnnxRuntimeRunner, open_int8
from mirror_perception.inference.backends.pytorch import TorchRunner
from mirror_perception.inference.models.graphs import keep_outputs, quantize_linears, to_half
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.joining import in_precision, joined
from mirror_perception.inference.models.manifest import Backbone, Check, Precision
from mirror_training.export.samples import Samples
from mirror_training.export.shared_weights import referring_to_weights
from mirror_training.export.static_int8 import quantize_convolutions
from mirror_training.export.tracing import trace
from mirror_training.networks.base import Network

_Case = tuple[dict[str, Array], dict[str, Array]]
"""Inputs, and what PyTorch made of them."""

_log = logging.getLogger(__name__)


def write_graphs(network: Network, samples: Samples, out: Path) -> dict[Precision, Check]:
    """Writes PRECISION.onnx for each check that it returns, or only fp32.onnx for heads. Shared
    weights are in `out` already."""

    def save(graph: onnx.ModelProto, path: Path) -> None:
        onnx.save(referring_to_weights(deepcopy(graph), out) if shares else graph, path)

    def inputs_of(frame: Frame) -> dict[str, Array]:
        return network_inputs(
            network.inputs, frame.color, frame.depth.metres if frame.depth else None
        )

    _log.info("Exporting %s", network.name)
    predict, shares = network.predict, network.shares_weights
    groups = {"rendered": samples.rendered, "real": samples.held_out}
    cases = {
        kind: [(i, predict(i)) for i in map(inputs_of, frames)] for kind, frames in groups.items()
    }
    example, outputs = cases["rendered"][0]
    model = trace(network, network.tensors(example), list(outputs))

    full, half, small = (out / f"{name}.onnx" for name in ("fp32", "fp16", "int8"))
    save(model, full)
    if backbone := network.frozen_backbone:
        whole = joined(model, backbone, size_of(example["image"][0]))
        checks = _check_joined(whole, backbone, cases)
    else:
        checks = {"fp32": _check("fp32", OnnxRuntimeRunner(full), cases)}
        save(to_half(model), half)
        checks["fp16"] = _check_half(half, cases)
        if samples.calibration:
            _log.info("Making the INT8 graph")
            if network.int8_linears:
                save(quantize_linears(model, network.int8_linears), small)
            else:
                quantize_convolutions(full, small, map(inputs_of, samples.calibration))
            checks["int8"] = _check("int8", open_int8(small), cases)
    if not checks["fp32"].passed:
        raise ModelError(f"the fp32 graph does not match PyTorch: {checks['fp32'].finding}")

    if "scores" in outputs:
        for path in filter(Path.exists, (full, half, small)):
            stored = onnx.load(path, load_external_data=False)
            onnx.save(keep_outputs(stored, network.outputs), path)
    return checks


def _check_joined(
    model: onnx.ModelProto, backbone: Backbone, cases: dict[str, list[_Case]]
) -> dict[Precision, Check]:
    """The graphs that the runtime will make of heads and their backbone."""
    half = TorchRunner(in_precision(model, backbone, "fp16"), torch.device("cpu"))
    checks: dict[Precision, Check] = {
        "fp32": _check("fp32", OnnxRuntimeRunner(model.SerializeToString()), cases),
        "fp16": _check("fp16", half, cases),
    }
    if cases["real"]:
        checks["int8"] = _check("int8", open_int8(in_precision(model, backbone, "int8")), cases)
    return checks


def _check_half(path: Path, cases: dict[str, list[_Case]]) -> Check:
    """ONNX Runtime computes an fp16 graph in fp32 on a CPU, and hides an overflow. It serves where
    our interpreter lacks an operator; the check of each engine then finds what it hid."""
    try:
        return _check("fp16", TorchRunner(path, torch.device("cpu")), cases)
    except ModelError as error:
        check = _check("fp16", OnnxRuntimeRunner(path), cases)
        return Check(check.passed, f"{check.finding}; overflow was not looked for, since {error}")


def _check(precision: Precision, runner: Runner, cases: dict[str, list[_Case]]) -> Check:
    _log.info("Checking %s against PyTorch", precision)
    differences = {}
    for kind, group in cases.items():
        agreement = Agreement()
        for inputs, expected in group:
            agreement.add(expected, runner.run(inputs, list(expected)))
        if group:
            differences[f"{len(group)} {kind} frames"] = agreement.difference
    findings = " and ".join(f"{value:.2%} on {frames}" for frames, value in differences.items())
    limit = LIMITS[precision]
    return Check(
        max(differences.values()) <= limit,
        f"differs from PyTorch by {findings} (limit {limit:.1%})",
    )
