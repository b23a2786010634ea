"""Finds a model by name or folder."""

from pathlib import Path

from mirror_perception.core.errors import ModelError
from mirror_perception.inference.models.backbone import DINOV2_BASE, installed_file
from mirror_perception.inference.models.home import home
from mirror_perception.inference.models.manifest import FILE_NAME

SHIPPED = {name: Path(__file__).parents[2] / "data" / name for name in ("compact", "large")}
"""The package holds `compact` whole, and the heads of `large`."""
PAPER_MODELS = {"mirror": "mirrornet", "materials": "dms46"}
GET_LARGE = "mirror-perception models get large"


def installed_folder(name: str) -> Path:
    return home() / "models" / name


def installed_models() -> list[str]:
    """`large` is installed once its backbone is."""
    names = {path.parent.name for path in home().glob(f"models/[!.]*/{FILE_NAME}")}
    names = names - set(SHIPPED) | {"compact"}
    if installed_file(DINOV2_BASE).is_file():
        names.add("large")
    return sorted(names)


def find_model(name: str) -> Path:
    """The folder of one of ours, of a model installed under the home folder, or `name` itself."""
    if name == "large" and name not in installed_models():
        raise ModelError(f"large is not installed; run `{GET_LARGE}`")
    if name in SHIPPED:
        return SHIPPED[name]
    for folder in (installed_folder(name), Path(name).expanduser()):
        if name and folder.is_dir():
            return folder.resolve()
    if name in PAPER_MODELS.values():
        raise ModelError(
            f"{name} is not installed in {home() / 'models'}; run `mirror-training import {name}`, "
            "or copy its model folder there"
        )
    raise ModelError(
        f"model {name!r} is neither a folder nor installed in {home() / 'models'}; "
        f"choose from {', '.join(['auto', *installed_models()])}, or give a model folder"
    )
