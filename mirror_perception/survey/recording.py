"""Reads drives, and keeps of them what a survey needs."""

from dataclasses import dataclass, field
from typing import BinaryIO

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import Pose
from mirror_perception.detection.depth_monitor import DepthMonitor
from mirror_perception.detection.picture import PictureMonitor
from mirror_perception.mapping.view import CoarseImages, View
from mirror_perception.pipeline import Pipeline
from mirror_perception.survey.drive import Drive, Moment
from mirror_perception.survey.rays import RayBundle
from mirror_perception.survey.smoothing import distance
from mirror_perception.survey.stored_view import StoredView

_SPACING = 0.15
"""Metres between keyframes, and between the lidar's sweeps."""
LEAST_PERIOD = 0.2
"""Seconds between keyframes."""
_STANDING_PERIOD = 5.0
"""Seconds between keyframes while the robot does not move."""
_FIRST = 3
"""Frames that are all kept, so that a short bag has several views too."""


@dataclass(eq=False)
class Recording:
    spool: BinaryIO
    pipeline: Pipeline
    timeline: list[StoredView | RayBundle] = field(default_factory=list)
    """One drive after another, each in its order."""
    drives: list[Drive] = field(default_factory=list)
    paths: list[Array] = field(default_factory=list)
    """(N, 3): the camera's, for each drive."""

    @property
    def keyframes(self) -> list[StoredView]:
        return [each for each in self.timeline if isinstance(each, StoredView)]

    @property
    def sweeps(self) -> list[RayBundle]:
        return [each for each in self.timeline if isinstance(each, RayBundle)]

    def add(self, drive: Drive) -> None:
        kept: list[tuple[float, Pose, StoredView | RayBundle]] = []
        moments: list[tuple[float, Pose]] = []
        latest: dict[str, Pose] = {}
        monitors = PictureMonitor(), DepthMonitor()
        for item in drive.read("Looking"):
            if isinstance(item, Moment):
                if _is_due(item, moments) and (frame := drive.decoded(item)):
                    moments.append((item.time, item.pose))
                    kept.append((*moments[-1], self._keyframe(drive.name, item, frame, *monitors)))
                continue
            time, sweep = item
            last = latest.get(sweep.frame)
            if last is None or distance(last.smooth, sweep.start.smooth) > _SPACING:
                latest[sweep.frame] = sweep.start
                kept.append((time, sweep.start, RayBundle.of_sweep(self.spool, sweep)))
        for time, pose, stored in kept:
            stored.pose = drive.placed(time, pose)
            self.timeline.append(stored)
        self.drives.append(drive)
        self.paths.append(drive.path)

    @property
    def path(self) -> Array:
        return np.vstack(self.paths)

    def _keyframe(
        self, title: str, at: Moment, frame: Frame, pictures: PictureMonitor, depths: DepthMonitor
    ) -> StoredView:
        assert frame.depth is not None
        assert frame.camera is not None
        coarse = CoarseImages.of(frame.color, frame.depth.metres, frame.camera)
        picture, fault = (
            pictures.judge(coarse.color, coarse.metres, at.time),
            depths.judge(frame, at.time),
        )
        images = frame.depth.metres, frame.camera, coarse
        view = View(*images, at.pose, at.time, picture, frame.mount, fault)
        seen = self.pipeline.fit(frame, view, self.pipeline.detect(frame, materials=False))
        return StoredView.of(self.spool, title, view, frame.color, seen.proposals)


def _is_due(moment: Moment, kept: list[tuple[float, Pose]]) -> bool:
    if len(kept) < _FIRST:
        return True
    time, pose = kept[-1]
    has_moved = distance(pose.smooth, moment.pose.smooth) > _SPACING
    period = LEAST_PERIOD if has_moved else _STANDING_PERIOD
    return moment.time - time >= period - 1e-3
