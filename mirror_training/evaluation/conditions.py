"""Harder versions of labelled frames: close-ups, real holes in depth, and blank borders."""

from collections.abc import Callable
from dataclasses import replace
from itertools import cycle
from pathlib import Path

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.regions import regions_of
from mirror_perception.inference.models.inputs import fit_labels
from mirror_perception.recordings.folder import Layer
from mirror_perception.recordings.images import read_depth
from mirror_training.datasets.photometric import blanked

Condition = Callable[[Frame, Array], tuple[Frame, Array] | None]
"""From a frame and its mirror label to the changed pair, or None to leave the frame out."""

_SMALLEST_SIDE = 0.13
"""Of the frame's height. A smaller mirror is only a blur when it is enlarged."""
_MARGIN = 0.25
_COLOR_BORDERS, _DEPTH_BORDERS = (0.015, 0.015, 0.013, 0.013), (0.092, 0.018, 0.066, 0.063)
"""Top, bottom, left and right, as shares of the sides: those of a Kinect's registered frames."""


def close_up(frame: Frame, label: Array) -> tuple[Frame, Array] | None:
    """The largest mirror with a margin around it, so that it fills much of the picture."""
    largest = next(regions_of(label, margin=0, fewest_pixels=1), None)
    if largest is None or min(largest.inside.shape) < _SMALLEST_SIDE * len(label):
        return None
    margin = round(_MARGIN * np.mean(largest.inside.shape))
    window = next(regions_of(label, margin, fewest_pixels=1)).window
    return Frame(cv2.resize(frame.color, label.shape[::-1])[window]), label[window]


def with_holes_of(folder: Path) -> Condition:
    """Takes out the readings that the depth images of a frame folder lack, each in turn."""
    patterns = Layer(folder / "depth")
    if not patterns.names:
        raise InputError(f"{patterns.folder} holds no depth images")
    names = cycle(patterns.names)

    def cut(frame: Frame, label: Array) -> tuple[Frame, Array]:
        if frame.depth is None:
            raise InputError("--holes needs frames with depth")
        holes = np.isnan(fit_labels(Depth(read_depth(patterns[next(names)])).metres, frame.size))
        return replace(frame, depth=replace(frame.depth, raw=frame.depth.raw * ~holes)), label

    return cut


def with_borders() -> Condition:
    """Blanks the margins that registration leaves; in colour, black and white by turns."""
    shades = cycle((0, 255))

    def blank(frame: Frame, label: Array) -> tuple[Frame, Array]:
        color = blanked(frame.color, _COLOR_BORDERS, next(shades))
        depth = frame.depth and replace(frame.depth, raw=blanked(frame.depth.raw, _DEPTH_BORDERS))
        return replace(frame, color=color, depth=depth), blanked(label, _COLOR_BORDERS)

    return blank
