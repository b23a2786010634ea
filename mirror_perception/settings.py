"""Every setting, declared once. ROS parameters, launch arguments, options and docs follow."""

import re
from dataclasses import dataclass, field, fields
from typing import Any

from mirror_perception.errors import InputError
from mirror_perception.materials import INDEX_OF

Value = bool | float | str


@dataclass(frozen=True)
class Setting:
    name: str
    default: Value
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()

    @property
    def allowed(self) -> str:
        """The constraint in words; empty when there is none."""
        if self.limits:
            return "from {:g} to {:g}".format(*self.limits)
        return f"one of {', '.join(self.choices)}" if self.choices else ""

    def check(self, value: Any) -> None:
        outside = self.limits and not self.limits[0] <= value <= self.limits[1]
        if outside or (self.choices and value not in self.choices):
            raise InputError(f"{self.name} must be {self.allowed}, not {value!r}")


def _setting(default: Value, description: str, **constraints: Any) -> Any:
    return field(default=default, metadata={"description": description, **constraints})


@dataclass(frozen=True)
class Settings:
    """What the pipeline needs, with or without ROS."""

    mirror_model: str = _setting("auto", "Finds mirrors: auto, a model's name, or a model folder.")
    material_model: str = _setting(
        "auto", "Labels materials: auto, none, a model's name, or a model folder."
    )
    backend: str = _setting(
        "auto",
        "Runs the networks. A backend that is named and cannot run is an error.",
        choices=("auto", "tensorrt", "torch", "onnxruntime"),
    )
    precision: str = _setting(
        "auto",
        "The form of the networks; auto takes the lowest that passed its check at export.",
        choices=("auto", "fp32", "fp16", "int8"),
    )
    backbone_folder: str = _setting(
        "", "A folder with DINOv2-small's model.safetensors, used in place of a download."
    )
    mirror_threshold: float = _setting(
        0.5,
        "The probability from which a pixel counts as mirror, before the model's margins.",
        limits=(0.01, 0.99),
    )
    refine: str = _setting(
        "none", "crf sharpens outlines with MirrorNet's dense CRF.", choices=("none", "crf")
    )
    second_opinion: float = _setting(
        0.0,
        "Drops a mirror if dms46's mean probability of mirror or glass is below this; 0 is off.",
        limits=(0.0, 1.0),
    )
    material_classes: str = _setting(
        "", "The materials to publish, separated by commas; others become unknown. Empty is all."
    )
    depth_scale: float = _setting(0.001, "Metres per unit of 16-bit depth.", limits=(1e-5, 0.1))

    def __post_init__(self) -> None:
        for setting in self.declared():
            setting.check(getattr(self, setting.name))
        if unknown := [name for name in self.named_materials if name not in INDEX_OF]:
            raise InputError(
                f"material_classes has {unknown[0]!r}; the materials are {', '.join(INDEX_OF)}"
            )

    @property
    def named_materials(self) -> list[str]:
        return re.findall(r"[^\s,\[\]'\"]+", self.material_classes.lower())

    @classmethod
    def declared(cls) -> list[Setting]:
        defaults: dict[str, Any] = {item.name: item.default for item in fields(cls)}
        return [Setting(item.name, defaults[item.name], **item.metadata) for item in fields(cls)]


@dataclass(frozen=True)
class NodeSettings(Settings):
    """Adds what only a live stream needs."""

    max_stamp_difference: float = _setting(
        0.05, "Seconds by which a colour and a depth image may differ and pair.", limits=(0.0, 1.0)
    )
    max_age: float = _setting(
        0.0,
        "Depth is withheld when the newest segmented frame is more seconds old than this. 0 takes "
        "the larger of 0.5 s and three network periods, and at most 5 s.",
        limits=(0.0, 60.0),
    )
    segment_every_frame: bool = _setting(
        False, "Publish only frames that were segmented themselves, at the network's rate."
    )
    assume_registered: bool = _setting(
        False, "Treat depth as registered to colour although its frame id differs."
    )
