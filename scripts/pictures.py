"""Draws the manual's pictures of the demo clip and of the rendered building.

Usage: pictures.py BAG DRIVE SEED, as for building.py.
"""

import sys
from pathlib import Path

import building
import cv2
import numpy as np

from mirror_perception import DEMO_CLIP
from mirror_perception.core.arrays import Array
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import write_image
from mirror_perception.tools.report.page import panels

DOCS = Path(__file__).parents[1] / "docs"
UNKNOWN, FREE, WALL, PHANTOM = (226, 229, 232), (255, 255, 255), (30, 30, 30), (250, 170, 150)
CAPTIONS = {"raw": "Raw lidar: phantom rooms in red", "corrected": "Corrected lidar"}


def floor_plan(labels: Array, true: Array) -> Array:
    picture = np.array([UNKNOWN, FREE, WALL], np.uint8)[labels + 1]
    picture[building.phantom(labels, true) & (labels == 0)] = PHANTOM
    return picture


def captioned(picture: Array, caption: str) -> Array:
    tile = cv2.copyMakeBorder(picture, 40, 4, 4, 4, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    return cv2.putText(
        tile, caption, (6, 29), cv2.FONT_HERSHEY_SIMPLEX, 0.75, (40,) * 3, 1, cv2.LINE_AA
    )


def lidar_picture(maps: dict[str, Array]) -> Array:
    left, top, width, height = cv2.boundingRect((maps["raw"] == 1).view(np.uint8))
    plans = (floor_plan(maps[name], maps["true"]) for name in CAPTIONS)
    tiles = (plan[top : top + height, left : left + width][::-1] for plan in plans)
    return np.hstack(list(map(captioned, tiles, CAPTIONS.values())))


def demo_picture() -> Array:
    frame = FrameFolder(DEMO_CLIP).read("0012")
    tiles = [captioned(p, text) for text, p in panels(frame, Pipeline().process(frame)).items()]
    return np.vstack([np.hstack(tiles[0::2]), np.hstack(tiles[1::2])])


if __name__ == "__main__":
    maps = building.lidar_maps(Path(sys.argv[1]), sys.argv[2], int(sys.argv[3]))
    write_image(DOCS / "lidar.png", lidar_picture(maps))
    write_image(DOCS / "demo.png", demo_picture())
