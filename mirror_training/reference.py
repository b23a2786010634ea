"""Times what `mirror-perception bench` compares with: MirrorNet and DMS-46 in eager fp32 PyTorch,
with the dense CRF. `python -m mirror_training.reference MIRRORNET DMS46` takes two model folders,
and fills those that do not exist with untrained models. Its last line is the seconds a frame,
with the CRF and without."""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median

import cv2
import onnx
import torch
from torch import Tensor, nn

from mirror_perception.core.files import new_folder
from mirror_perception.core.frame import Frame
from mirror_perception.detection.refinement import dense_crf
from mirror_perception.inference.models.graphs import keep_outputs, to_half
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.manifest import (
    PRECISIONS,
    Manifest,
    describe_graph,
    read_manifest,
    write_manifest,
)
from mirror_training.export.samples import read_samples
from mirror_training.export.static_int8 import quantize_convolutions
from mirror_training.export.tracing import trace
from mirror_training.networks.base import Network
from mirror_training.networks.dms46 import Dms46
from mirror_training.networks.mirrornet import MirrorNet

_UNTRAINED = "Untrained, for timing only."
_RUNS = 3


def main(folders: list[Path]) -> None:
    torch.manual_seed(0)
    frames, networks = read_samples().rendered, [MirrorNet(), Dms46()]
    for network, folder in zip(networks, folders, strict=True):
        if not folder.exists():
            print(f"Exporting an untrained {network.name}. This happens once.", file=sys.stderr)
            _write_untrained(network, frames, folder)
    device = "cuda" if torch.cuda.is_available() else "cpu"
    mirrors, materials = (network.to(device).predict for network in networks)
    color, size = frames[-1].color, frames[-1].size
    probability = cv2.resize(mirrors(network_inputs(networks[0].inputs, color))["mirror"][0], size)
    seconds = {
        "MirrorNet": _seconds(lambda: mirrors(network_inputs(networks[0].inputs, color))),
        "DMS-46": _seconds(lambda: materials(network_inputs(networks[1].inputs, color))),
        "CRF": _seconds(lambda: dense_crf(color, probability)),
    }
    parts = " + ".join(f"{name} {1000 * taken:.0f}" for name, taken in seconds.items())
    print(f"Reference, eager fp32 PyTorch on {device}, untrained: {parts}")
    for manifest in (m for m in map(read_manifest, folders) if m.origin == _UNTRAINED):
        print(f"{manifest.name} below is untrained too: times hold; agreement is only a hint.")
    print(sum(seconds.values()), seconds["MirrorNet"] + seconds["DMS-46"])


def _seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(1 + _RUNS):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return median(times[1:])


def _write_untrained(network: Network, frames: list[Frame], folder: Path) -> None:
    inputs = [network_inputs(network.inputs, frame.color) for frame in frames]
    # Norms that fit a picture keep activations in the range that trained weights would.
    with torch.no_grad():
        for name, layer in network.named_modules():
            if isinstance(layer, nn.BatchNorm2d):
                layer.momentum = 1.0
                # At full strength, a stack of random residual blocks magnifies any rounding.
                layer.weight.fill_(0.1 if name.endswith("body.2.norm") else 1.0)
            if name.endswith("predict") and isinstance(layer.bias, Tensor):
                # It then finds no mirror, rather than thousands of specks.
                layer.bias.fill_(-3.0)
        network.train()(torch.cat([torch.tensor(each["image"]) for each in inputs]))
    model = trace(network, network.tensors(inputs[0]), list(network.predict(inputs[0])))
    with new_folder(folder) as out:
        onnx.save(keep_outputs(model, network.outputs), out / "fp32.onnx")
        onnx.save(to_half(model), out / "fp16.onnx")
        quantize_convolutions(out / "fp32.onnx", out / "int8.onnx", inputs)
        manifest = Manifest(
            name=network.name,
            inputs=network.inputs,
            outputs=network.outputs,
            classes=network.classes,
            graphs={name: describe_graph(out / f"{name}.onnx") for name in PRECISIONS},
            cpu_precision="int8",
            gpu_precision="fp16",
            origin=_UNTRAINED,
            terms="None.",
        )
        write_manifest(out, manifest)


if __name__ == "__main__":
    main([Path(argument) for argument in sys.argv[1:]])
