"""Fills model folders, and installs them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace
from safetensors.torch import load_file

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError, ModelError
from mirror_perception.core.files import new_folder, sha256
from mirror_perception.core.frame import Frame
from mirror_perception.inference.models.backbone import install
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.manifest import (
    PRECISIONS,
    WEIGHTS,
    Manifest,
    describe_graph,
    read_manifest,
    write_manifest,
)
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.models.store import SHIPPED, installed_folder
from mirror_perception.inference.network import Network
from mirror_perception.inference.reference import FILE_NAME as REFERENCE
from mirror_perception.inference.reference import write_reference
from mirror_training.checkpoint import Checkpoint
from mirror_training.export.calibration import calibrate
from mirror_training.export.demo_check import check_on_demo
from mirror_training.export.precisions import write_graphs
from mirror_training.export.samples import Samples
from mirror_training.export.shared_weights import write_weights
from mirror_training.networks.base import Network as TorchNetwork
from mirror_training.networks.encoder import Encoder
from mirror_training.networks.large import Large

IMPORTED = "Imported from "
"""How the origin of released weights begins."""


def write_model(
    checkpoint: Checkpoint, samples: Samples, out: Path, backbone_folder: Path | None = None
) -> Manifest:
    network = checkpoint.build()
    if isinstance(network, Large):
        install(network.frozen_backbone, backbone_folder)
        network.encoder = Encoder(exact=True)
    if network.shares_weights:
        write_weights(checkpoint, out)
        # The graphs are checked against the weights that they hold.
        network.load_state_dict(load_file(out / WEIGHTS), strict=False)
    checks: dict[Any, Any] = write_graphs(network, samples, out)
    passed = [precision for precision, check in checks.items() if check.passed]
    files = {precision: out / f"{precision}.onnx" for precision in PRECISIONS}
    manifest = Manifest(
        name=network.name,
        inputs=network.inputs,
        outputs=network.outputs,
        classes=network.classes,
        graphs={each: describe_graph(path) for each, path in files.items() if path.exists()},
        backbone=network.frozen_backbone,
        weights_sha256=sha256(out / WEIGHTS) if network.shares_weights else None,
        cpu_precision="int8" if "int8" in passed else "fp32",
        gpu_precision="fp16" if "fp16" in passed else "fp32",
        checks=checks,
        origin=checkpoint.origin,
        terms=checkpoint.terms,
    )
    write_reference(out / REFERENCE, manifest, network.predict)
    manifest = replace(manifest, reference=describe_graph(out / REFERENCE))
    if "mirror" in manifest.outputs:
        write_manifest(out, manifest)
        calibration = calibrate(_finder(network, out), samples.labelled, checkpoint.trained_on)
        manifest = replace(manifest, calibration=calibration)
    return finish(out, manifest)


def _finder(network: TorchNetwork, folder: Path) -> Callable[[Frame], Array]:
    """Gives the mirror map that the exported model does on a CPU."""
    if not isinstance(network, Large):
        exported = Network(Model(folder), "onnxruntime")
        return lambda frame: exported.infer(frame, ["mirror"])["mirror"]
    # These features are INT8 too, and are kept for the next export.
    network.encoder = Encoder()

    def find(frame: Frame) -> Array:
        metres = frame.depth.metres if frame.depth else None
        inputs = network_inputs(network.inputs, frame.color, metres)
        return np.asarray(network.predict(inputs)["mirror"][0])

    return find


def finish(out: Path, manifest: Manifest) -> Manifest:
    """Writes the manifest, with the result of the demo check."""
    write_manifest(out, manifest)
    manifest = replace(manifest, checks={**manifest.checks, "demo": check_on_demo(out, manifest)})
    write_manifest(out, manifest)
    return manifest


@contextmanager
def installing(name: str, source: Path | None = None) -> Iterator[Path]:
    """Yields a folder that becomes the installed model `name` only if the block succeeds.

    It replaces an import, which can be made again, or the model that `source` is. Nothing else.
    """
    folder = installed_folder(name)
    if name in SHIPPED:
        raise InputError(f"the name {name} stands for the model that ships; give --out")
    is_source = source is not None and source.resolve() == folder.resolve()
    if folder.exists() and not is_source and (source is not None or not _is_import(folder)):
        raise InputError(f"{folder} holds other weights; move it away first")
    with new_folder(folder, replace=True) as staging:
        yield staging


def _is_import(folder: Path) -> bool:
    try:
        return read_manifest(folder).origin.startswith(IMPORTED)
    except ModelError:
        return False
