"""Colour and depth in; mirrors, materials and corrected depth out. It knows nothing of ROS."""

import numpy as np

from mirror_perception.arrays import Array
from mirror_perception.frame import Frame
from mirror_perception.geometry.correct import correct
from mirror_perception.geometry.locate import locate
from mirror_perception.materials import MIRROR, UNKNOWN
from mirror_perception.result import Result
from mirror_perception.segmentation.segmenter import Segmenter
from mirror_perception.settings import Settings


class Pipeline:
    def __init__(self, settings: Settings | None = None, *, find_mirrors: bool = True) -> None:
        """With `find_mirrors=False`, every call to `process` must bring a mask."""
        self.settings = settings or Settings()
        self.segmenter = Segmenter(self.settings, find_mirrors=find_mirrors)

    def process(self, frame: Frame, *, mask: Array | None = None, materials: bool = True) -> Result:
        seen = self.segmenter.segment(frame, mask=mask, materials=materials)
        mask, sightings, depth = seen.mask, [], None

        if frame.depth is not None and frame.camera is not None:
            sightings = locate(mask, frame.depth.metres, frame.camera, frame.color)
            depth = correct(frame.depth, sightings)
            mask = np.zeros_like(mask)
            for sighting in sightings:
                mask[sighting.region.window] |= sighting.region.inside

        if (labels := seen.materials) is not None:
            labels[labels == MIRROR] = UNKNOWN
            labels[mask] = MIRROR
        mirrors = [sighting.mirror for sighting in sightings]
        return Result(mask, mirrors, depth, labels, seen.probability, seen.refined)
