"""`manifest.json`: what a model folder holds, where it came from, and on what terms."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from mirror_perception.core.errors import ModelError
from mirror_perception.core.files import sha256
from mirror_perception.core.materials import INDEX_OF

FORMAT = 3
FILE_NAME = "manifest.json"
WEIGHTS = "weights.safetensors"

Precision = Literal["fp32", "fp16", "int8"]
PRECISIONS: tuple[Precision, ...] = ("fp32", "fp16", "int8")
InputName = Literal["image", "depth"]
Output = Literal["mirror", "glass", "materials", "reflective"]
_Side = Annotated[int, msgspec.Meta(ge=32, le=4096)]
_PlainName = Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")]


class Input(msgspec.Struct, frozen=True):
    """`image` is (1, height, width, 3) uint8 RGB. `depth` is (1, height, width) float32 metres,
    with 0 for no reading."""

    width: _Side
    height: _Side
    filter: Literal["area", "bilinear", "lanczos"] = "area"
    """How colour is resized. Networks are sensitive to it, so each keeps the one it learnt with."""
    keep_aspect: bool = False
    """The graph takes any size, and a frame is scaled to fit within this one."""


class Graph(msgspec.Struct, frozen=True):
    file: _PlainName
    sha256: str


@dataclass(frozen=True)
class GraphFile:
    """A graph whose checksum has been verified."""

    path: Path
    sha256: str
    """It changes with the weights too, wherever they are kept."""
    image: Input


class Backbone(msgspec.Struct, frozen=True):
    """A DINOv2 on the Hugging Face hub."""

    name: Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*/\w[\w.-]*$")]
    revision: str
    sha256: Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{64}$")]
    layers: tuple[Annotated[int, msgspec.Meta(ge=1, le=12)], ...] = (12,)
    """The blocks whose tokens are read, counted from 1."""

    def reading(self, layers: tuple[int, ...]) -> "Backbone":
        return msgspec.structs.replace(self, layers=layers)


class Calibration(msgspec.Struct, frozen=True):
    """A region of the mirror map ends at `outline`. The log-odds that it is a mirror are `bias`,
    plus `with_depth` if the frame has depth, plus `peak` and `mean` times the logits of its
    highest and its mean probability."""

    outline: Annotated[float, msgspec.Meta(gt=0, lt=1)]
    bias: float
    with_depth: float
    peak: float
    mean: float
    finding: str
    """What it was fitted on."""


class Check(msgspec.Struct, frozen=True):
    passed: bool
    finding: str


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    name: _PlainName
    inputs: dict[InputName, Input]
    outputs: tuple[Output, ...]
    """Each is (1, h, w). `materials` holds DMS-46 indices or 255; `mirror` and `glass` are
    probabilities, and `reflective` is that of either."""
    classes: tuple[str, ...] = ()
    calibration: Calibration | None = None
    """Without one, `mirror_threshold` applies to each pixel of the mirror map."""
    graphs: dict[Precision, Graph] = {}
    backbone: Backbone | None = None
    """With one, the only graph is fp32 heads, which read the backbone's `features`."""
    weights_sha256: str | None = None
    """Of `WEIGHTS`, if the graphs share that file in place of holding their weights."""
    reference: Graph | None = None
    """A frame, and the outputs that a backend must give for it."""
    torchscript: Graph | None = None
    """In place of graphs: a module with the interface of Apple's DMS-46 release."""
    cpu_precision: Precision = "fp32"
    gpu_precision: Precision = "fp32"
    checks: dict[Precision | Literal["demo"], Check] = {}
    """How each graph compared with PyTorch, and how the model did on the demo clip."""
    origin: str
    terms: str

    def __post_init__(self) -> None:
        if "image" not in self.inputs or not ("fp32" in self.graphs or self.torchscript):
            raise ValueError("a model needs an `image` input and an fp32 graph")
        if unknown := sorted(set(self.classes) - set(INDEX_OF)):
            raise ValueError(f"unknown classes: {', '.join(unknown)}")


class _Versioned(msgspec.Struct):
    format: int


def read_manifest(folder: Path) -> Manifest:
    path = folder / FILE_NAME
    try:
        text = path.read_text(encoding="utf-8-sig")
        version = msgspec.json.decode(text, type=_Versioned).format
        if version == 1:
            from mirror_perception.inference.models.migration import upgraded_manifest

            return upgraded_manifest(text)
        if not 1 < version <= FORMAT:
            raise ModelError(
                f"{path} has format {version} but this release reads formats 1 to {FORMAT}; "
                "upgrade mirror_perception"
            )
        return msgspec.json.decode(text, type=Manifest)
    except OSError as error:
        raise ModelError(f"{folder} is not a model folder: {path}: {error.strerror}") from error
    except (msgspec.DecodeError, UnicodeError) as error:
        raise ModelError(f"{path} is not a usable manifest: {error}") from error


def write_manifest(folder: Path, manifest: Manifest) -> None:
    (folder / FILE_NAME).write_bytes(msgspec.json.format(msgspec.json.encode(manifest)) + b"\n")


def describe_graph(path: Path) -> Graph:
    return Graph(path.name, sha256(path))


def verified(path: Path, checksum: str, remedy: str) -> Path:
    """`path`, if it holds what the checksum says. Otherwise the error ends with `remedy`."""
    try:
        if sha256(path) == checksum:
            return path
    except OSError as error:
        raise ModelError(f"{path} cannot be read ({error.strerror}); {remedy}") from error
    raise ModelError(f"{path} is cut off, damaged or from another model; {remedy}")
