"""Finds a model by name or folder."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from mirror_perception.core.errors import ModelError
from mirror_perception.inference.models.manifest import FILE_NAME

SHIPPED = Path(__file__).parents[2] / "data" / "compact"
PAPER_MODELS = {"mirror": "mirrornet", "materials": "dms46"}


def home() -> Path:
    folder = os.environ.get("MIRROR_PERCEPTION_HOME") or user_cache_path("mirror_perception")
    return Path(folder).expanduser()


def installed_folder(name: str) -> Path:
    return home() / "models" / name


def installed_models() -> list[str]:
    names = (path.parent.name for path in home().glob(f"models/[!.]*/{FILE_NAME}"))
    return sorted({"compact", *names})


def find_model(name: str) -> Path:
    """The folder of `compact`, of a model installed under the home folder, or `name` itself."""
    if name == "compact":
        return SHIPPED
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
