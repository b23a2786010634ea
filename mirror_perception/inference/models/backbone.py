"""Installs a backbone's weights, from the model hub or from a folder that the user gives."""

import shutil
from pathlib import Path, PurePosixPath

from safetensors.numpy import load_file

from mirror_perception.core.activity import doing
from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import ModelError
from mirror_perception.core.files import new_file, sha256
from mirror_perception.core.states import State
from mirror_perception.inference.models.home import home, writing_at_home
from mirror_perception.inference.models.manifest import Backbone, verified

DINOV2_SMALL = Backbone(
    name="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
)
DINOV2_BASE = Backbone(
    name="facebook/dinov2-base",
    revision="f9e44c814b77203eaa57a6bdbbd535f21ede1415",
    sha256="d73036b56966966d07975d696bde331762f37297e2f095de8cea0040c3aa0841",
)
_FILE_NAME = "model.safetensors"


def installed_file(backbone: Backbone) -> Path:
    """Where it is, once it is installed."""
    name = PurePosixPath(backbone.name).name
    return home() / "backbones" / f"{name}-{backbone.sha256[:12]}.safetensors"


def install(backbone: Backbone, folder: Path | None = None) -> Path:
    """Does nothing if a sound copy is installed. A file that fails its checksum never is."""
    target = installed_file(backbone)
    if target.is_file() and sha256(target) == backbone.sha256:
        return target
    source = weights_file(backbone.name, folder, backbone.revision)
    remedy = f"put {_FILE_NAME} of {backbone.name} there"
    if folder is None:
        # The hub's client would hand the same bad file out again for as long as its blob is there.
        remedy = f"delete {source.resolve()} and try again"
    verified(source, backbone.sha256, remedy)
    with writing_at_home(backbone.name), new_file(target) as staging:
        shutil.copyfile(source, staging)
    return target


def load_weights(backbone: Backbone, folder: Path | None = None) -> dict[str, Array]:
    return load_file(install(backbone, folder))


def weights_file(name: str, folder: Path | None, revision: str | None = None) -> Path:
    if folder is not None:
        return folder if folder.is_file() else folder / _FILE_NAME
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
