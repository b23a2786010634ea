"""Chooses the model for each output, loads it once, and says why."""

import logging
from pathlib import Path

from mirror_perception.core.errors import ModelError
from mirror_perception.core.settings import Settings
from mirror_perception.inference.models.manifest import read_manifest
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.models.store import PAPER_MODELS, find_model, installed_models
from mirror_perception.inference.network import Network, load_network, load_on_gpu

_log = logging.getLogger(__name__)


def choose_networks(names: dict[str, str], settings: Settings) -> dict[str, Network]:
    """From a model's name, a folder or auto for each output. A shared model is one network."""
    folders = {output: _folder_of(name, output) for output, name in names.items()}
    loaded: dict[Path, Network] = {}
    networks = {}
    for output, folder in folders.items():
        reason = ""
        if names[output] == "auto":
            try:
                networks[output] = _paper_network(output, settings)
                reason = " (auto: it is installed, passed its check, and runs on the GPU)"
            except ModelError as error:
                reason = f" (auto: {error})"
        if output not in networks:
            if folder not in loaded:
                model = Model(folder, settings.backbone_folder)
                loaded[folder] = load_network(model, settings.backend, settings.precision)
            networks[output] = loaded[folder]
        name, backend = networks[output].manifest.name, networks[output].backend
        _log.info("%s model: %s on %s%s", output.title(), name, backend, reason)
    return networks


def _folder_of(name: str, output: str) -> Path:
    folder = find_model("compact" if name == "auto" else name)
    gives = read_manifest(folder).outputs
    if output not in gives:
        raise ModelError(f"model {name!r} gives {' and '.join(gives)}, not {output}")
    return folder


def _paper_network(output: str, settings: Settings) -> Network:
    """The error says why auto does not take it."""
    name = PAPER_MODELS[output]
    if name not in installed_models():
        raise ModelError(f"{name} is not installed")
    model = Model(_folder_of(name, output), settings.backbone_folder)
    check = model.manifest.checks.get("demo")
    if check is None or not check.passed:
        finding = f": {check.finding}" if check else ""
        raise ModelError(f"{name} did not pass its check on the demo clip{finding}")
    try:
        return load_on_gpu(model, settings.backend, settings.precision)
    except ModelError as error:
        raise ModelError(f"{name} needs a GPU backend, and {error}") from error
