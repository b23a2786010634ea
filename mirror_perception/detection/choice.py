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


def choose_networks(
    names: dict[str, str], settings: Settings, *, is_survey: bool = False
) -> dict[str, Network]:
    """From a model's name, a folder or auto for each output. A shared model is one network.

    A survey has no camera to keep up with, so there auto takes `large` on a CPU too.
    """
    folders = {output: _folder_of(name, output) for output, name in names.items() if name != "auto"}
    loader = _Loader(settings)
    networks = {}
    for output in names:
        remark = ""
        if output in folders:
            network = loader.load(folders[output])
        else:
            network, reasons = _best(output, loader, is_survey)
            remark = f" (auto: {'; '.join(reasons)})"
        name = network.manifest.name
        _log.info("%s model: %s on %s%s", output.title(), name, network.backend, remark)
        networks[output] = network
    return networks


class _Loader:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._loaded: dict[Path, Network] = {}

    def load(self, folder: Path, *, needs_gpu: bool = False) -> Network:
        settings = self._settings
        if folder not in self._loaded:
            model = Model(folder, settings.backbone_folder)
            load = load_on_gpu if needs_gpu else load_network
            self._loaded[folder] = load(model, settings.backend, settings.precision)
        return self._loaded[folder]


def _best(output: str, loader: _Loader, is_survey: bool) -> tuple[Network, list[str]]:
    """The paper's network, else `large`, else `compact`, and the reasons for that."""
    reasons = []
    for name, needs_gpu in ((PAPER_MODELS[output], True), ("large", not is_survey)):
        try:
            network = _candidate(name, output, loader, needs_gpu)
        except ModelError as error:
            reasons.append(str(error))
        else:
            return network, [*reasons, f"{name} is installed and passed its check"]
    return loader.load(_folder_of("compact", output)), reasons


def _candidate(name: str, output: str, loader: _Loader, needs_gpu: bool) -> Network:
    """The error says why auto does not take it."""
    if name not in installed_models():
        raise ModelError(f"{name} is not installed")
    folder = _folder_of(name, output)
    check = read_manifest(folder).checks.get("demo")
    if check is None or not check.passed:
        finding = f": {check.finding}" if check else ""
        raise ModelError(f"{name} did not pass its check on the demo clip{finding}")
    try:
        return loader.load(folder, needs_gpu=needs_gpu)
    except ModelError as error:
        fault = "needs a GPU backend, and" if needs_gpu else "cannot run:"
        raise ModelError(f"{name} {fault} {error}") from error


def _folder_of(name: str, output: str) -> Path:
    folder = find_model(name)
    gives = read_manifest(folder).outputs
    if output not in gives:
        raise ModelError(f"model {name!r} gives {' and '.join(gives)}, not {output}")
    return folder
