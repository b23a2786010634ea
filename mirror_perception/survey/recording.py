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
from mirror_perception.survey.keyframes import Keyframe
from mirror_perception.survey.rays import Fan
from mirror_perception.survey.smoothing import distance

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
    keyframes: list[Keyframe] = field(default_factory=list)
    sweeps: list[Fan] = field(default_factory=list)
    drives: list[Drive] = field(default_factory=list)

    def add(self, drive: Drive) -> None:
        kept: list[tuple[Keyframe, Pose]] = []
        sweeps: list[tuple[float, Pose, Fan]] = []
        latest: dict[str, Pose] = {}
        monitors = PictureMonitor(), DepthMonitor()
        for item in drive.read("Looking"):
            if isinstance(item, Moment):
                if _is_due(item, kept) and (frame := drive.decoded(item)):
                    kept.append((self._keyframe(drive.name, item, frame, *monitors), item.pose))
                continue
            time, sweep = item
            last = latest.get(sweep.frame)
            if last is None or distance(last.smooth, sweep.start.smooth) > _SPACING:
                latest[sweep.frame] = sweep.start
                sweeps.append((time, sweep.start, Fan.of_sweep(self.spool, sweep)))
        for keyframe, pose in kept:
            keyframe.pose = drive.placed(keyframe.time, pose)
            self.keyframes.append(keyframe)
        for time, pose, fan in sweeps:
            fan.pose = drive.placed(time, pose)
            self.sweeps.append(fan)
        self.drives.append(drive)

    @property
    def path(self) -> Array:
        return np.vstack([drive.path for drive in self.drives])

    def _keyframe(
        self, title: str, at: Moment, frame: Frame, pictures: PictureMonitor, depths: DepthMonitor
    ) -> Keyframe:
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
        is_clear = view.is_clear and seen.detections is not None
        return Keyframe.of(self.spool, title, at.time, frame, seen, is_clear)


def _is_due(moment: Moment, kept: list[tuple[Keyframe, Pose]]) -> bool:
    if len(kept) < _FIRST:
        return True
    last, pose = kept[-1]
    has_moved = distance(pose.smooth, moment.pose.smooth) > _SPACING
    period = LEAST_PERIOD if has_moved else _STANDING_PERIOD
    return moment.time - last.time >= period - 1e-3
