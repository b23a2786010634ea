"""Starts a backbone from timm's ImageNet weights."""

from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import load_file

from mirror_perception.core.errors import ModelError
from mirror_perception.inference.models.backbone import weights_file
from mirror_training.networks.resnet import ResNet
from mirror_training.networks.transfer import RESIDUAL_RULES, Rule, transfer

_PLAIN_STEM: list[Rule] = [(r"stem\.0\.conv", "conv1"), (r"stem\.0\.norm", "bn1")]
_DEEP_STEM: list[Rule] = [
    (r"stem\.2\.norm", "bn1"),
    (r"stem\.(\d)\.conv", lambda match: f"conv1.{3 * int(match[1])}"),
    (r"stem\.(\d)\.norm", lambda match: f"conv1.{3 * int(match[1]) + 1}"),
]


def load_imagenet(backbone: ResNet, folder: Path | None = None) -> None:
    name = backbone.design.hub_name
    path = weights_file(name, folder)
    try:
        stored = load_file(path)
    except (OSError, SafetensorError) as error:
        raise ModelError(f"{path} cannot be read as weights of {name}: {error}") from error
    stem = _DEEP_STEM if backbone.design.deep_stem else _PLAIN_STEM
    differences = transfer(backbone, stored, stem + RESIDUAL_RULES)
    if not differences.fit:
        raise ModelError(f"{path} is not {name}: {differences}")
