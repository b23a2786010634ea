"""Finds a model by name or folder, and readies it on first use."""

import logging
import os
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from mirror_perception.errors import ModelError
from mirror_perception.segmentation.manifest import FILE_NAME, read_manifest, sha256

SHIPPED = Path(__file__).parents[1] / "data" / "compact"
PAPER_MODELS = {"mirror": "mirrornet", "materials": "dms46"}

_log = logging.getLogger(__name__)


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


def prepare(folder: Path, backbone_folder: Path | None = None) -> Path:
    """A folder that can run as it is: `folder`, or its heads joined to their backbone."""
    manifest = read_manifest(folder)
    if manifest.backbone is None:
        return folder
    target = home() / "prepared" / f"{manifest.name}-{sha256(folder / FILE_NAME)[:12]}"
    if target.exists():
        return target
    # Imported late: a robot whose model is ready never loads the hub client or the quantiser.
    from mirror_perception.segmentation.assembly import assemble

    _log.info("Preparing %s in %s. This happens once.", manifest.name, target)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        # Two cameras' nodes start at the same moment.
        with FileLock(target.parent / f".{target.name}.lock"):
            if not target.exists():
                assemble(folder, target, backbone_folder)
    except OSError as error:
        raise ModelError(
            f"{manifest.name} cannot be prepared in {target.parent} ({error.strerror}); "
            "set MIRROR_PERCEPTION_HOME to a writable folder with 250 MB free"
        ) from error
    return target
