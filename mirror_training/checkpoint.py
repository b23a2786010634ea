"""A trained network on disk. It holds tensors and plain values only."""

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mirror_perception.errors import ModelError
from mirror_perception.files import new_file
from mirror_training.networks.base import Network
from mirror_training.networks.catalogue import NETWORKS

FORMAT = 1
FILE_NAME = "checkpoint.pt"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    network: str
    arguments: dict[str, Any]
    weights: dict[str, Tensor]
    origin: str
    terms: str
    training: dict[str, Any] | None = None
    """What a run needs in order to resume."""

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
    def load(cls, path: Path) -> "Checkpoint":
        """`path` is the file, or a folder that holds it."""
        path = path / FILE_NAME if path.is_dir() else path
        stored = read_tensors(path)
        try:
            if (version := stored.pop("format")) != FORMAT:
                raise ModelError(f"{path} has format {version}; this release reads {FORMAT}")
            return cls(**stored)
        except (AttributeError, LookupError, TypeError) as error:
            raise ModelError(
                f"{path} was not written by mirror-training; released weights need `import`"
            ) from error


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
