"""`report.html`: each frame's mask, materials, and depth before and after."""

from dataclasses import dataclass, field
from pathlib import Path

import cv2
import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from mirror_perception.core.arrays import Array
from mirror_perception.core.colors import depth_colors, material_colors, overlay
from mirror_perception.core.frame import Frame
from mirror_perception.core.materials import MATERIALS, UNKNOWN
from mirror_perception.core.mirror import Mirror
from mirror_perception.correction.result import Result
from mirror_perception.recordings.images import write_image
from mirror_perception.tools.report.top_down import top_down

PAGE = "report.html"
PICTURES = "report"
_LONG_SIDE = 480
_REJECTED = (255, 140, 0)


@dataclass(frozen=True)
class _Entry:
    name: str
    error: str = ""
    pictures: dict[str, str] = field(default_factory=dict)
    mirrors: list[Mirror] = field(default_factory=list)
    mirror_share: float = 0.0
    material_shares: list[tuple[int, float]] = field(default_factory=list)
    rejections: list[tuple[str, float]] = field(default_factory=list)


class Report:
    def __init__(self, folder: Path, title: str, method: str) -> None:
        self._folder, self._title, self._method = folder, title, method
        self._entries: list[_Entry] = []

    def add(self, name: str, frame: Frame, result: Result) -> None:
        links = {}
        for number, (caption, picture) in enumerate(panels(frame, result).items()):
            links[caption] = f"{PICTURES}/{len(self._entries)}-{number}.jpg"
            write_image(self._folder / links[caption], picture)
        shares = [] if result.materials is None else _shares(result.materials)
        rejections = [(each.reason, each.probability) for each in result.rejections]
        share = result.mask.mean()
        self._entries.append(_Entry(name, "", links, result.mirrors, share, shares, rejections))

    def add_failure(self, name: str, error: str) -> None:
        self._entries.append(_Entry(name, error))

    def write(self) -> None:
        loader = PackageLoader("mirror_perception.tools.report", ".")
        templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
        page = templates.get_template("report.html.jinja").render(
            title=self._title, method=self._method, entries=self._entries, materials=MATERIALS
        )
        (self._folder / PAGE).write_text(page, encoding="utf-8", errors="replace")


def panels(frame: Frame, result: Result) -> dict[str, Array]:
    """Pictures of one size, by caption."""
    width, height = (max(1, round(side * _LONG_SIDE / max(frame.size))) for side in frame.size)
    pictures = {"Mirrors": overlay(frame.color, result.mask)}
    for rejection in result.rejections:
        thickness = max(1, max(frame.size) // 320)
        cv2.drawContours(pictures["Mirrors"], rejection.region.contours, -1, _REJECTED, thickness)
    if result.materials is not None:
        pictures["Materials"] = material_colors(result.materials)
    if frame.depth is not None and frame.camera is not None and result.depth is not None:
        before, after = frame.depth.metres, result.depth.metres
        farthest = float(np.percentile(np.append(before[np.isfinite(before)], 1.0), 99))
        pictures["Depth before"] = depth_colors(before, farthest)
        pictures["Depth after"] = depth_colors(after, farthest)
        pictures["From above, before"], pictures["From above, after"] = top_down(
            before, after, result.mask, frame.camera, (width, height)
        )
    return {
        caption: cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
        for caption, picture in pictures.items()
    }


def _shares(labels: Array) -> list[tuple[int, float]]:
    """The materials that cover at least 1% of the image, largest first."""
    shares = np.bincount(labels.ravel()) / labels.size
    return [(int(i), shares[i]) for i in np.argsort(-shares) if shares[i] >= 0.01 and i != UNKNOWN]
