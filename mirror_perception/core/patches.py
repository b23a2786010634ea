"""The connected parts of a selection of pixels."""

import cv2
import numpy as np

from mirror_perception.core.arrays import Array


class Patches:
    def __init__(self, selection: Array) -> None:
        """`selection` is a bool image. Pixels that meet only at a corner are not connected."""
        self.selection = selection
        self._count, labels = cv2.connectedComponents(selection.view(np.uint8), None, 4)
        self._labels: Array = labels

    def larger_than(self, pixels: float) -> Array:
        large = np.bincount(self._labels.ravel(), minlength=self._count) > pixels
        return np.asarray(large.take(self._labels) & self.selection)

    def touching(self, other: Array) -> Array:
        """The whole of each patch that has a pixel in `other`."""
        chosen = np.zeros(self._count, bool)
        chosen[self._labels[other & self.selection]] = True
        return np.asarray(chosen.take(self._labels))
