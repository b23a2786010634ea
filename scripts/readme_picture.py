"""Draws docs/demo.png: one frame of the demo clip through the default model."""

from pathlib import Path

import cv2
import numpy as np

from mirror_perception import DEMO_CLIP
from mirror_perception.core.arrays import Array
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.recordings.images import write_image
from mirror_perception.tools.report.page import panels


def captioned(picture: Array, caption: str) -> Array:
    tile = cv2.copyMakeBorder(picture, 40, 4, 4, 4, cv2.BORDER_CONSTANT, value=(255, 255, 255))
    return cv2.putText(
        tile, caption, (6, 29), cv2.FONT_HERSHEY_SIMPLEX, 0.75, (40,) * 3, 1, cv2.LINE_AA
    )


if __name__ == "__main__":
    frame = FrameFolder(DEMO_CLIP).read("0012")
    tiles = [captioned(p, text) for text, p in panels(frame, Pipeline().process(frame)).items()]
    picture = np.vstack([np.hstack(tiles[0::2]), np.hstack(tiles[1::2])])
    write_image(Path(__file__).parents[1] / "docs" / "demo.png", picture)
