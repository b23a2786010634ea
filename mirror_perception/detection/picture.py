"""Whether the colour stream shows anything in which a network could find a mirror."""

from enum import Enum

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.depth import tolerance

_DARK, _WHITE, _LEAST_CONTRAST = 20, 240, 10
"""Grey levels."""
_LONGEST_REPEAT = 0.12
"""Seconds. A camera may send colour at half the rate of depth."""
_CHANGED, _GARBLED = 0.02, 0.5
"""Of the depth image. No robot changes the second in one frame, so one of the two was bad."""


class Picture(Enum):
    CLEAR = "clear"
    DARK = "dark"
    WHITE = "white"
    FROZEN = "frozen"
    BLANK = "featureless"


class PictureMonitor:
    def __init__(self) -> None:
        self._first: tuple[bytes, Array, float] | None = None
        """The latest picture, with the depth and the stamp with which it first came."""
        self._repeats = 0

    def judge(self, color: Array, metres: Array, stamp: float) -> Picture:
        """`color` and `metres` are small copies of one frame, sampled and not averaged."""
        grey = cv2.blur(cv2.cvtColor(color, cv2.COLOR_RGB2GRAY), (5, 5))[::2, ::2]
        counts = np.bincount(grey.ravel()).cumsum()
        darkest, lightest = counts.searchsorted([0.02 * grey.size, 0.98 * grey.size])
        faults = {
            Picture.DARK: lightest < _DARK,
            Picture.WHITE: darkest > _WHITE,
            Picture.BLANK: lightest - darkest < _LEAST_CONTRAST,
            Picture.FROZEN: self._is_frozen(color, metres, stamp),
        }
        return next((picture for picture, holds in faults.items() if holds), Picture.CLEAR)

    def _is_frozen(self, color: Array, metres: Array, stamp: float) -> bool:
        """A still scene repeats its picture too, in a simulator or a played photo."""
        if (
            self._first is None
            or self._first[0] != color.tobytes()
            or metres.shape != self._first[1].shape
        ):
            self._first, self._repeats = (color.tobytes(), metres, stamp), 0
            return False
        picture, first, since = self._first
        with np.errstate(invalid="ignore"):
            moved = np.mean(np.abs(metres - first) > 3 * tolerance(metres))
        self._repeats += 1
        if self._repeats == 1 and moved > _GARBLED:
            self._first = picture, metres, since
            return False
        return bool(moved > _CHANGED and stamp - since > _LONGEST_REPEAT)
