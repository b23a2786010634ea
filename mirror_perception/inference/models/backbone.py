"""Gets a backbone's weights, from the model hub or from a folder that the user gives."""

from pathlib import Path

import msgspec
from safetensors.numpy import load_file

from mirror_perception.core.activity import doing
from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import ModelError
from mirror_perception.core.states import State
from mirror_perception.inference.models.manifest import verified


class Backbone(msgspec.Struct, frozen=True):
    name: str
    revision: str
    sha256: str


DINOV2_SMALL = Backbone(
    name="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
_FILE_NAME = "model.safetensors"


def load_weights(backbone: Backbone, folder: Path | None = None) -> dict[str, Array]:
    path = weights_file(backbone.name, folder, backbone.revision)
    remedy = f"put {_FILE_NAME} of {backbone.name} there" if folder else "delete it and try again"
    return load_file(verified(path, backbone.sha256, remedy))


def weights_file(name: str, folder: Path | None, revision: str | None = None) -> Path:
    if folder is not None:
        return folder / _FILE_NAME
    # Imported late: a robot never needs it.
    from huggingface_hub import hf_hub_download

    try:
        with doing(State.DOWNLOADING, f"Downloading {name}. This happens once"):
            return Path(hf_hub_download(name, _FILE_NAME, revision=revision))
    # The hub's client lets the errors of whichever HTTP library it uses through.
    except Exception as error:
        raise ModelError(
            f"{name} could not be downloaded ({error}). Connect to the internet once, or "
            f"copy its {_FILE_NAME} into a folder and name that folder as `backbone_folder`"
        ) from error
