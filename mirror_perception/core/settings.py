"""Every setting, declared once. ROS parameters, launch arguments, options and docs follow."""

import re
from dataclasses import dataclass, field, fields
from typing import Any

from mirror_perception.core.errors import InputError
from mirror_perception.core.materials import INDEX_OF
from mirror_perception.core.pose import CameraMount

ASSUMED_RATE = 10.0
"""Frames a second, of a video without stamps."""
Value = bool | int | float | str
_KINDS = {bool: "true or false", int: "a whole number", float: "a float", str: "text"}


@dataclass(frozen=True)
class Setting:
    name: str
    default: Value
    description: str
    limits: tuple[float, float] | None = None
    choices: tuple[str, ...] = ()
    live: bool = False
    """Whether it can change while the node runs."""
    listed: bool = False
    """Whether its text is a list, which ROS may also give as one."""

    @property
    def allowed(self) -> str:
        """The constraint in words; empty when there is none."""
        if self.limits:
            return "from {:.10g} to {:.10g}".format(*self.limits)
        return f"one of {', '.join(self.choices)}" if self.choices else ""

    def typed(self, value: Any) -> Value:
        """From a ROS parameter. `max_age:=1` is not refused for lacking a decimal point."""
        kind = type(self.default)
        if self.listed and isinstance(value, list):
            return ",".join(map(str, value))
        if type(value) is kind or (type(value) is int and kind is not bool):
            return kind(value)
        raise InputError(f"{self.name} must be {_KINDS[kind]}, not {value!r}")

    def parsed(self, text: str) -> Value:
        kind = type(self.default)
        try:
            return {"true": True, "false": False}[text.lower()] if kind is bool else kind(text)
        except (KeyError, ValueError) as error:
            raise InputError(f"{self.name} must be {_KINDS[kind]}, not {text!r}") from error

    def check(self, value: Any) -> None:
        outside = self.limits and not self.limits[0] <= value <= self.limits[1]
        if outside or (self.choices and value not in self.choices):
            raise InputError(f"{self.name} must be {self.allowed}, not {value!r}")


def _setting(default: Value, description: str, **constraints: Any) -> Any:
    return field(default=default, metadata={"description": description, **constraints})


@dataclass(frozen=True)
class Settings:
    """What the pipeline needs, with or without ROS."""

    mirror_model: str = _setting(
        "auto", "Finds mirrors: auto, a model's name, a model folder, or none for the map alone."
    )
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
        "", "A folder with the model.safetensors of a model's backbone, in place of a download."
    )
    mirror_threshold: float = _setting(
        0.5,
        "The chance of being a mirror from which a detection counts. Lowering it only adds some.",
        limits=(0.01, 0.99),
        live=True,
    )
    refine: str = _setting(
        "none", "crf sharpens outlines with MirrorNet's dense CRF.", choices=("none", "crf")
    )
    second_opinion: float = _setting(
        0.0,
        "Drops a mirror if dms46's mean probability of mirror or glass is below this; 0 is off.",
        limits=(0.0, 1.0),
        live=True,
    )
    material_classes: str = _setting(
        "",
        "The materials to publish, separated by commas; others become unknown. Empty is all.",
        listed=True,
    )
    depth_scale: float = _setting(
        0.0,
        "Metres per unit of depth. 0 takes millimetres for 16 bits, and metres for floats.",
        limits=(0.0, 1.0),
    )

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
class CameraSettings(Settings):
    """Adds what a camera's messages need, from topics or from a bag."""

    map_file: str = _setting(
        "",
        "Saved and declared surfaces. The node keeps it up to date, and run only reads it. "
        "Empty keeps the map for as long as the process runs.",
    )
    world_frame: str = _setting(
        "auto",
        "The map's frame in TF. auto takes the map file's or map, else odom; with neither, or "
        "with none, motion comes from the images.",
    )
    lidar_topic: str = _setting(
        "", "A 2D lidar's LaserScan, which comes out on ~/lidar/scan with the surfaces solid."
    )
    max_stamp_difference: float = _setting(
        0.05,
        "Seconds by which a colour and a depth image may differ and pair.",
        limits=(0.0, 1.0),
        live=True,
    )
    assume_registered: bool = _setting(
        False, "Treat depth as registered to colour although its frame id differs.", live=True
    )
    cloud_points: int = _setting(
        20_000,
        "About how many points the cloud is thinned to.",
        limits=(100, 25_000_000),
        live=True,
    )
    camera_height: float = _setting(
        0.0,
        "Metres from the floor to the camera, for the scan. 0 takes height, pitch and roll from "
        "TF, or else measures them from the floor in view.",
        limits=(0.0, 10.0),
        live=True,
    )
    camera_pitch: float = _setting(
        0.0, "Radians by which the camera looks down.", limits=(-1.5, 1.5), live=True
    )
    camera_roll: float = _setting(
        0.0,
        "Radians by which the camera is turned clockwise, seen from behind.",
        limits=(-3.15, 3.15),
        live=True,
    )
    scan_min_height: float = _setting(
        0.05,
        "Metres above the floor from which the scan counts a reading, plus 1.5 cm for each metre "
        "of range.",
        limits=(0.0, 10.0),
        live=True,
    )
    scan_max_height: float = _setting(
        1.2,
        "Metres above the floor up to which it does, and ~/keepout a surface: the robot's height.",
        limits=(0.01, 10.0),
        live=True,
    )
    scan_min_range: float = _setting(
        0.0,
        "Metres from the camera, on the level, within which readings are the robot itself.",
        limits=(0.0, 10.0),
        live=True,
    )
    scan_max_range: float = _setting(
        5.0, "Metres to which the scan reaches.", limits=(0.1, 100.0), live=True
    )
    scan_frame: str = _setting(
        "", "The scan's level frame. Empty takes the node's namespace and name, and _level."
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        for side in ("height", "range"):
            low, high = (getattr(self, f"scan_{end}_{side}") for end in ("min", "max"))
            if low >= high:
                raise InputError(
                    f"scan_min_{side} ({low:g}) must be below scan_max_{side} ({high:g})"
                )
        if self.lidar_topic and self.world_frame == "none":
            raise InputError("a lidar is placed by TF, so lidar_topic rules out world_frame none")

    def require_source_of_surfaces(self) -> None:
        if self.mirror_model == "none" and not self.map_file:
            raise InputError("with mirror_model none and no map_file, nothing would be corrected")

    def world_of(self, frame: str) -> str:
        """What TF is asked for, for a map in `frame`."""
        return "none" if self.world_frame == "none" else frame

    @property
    def stated_mount(self) -> CameraMount:
        return CameraMount(self.camera_height or None, self.camera_pitch, self.camera_roll)

    @property
    def named_frame(self) -> str | None:
        """The world frame, if the user has chosen one."""
        return None if self.world_frame in ("auto", "none", "") else self.world_frame.strip("/")


@dataclass(frozen=True)
class NodeSettings(CameraSettings):
    """Adds what only a live stream needs."""

    rgb_transport: str = _setting(
        "auto",
        "How colour arrives. auto takes raw images where they are offered.",
        choices=("auto", "raw", "compressed"),
    )
    depth_transport: str = _setting(
        "auto", "The same for depth.", choices=("auto", "raw", "compressedDepth")
    )
    max_age: float = _setting(
        0.0,
        "Depth is withheld when the newest segmented frame is more seconds old than this. 0 takes "
        "the larger of 0.5 s and five network periods, and at most 5 s.",
        limits=(0.0, 60.0),
        live=True,
    )
    max_transform_wait: float = _setting(
        0.2,
        "Seconds for which a frame waits for a late transform.",
        limits=(0.0, 2.0),
        live=True,
    )
    segment_every_frame: bool = _setting(
        False, "Publish only frames that were segmented themselves, at the network's rate."
    )
    click_declares: str = _setting(
        "glass",
        "What two clicks with RViz's Publish Point declare.",
        choices=("glass", "mirror", "opening", "none"),
        live=True,
    )
    restart_after: float = _setting(
        60.0,
        "Seconds for which a network may hang or keep failing before the node restarts itself. "
        "0 is never.",
        limits=(0.0, 3600.0),
        live=True,
    )
