"""Colour and depth in; mirrors, materials and corrected depth out. It knows nothing of ROS.

This is the only place that puts the steps together. The node, `run`, `bench` and `evaluate` differ
only in when they call them.
"""

from dataclasses import dataclass, replace

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import MotionLostError
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import Settings
from mirror_perception.correction.result import Result, corrected
from mirror_perception.detection.depth_monitor import check_unit
from mirror_perception.detection.picture import Picture
from mirror_perception.detection.segmenter import Segmentation, Segmenter
from mirror_perception.fitting.locate import Detections
from mirror_perception.fitting.upright import locate_upright
from mirror_perception.mapping.localiser import Localiser
from mirror_perception.mapping.proposals import Proposals
from mirror_perception.mapping.single_frame import judge_alone
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.mapping.update import Matches
from mirror_perception.mapping.view import View
from mirror_perception.motion.floor_estimator import FloorEstimator

_USABLE = Picture.CLEAR, Picture.BLANK


@dataclass(frozen=True, eq=False)
class Observation:
    """The slow half of the work on a frame."""

    seen: Segmentation
    detections: Detections | None = None
    """None if no mirror could be looked for."""
    proposals: Proposals | None = None
    """Of a frame of a video."""
    matches: Matches | None = None


class Pipeline:
    def __init__(
        self,
        settings: Settings | None = None,
        surface_map: SurfaceMap | None = None,
        *,
        segmenter: Segmenter | None = None,
    ) -> None:
        """With a `surface_map`, the frames are one video. Without one, each stands alone.
        Another pipeline's `segmenter` saves loading the networks again."""
        self.settings, self.map = settings or Settings(), surface_map
        self.segmenter = segmenter or Segmenter(self.settings)
        self.localiser = None if surface_map is None else Localiser(surface_map)
        self.floor = FloorEstimator()
        self.can_detect = "mirror" in self.segmenter.networks

    def process(self, frame: Frame, *, mask: Array | None = None, materials: bool = True) -> Result:
        """`mask`, (H, W) bool, stands in for the mirror network."""
        view = self.locate(frame)
        observation = self.fit(frame, view, self.detect(frame, mask=mask, materials=materials))
        return self.correct(frame, view, self.update(view, observation))

    def locate(self, frame: Frame) -> View | None:
        """Call it for every frame, in order. Only a frame of a video with depth has a view."""
        if self.localiser is None or frame.depth is None:
            return None
        if not self.floor.knows_unit:
            check_unit(frame.depth)
        return self.localiser.locate(frame)

    def detect(
        self, frame: Frame, *, mask: Array | None = None, materials: bool = True
    ) -> Segmentation:
        """This and `fit` may run on another thread, and on some frames only."""
        self.can_detect |= mask is not None
        return self.segmenter.segment(frame, mask=mask, materials=materials)

    def fit(self, frame: Frame, view: View | None, seen: Segmentation) -> Observation:
        is_blind = view is not None and view.picture not in _USABLE and not seen.is_given
        if frame.depth is None or frame.camera is None or not self.can_detect or is_blind:
            return Observation(seen)
        images = frame.depth.metres, frame.camera, frame.mount
        detections = locate_upright(seen.mask, *images, seen.probability)
        if view is None:
            return Observation(seen, detections)
        faint = locate_upright(seen.faint(), *images).sightings
        proposals = Proposals.of(view, detections.sightings, faint, seen.glass).with_holes(view)
        return Observation(seen, detections, proposals)

    def update(self, view: View | None, observation: Observation) -> Observation:
        """The view may be some frames old by now."""
        if self.map is None or view is None:
            return observation
        return replace(observation, matches=self.map.update(view, observation.proposals))

    def correct(self, frame: Frame, view: View | None, own: Observation | None = None) -> Result:
        """`own` is the frame's own observation, if it has one. Raises MotionLostError when a
        surface may be in view, but where is not known."""
        seen = own.seen if own else None
        detections = (own and own.detections) or Detections()
        if self.map is None or view is None:
            judged = judge_alone(frame, detections)
            return corrected(
                frame, judged.numbered(), seen, detections.rejections + judged.rejections
            )
        if not self.can_detect and not self.map.is_localised:
            raise MotionLostError(f"there is no mirror model, and no pose in {self.map.frame!r}")
        matches = (own and own.matches) or Matches()
        rejections = detections.rejections + matches.rejections
        result = corrected(frame, self.map.cast(view, matches), seen, rejections)
        assert result.depth is not None
        mount = self.floor.update(frame, result.depth, result.mask)
        is_measured = mount is self.floor.mount
        return replace(result, mount=mount, is_mount_measured=is_measured, view=view)
