"""Colour and depth in; mirrors, materials and corrected depth out. It knows nothing of ROS."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.frame import Frame
from mirror_perception.core.materials import MIRROR, UNKNOWN
from mirror_perception.core.mirror import Sighting
from mirror_perception.core.settings import Settings
from mirror_perception.correction.depth import correct
from mirror_perception.correction.result import Result
from mirror_perception.detection.segmenter import Segmentation, Segmenter
from mirror_perception.fitting.locate import locate
from mirror_perception.mapping.tracker import Tracker


@dataclass(frozen=True, eq=False)
class Observation:
    """The slow half of the work on a frame."""

    seen: Segmentation
    sightings: list[Sighting]


class Pipeline:
    def __init__(self, settings: Settings | None = None, *, find_mirrors: bool = True) -> None:
        """With `find_mirrors=False`, every call to `process` must bring a mask."""
        self.settings = settings or Settings()
        self.segmenter = Segmenter(self.settings, find_mirrors=find_mirrors)

    def process(
        self,
        frame: Frame,
        *,
        mask: Array | None = None,
        materials: bool = True,
        tracker: Tracker | None = None,
    ) -> Result:
        """Pass one `tracker` with all frames of a video. Without it each frame stands alone."""
        observation = self.observe(frame, mask=mask, materials=materials)
        sightings = observation.sightings
        if tracker is not None and frame.depth is not None and frame.camera is not None:
            view = tracker.follow(frame.color, frame.depth.metres, frame.camera)
            tracker.learn(view, sightings)
            sightings = tracker.carry(view)
        return corrected(frame, sightings, observation.seen)

    def observe(
        self, frame: Frame, *, mask: Array | None = None, materials: bool = True
    ) -> Observation:
        seen = self.segmenter.segment(frame, mask=mask, materials=materials)
        if frame.depth is None or frame.camera is None:
            return Observation(seen, [])
        return Observation(seen, locate(seen.mask, frame.depth.metres, frame.camera, frame.color))


def corrected(
    frame: Frame, sightings: Sequence[Sighting], seen: Segmentation | None = None
) -> Result:
    """The frame with these mirrors made solid. `seen` is its own segmentation, if it has one."""
    mask, mirrors = np.zeros(frame.size[::-1], bool), [sighting.mirror for sighting in sightings]
    for sighting in sightings:
        mask[sighting.region.window] |= sighting.region.inside
    depth = frame.depth and correct(frame.depth, sightings)
    if seen is None:
        return Result(mask, mirrors, depth, sightings=sightings)
    mask = seen.mask if depth is None else mask
    labels = None if seen.materials is None else with_mirrors(seen.materials, mask)
    return Result(mask, mirrors, depth, labels, seen.probability, seen.refined, sightings)


def with_mirrors(labels: Array, mask: Array) -> Array:
    """Material labels that say "mirror" exactly where the mask does."""
    return np.where(mask, np.uint8(MIRROR), np.where(labels == MIRROR, np.uint8(UNKNOWN), labels))
