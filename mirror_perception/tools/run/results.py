"""Writes what was made of each frame of a folder."""

import json
import logging
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import millimetres
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.mirror import Mirror, Rejection
from mirror_perception.correction.result import Result
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import write_image
from mirror_perception.tools.destination import Destination
from mirror_perception.tools.report.page import PAGE, PICTURES, Report

LAYERS = ("mask", "probability", "glass", "glass_probability", "materials", "depth")
INDEX = "mirrors.jsonl"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Summary:
    frames: int
    with_mirrors: int
    dropped: int
    report: Path

    @property
    def is_complete(self) -> bool:
        return not self.dropped

    def __str__(self) -> str:
        dropped = f", {self.dropped} dropped" if self.dropped else ""
        return (
            f"{self.frames} frames, {self.with_mirrors} with a mirror{dropped}\n"
            f"Report: {self.report.resolve()}"
        )


def checked_destination(out: Path, inputs: Sequence[Path]) -> Destination:
    (destination := Destination(out, (*LAYERS, PICTURES, PAGE, INDEX), inputs)).check()
    return destination


def record(
    folder: FrameFolder,
    process: Callable[[str, Frame], Result],
    destination: Destination,
    method: str,
) -> Summary:
    """Processes every frame. A bad one is named and dropped; `method` heads the report."""
    with_mirrors, errors = 0, []
    lines: list[dict[str, Any]] = []
    with destination.staged() as staging, logging_redirect_tqdm():
        report = Report(staging, folder.path.resolve().name, method)
        for name in tqdm(folder.names, "Frames", unit="frame"):
            try:
                frame = folder.read(name)
                result = process(name, frame)
            except InputError as error:
                _log.warning("Dropped frame %s: %s", name, error)
                errors.append(str(error))
                report.add_failure(name, str(error))
                lines.append({"frame": name, "mirrors": None, "error": str(error)})
                continue
            _write_images(staging, name, result)
            report.add(name, frame, result)
            lines.append({"frame": name, "mirrors": [_as_json(m) for m in result.mirrors]})
            if result.rejections:
                lines[-1]["rejected"] = [_rejection_as_json(each) for each in result.rejections]
            with_mirrors += bool(result.mask.any())
        if len(errors) == len(folder.names):
            raise InputError(f"no frame of {folder.path} could be used: {errors[0]}")
        (staging / INDEX).write_text("".join(json.dumps(line) + "\n" for line in lines))
        report.write()
    return Summary(len(folder.names), with_mirrors, len(errors), destination.out / PAGE)


def _write_images(out: Path, name: str, result: Result) -> None:
    depth = result.depth.raw if result.depth else None
    if result.depth and result.depth.raw.dtype != np.uint16:
        depth = millimetres(result.depth.metres)
    mirrors = result.mask_image, _levels(result.probability)
    glass = result.glass_mask, _levels(result.glass)
    images = *mirrors, *glass, result.materials, depth
    for layer, image in zip(LAYERS, images, strict=True):
        if image is not None:
            write_image(out / layer / f"{name}.png", image)


def _levels(probability: Array | None) -> Array | None:
    return None if probability is None else np.rint(255 * probability).astype(np.uint8)


def _as_json(mirror: Mirror) -> dict[str, Any]:
    return {
        "id": mirror.id,
        "depth_corrected": mirror.plane is not None,
        "plane": mirror.plane and asdict(mirror.plane),
        "confidence": round(mirror.confidence, 3),
        "outline": mirror.outline.round(4).tolist(),
        "kind": mirror.kind.value,
        "state": mirror.state.value,
        "name": mirror.name,
    }


def _rejection_as_json(rejection: Rejection) -> dict[str, Any]:
    return {
        "reason": rejection.reason,
        "probability": round(rejection.probability, 3),
        "pixels": np.column_stack(rejection.region.corners()[::-1]).tolist(),
    }
