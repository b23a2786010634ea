"""Reads Apple's DMS-46, and proves our rebuilt network against it."""

import logging
import shutil
import zipfile
import zlib
from pathlib import Path, PurePosixPath

import numpy as np
import torch

from mirror_perception import DEMO_CLIP
from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import ModelError
from mirror_perception.core.files import sha256
from mirror_perception.core.materials import INDEX_OF
from mirror_perception.inference.backends.pytorch import TorchScriptRunner
from mirror_perception.inference.models.inputs import network_inputs
from mirror_perception.inference.models.manifest import Manifest, describe_graph
from mirror_perception.recordings.folder import FrameFolder
from mirror_training.checkpoint import FILE_NAME, Checkpoint, reject_placeholder
from mirror_training.export.folders import IMPORTED, finish, write_model
from mirror_training.export.samples import Samples
from mirror_training.importing.releases import DMS46_MODULE_SHA256, DMS46_URL
from mirror_training.networks.dms46 import Dms46
from mirror_training.networks.transfer import RESIDUAL_RULES, Rule, transfer

TERMS = (
    "DMS-46 is by Upchurch and Niu (ECCV 2022), copyright Apple Inc. Apple's licence allows use "
    "and redistribution of the model; the labels that it was trained on are CC BY-NC 4.0. See "
    "https://github.com/apple/ml-dms-dataset. Its skin and hair labels can be personal data: "
    "material_classes limits output to the materials that you need."
)
_LEAST_AGREEMENT = 0.999
_LARGEST_MODULE = 2**30
_RULES: list[Rule] = [
    (r"backbone", "encoder"),
    (r"stem\.(\d)\.conv", lambda match: f"conv{int(match[1]) + 1}"),
    (r"stem\.(\d)\.norm", lambda match: f"bn{int(match[1]) + 1}"),
    *RESIDUAL_RULES,
    (r"pyramid\.(\d)\.conv", r"decoder.ppm.\1.1"),
    (r"pyramid\.(\d)\.norm", r"decoder.ppm.\1.2"),
    (r"fuse\.conv", "decoder.conv_last.0"),
    (r"fuse\.norm", "decoder.conv_last.1"),
    (r"classify", "decoder.conv_last.4"),
]

_log = logging.getLogger(__name__)


def write_dms46(path: Path, samples: Samples, out: Path) -> Manifest:
    """Fills a model folder with the rebuilt network or, if that differs, with the module itself."""
    file = _extract(path, out / "DMS46_v1.pt")
    checksum = sha256(file)
    if checksum != DMS46_MODULE_SHA256:
        _log.warning("%s does not have the checksum that we know for Apple's release", path)
    origin = f"{IMPORTED}{path.name}; the module's SHA-256 is {checksum}."
    module, network = TorchScriptRunner(file, torch.device("cpu")), Dms46()
    cases = [(inputs, _labels(module, inputs, path)) for inputs in _test_inputs(network)]

    differences = transfer(network, module.module.state_dict(), _RULES)
    finding = str(differences)
    if differences.fit:
        predict = network.predict
        agreement = min(np.mean(predict(inputs)["materials"] == labels) for inputs, labels in cases)
        finding = f"the rebuilt network gives the module's label on {agreement:.3%} of pixels"
        finding += f"; {differences}" if differences.unused else ""
        if agreement >= _LEAST_AGREEMENT:
            _log.info("At 4:3, 16:9 and portrait sizes, %s", finding)
            file.unlink()
            checkpoint = Checkpoint(network.name, {}, network.state_dict(), origin, TERMS)
            checkpoint.save(out / FILE_NAME)
            return write_model(checkpoint, samples, out)

    _log.warning(
        "%s is not built as we expected: %s.\nThe module itself is installed in place of our "
        "network. It needs torch, has no TensorRT form, and gives no scores for second_opinion.",
        path,
        finding,
    )
    manifest = Manifest(
        name=network.name,
        inputs=network.inputs,
        outputs=("materials",),
        classes=network.classes,
        torchscript=describe_graph(file),
        origin=f"{origin} It is served as it is, since it differs from ours: {finding}.",
        terms=TERMS,
    )
    return finish(out, manifest)


def _extract(path: Path, target: Path) -> Path:
    """Copies the module out of Apple's zip. TorchScript is a zip too, and is copied whole."""
    reject_placeholder(path)
    try:
        with zipfile.ZipFile(path) as archive:
            members = {PurePosixPath(item.filename).name: item for item in archive.infolist()}
            if "constants.pkl" in members:
                return Path(shutil.copyfile(path, target))
            modules = [m for name, m in members.items() if name.endswith(".pt") and name[0] != "."]
            if len(modules) != 1 or modules[0].file_size > _LARGEST_MODULE:
                raise ModelError(
                    f"{path} neither is nor holds one TorchScript module; see {DMS46_URL}"
                )
            with archive.open(modules[0]) as source, target.open("wb") as file:
                shutil.copyfileobj(source, file)
            return target
    except (zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise ModelError(f"{path} is cut off, or is neither Apple's zip nor its module") from error


def _test_inputs(network: Dms46) -> list[dict[str, Array]]:
    """None is square, where a mix-up of height and width would pass."""
    clip = FrameFolder(DEMO_CLIP)
    first, second, third = (clip.read(name).color for name in clip.names[::7])
    return [network_inputs(network.inputs, c) for c in (first, second[60:420], third[:, 140:500])]


def _labels(module: TorchScriptRunner, inputs: dict[str, Array], path: Path) -> Array:
    try:
        labels = module.run(inputs, ["materials"])["materials"]
    except ModelError as error:
        raise ModelError(f"{path} is not DMS-46: {str(error).strip().splitlines()[-1]}") from error
    if labels.shape != inputs["image"].shape[:3] or not np.isin(labels, range(len(INDEX_OF))).all():
        raise ModelError(
            f"{path} is not DMS-46: it does not give a label from 0 to 45 for each pixel"
        )
    return labels
