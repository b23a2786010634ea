"""A trained network on disk. It holds tensors and plain values only."""

import pickle
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from mirror_perception.errors import ModelError
from mirror_perception.files import new_file

FORMAT = 1
FILE_NAME = "checkpoint.pt"


@dataclass(frozen=True, eq=False)
class Checkpoint:
    network: str
    arguments: dict[str, Any]
    weights: dict[str, Tensor]
    origin: str

    def save(self, path: Path) -> None:
        with new_file(path) as staging:
            torch.save({"format": FORMAT, **vars(self)}, staging)

    @classmethod
    def load(cls, path: Path) -> "Checkpoint":
        """`path` is the file, or the folder of a training run."""
        path = path / FILE_NAME if path.is_dir() else path
        if not path.exists():
            raise ModelError(f"{path} does not exist")
        try:
            stored = torch.load(path, map_location="cpu", weights_only=True)
            if (version := stored.pop("format")) != FORMAT:
                raise ModelError(f"{path} has format {version}; this release reads {FORMAT}")
            return cls(**stored)
        except (pickle.UnpicklingError, EOFError, OSError, RuntimeError) as error:
            raise ModelError(f"{path} is cut off or is not a checkpoint") from error
        except (AttributeError, LookupError, TypeError) as error:
            raise ModelError(f"{path} was not written by mirror-training train") from error
