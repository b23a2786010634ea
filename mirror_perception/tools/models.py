"""Lists the installed models, gets `large`, and readies them for a robot without a network."""

from collections.abc import Sequence
from pathlib import Path

from mirror_perception.core.errors import InputError, ModelError
from mirror_perception.core.settings import Settings
from mirror_perception.inference.backends.engines import build_engine, engine_path
from mirror_perception.inference.backends.hardware import gpu_name
from mirror_perception.inference.models.backbone import install
from mirror_perception.inference.models.manifest import Manifest, read_manifest
from mirror_perception.inference.models.model import Model
from mirror_perception.inference.models.store import (
    GET_LARGE,
    PAPER_MODELS,
    SHIPPED,
    find_model,
    installed_models,
)
from mirror_perception.inference.network import load_network


def list_models(names: Sequence[str]) -> None:
    for name in names or installed_models():
        folder = find_model(name)
        try:
            print(f"{name}: {folder}\n{describe(read_manifest(folder))}")
        except ModelError as error:
            print(f"{name}: {error}")
    if not names and "large" not in installed_models():
        print(f"large: not installed; run `{GET_LARGE}`")


def get_models(names: Sequence[str], settings: Settings) -> None:
    """Installs the backbone of each, and then prepares it."""
    if not names:
        raise InputError(f"name the model to get, as in `{GET_LARGE}`")
    for name in names:
        if name in PAPER_MODELS.values():
            raise InputError(f"{name} comes from its authors: `mirror-training import {name}`")
        model = Model(SHIPPED.get(name) or find_model(name), settings.backbone_folder)
        if backbone := model.manifest.backbone:
            print(f"{backbone.name}: verified, in {install(backbone, model.backbone_folder)}")
        print(f"Terms of {name}: {model.manifest.terms}")
    prepare_models(names, settings)


def describe(manifest: Manifest) -> str:
    defaults = f"{manifest.gpu_precision} on a GPU, {manifest.cpu_precision} on a CPU"
    lines = [
        f"Gives: {', '.join(manifest.outputs)}",
        "Runs on: torch alone" if manifest.torchscript else f"Default precision: {defaults}",
        *(
            f"Check of {name}: {'passed' if check.passed else 'FAILED'}; {check.finding}"
            for name, check in manifest.checks.items()
        ),
        *([_calibration(manifest)] if "mirror" in manifest.outputs else []),
        f"Origin: {manifest.origin}",
        f"Terms: {manifest.terms}",
    ]
    return "\n".join(f"  {line}" for line in lines)


def _calibration(manifest: Manifest) -> str:
    if manifest.calibration is None:
        return "Not calibrated: mirror_threshold applies to each pixel"
    return f"Calibrated {manifest.calibration.finding}"


def prepare_models(names: Sequence[str], settings: Settings) -> None:
    for name in names or installed_models():
        model = Model(find_model(name), settings.backbone_folder)
        if settings.backend == "tensorrt" and gpu_name() is None:
            engine = prepare_engine(model, settings.precision)
            print(f"{name}: built {engine}, but there is no GPU to try it on")
        else:
            network = load_network(model, settings.backend, settings.precision)
            print(f"{name}: ready on {network.backend}")


def prepare_engine(model: Model, precision: str = "auto") -> Path:
    graph = model.graph(model.precision(precision, on_gpu=True))
    build_engine(graph, unless_cached=True)
    return engine_path(graph)
