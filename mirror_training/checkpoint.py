"""A trained network on disk. It holds tensors and plain values only."""

import json
import warnings
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors import safe_open
from safetensors.torch import load_file
from torch import Tensor

from mirror_perception.core.errors import ModelError
from mirror_perception.core.files import new_file
from mirror_perception.inference.models.manifest import FILE_NAME as MANIFEST
from mirror_perception.inference.models.manifest import WEIGHTS, read_manifest, verified
from mirror_training.migration import upgraded_checkpoint
from mirror_training.networks.base import Network
from mirror_training.networks.catalogue import NETWORKS

FORMAT = 2
FILE_NAME = "checkpoint.pt"
TRAINED_ON = "trained_on"
"""The tensor in which shared weights keep that field."""


@dataclass(frozen=True, eq=False)
class Checkpoint:
    network: str
    arguments: dict[str, Any]
    weights: dict[str, Tensor]
    origin: str
    terms: str
    training: dict[str, Any] | None = None
    """What a run needs in order to resume."""
    trained_on: list[int] = field(default_factory=list)
    """The fingerprints of the pictures that taught it mirrors, which must not calibrate it."""

    def build(self) -> Network:
        try:
            network = NETWORKS[self.network](**self.arguments)
            network.load_state_dict(self.weights)
        except (KeyError, TypeError, RuntimeError) as error:
            raise ModelError(f"the checkpoint does not fit {self.network}: {error}") from error
        return network.eval()

    def save(self, path: Path) -> None:
        with new_file(path) as staging:
            torch.save({"format": FORMAT, **vars(self)}, staging)

    @classmethod
    def load(cls, path: Path, backbone_folder: Path | None = None) -> "Checkpoint":
        """`path` is the file, a folder that holds it, or a model folder with shared weights."""
        if (path / MANIFEST).exists() and not (path / FILE_NAME).exists():
            return cls._of_model(path)
        path = path / FILE_NAME if path.is_dir() else path
        stored = read_tensors(path)
        try:
            if (version := stored.pop("format")) not in (1, FORMAT):
                raise ModelError(f"{path} has format {version}; this release reads 1 to {FORMAT}")
            return cls(**upgraded_checkpoint(stored, backbone_folder) if version == 1 else stored)
        except (AttributeError, LookupError, TypeError) as error:
            raise ModelError(
                f"{path} was not written by mirror-training; released weights need `import`"
            ) from error

    @classmethod
    def _of_model(cls, folder: Path) -> "Checkpoint":
        manifest = read_manifest(folder)
        if manifest.weights_sha256 is None:
            raise ModelError(
                f"{folder} is a finished model and has no {FILE_NAME}; copy it as it is, or take "
                "the run that it was exported from"
            )
        path = verified(folder / WEIGHTS, manifest.weights_sha256, "install the model again")
        with safe_open(path, "pt") as file:
            arguments = json.loads(file.metadata()["arguments"])
        weights = load_file(path)
        seen = weights.pop(TRAINED_ON).tolist()
        return cls(manifest.name, arguments, weights, manifest.origin, manifest.terms, None, seen)


def read_tensors(path: Path) -> Any:
    """What `torch.save` wrote, provided that it is only tensors and plain values."""
    reject_placeholder(path)
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            return torch.load(path, map_location="cpu", weights_only=True)
    # A damaged pickle can raise nearly anything.
    except Exception as error:
        raise ModelError(f"{path} is cut off, or is not a PyTorch file of weights alone") from error


def reject_placeholder(path: Path) -> None:
    """Names what failed downloads leave in the place of weights."""
    if not path.is_file():
        raise ModelError(f"{path} is not a file" if path.exists() else f"{path} does not exist")
    with path.open("rb") as file:
        start = file.read(256).lstrip(b"\xef\xbb\xbf \t\r\n")
    if not start:
        raise ModelError(f"{path} is empty; download it again")
    if start.startswith(b"<"):
        raise ModelError(f"{path} is a web page, not weights; download the file in a browser")
    if start.startswith(b"version https://git-lfs"):
        raise ModelError(f"{path} is a Git LFS pointer, not weights; run `git lfs pull`")
