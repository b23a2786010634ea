"""A frame of a drive that is kept, with what the network made of it."""

from dataclasses import dataclass, field, replace
from typing import BinaryIO

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.depth import Depth, millimetres
from mirror_perception.core.pose import CameraMount, Pose
from mirror_perception.core.states import Report
from mirror_perception.detection.picture import Picture
from mirror_perception.mapping.level import Level
from mirror_perception.mapping.proposals import Proposal, Proposals, Source
from mirror_perception.mapping.view import CoarseImages, View
from mirror_perception.survey.spool import Spooled

_PIXELS = 320 * 240
_PICTURE_SIDE = 480


@dataclass(frozen=True, eq=False)
class _Found:
    detections: list[Proposal]
    has_network: bool
    glass: Array | None


@dataclass(eq=False, slots=True)
class StoredView:
    source: str
    time: float
    camera: Camera
    """At the size of the kept depth."""
    depth: Spooled[Array]
    jpeg: Spooled[Array]
    found: Spooled[_Found]
    coarse_camera: Camera
    mount: CameraMount | None
    state: Picture
    depth_fault: Report | None
    is_clear: bool
    """Whether finding no mirror in it means anything."""
    pose: Array = field(default_factory=lambda: np.eye(4))

    @classmethod
    def of(
        cls, spool: BinaryIO, source: str, view: View, color: Array, found: Proposals | None
    ) -> "StoredView":
        """`found` is None if no network looked."""
        scale = min((_PIXELS / view.metres.size) ** 0.5, 1)
        width, height = (max(round(side * scale), 1) for side in view.camera.size)
        metres = cv2.resize(view.metres, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
        shrink = min(_PICTURE_SIDE / max(color.shape), 1)
        picture = cv2.resize(color, None, None, shrink, shrink, cv2.INTER_AREA)
        kept = _Found([], False, None)
        if found is not None:
            detections = [each for each in found.items if each.source is not Source.HOLE]
            kept = _Found([replace(each, sighting=None) for each in detections], True, found.glass)
        return cls(
            source,
            view.stamp,
            view.camera.resized((width, height)),
            Spooled.write(spool, millimetres(metres)),
            Spooled.write(spool, cv2.imencode(".jpg", picture)[1]),
            Spooled.write(spool, kept),
            view.coarse.camera,
            view.mount,
            view.picture,
            view.depth_fault,
            view.is_clear and found is not None,
        )

    @property
    def position(self) -> Array:
        return self.pose[:3, 3]

    def metres(self) -> Array:
        return Depth(self.depth.read()).metres

    def picture(self) -> Array:
        """RGB, at a size of its own."""
        return np.asarray(cv2.imdecode(self.jpeg.read(), cv2.IMREAD_COLOR))

    def view(self, frame: str = "map") -> View:
        metres = self.metres()
        coarse = CoarseImages.at(self.picture(), metres, self.coarse_camera)
        pose = Pose(self.pose, frame)
        return View(
            metres, self.camera, coarse, pose, self.time, self.state, self.mount, self.depth_fault
        )

    def proposals(self, view: View) -> Proposals:
        """Walls are searched only now, since that takes the final pose to say which way is up."""
        found = self.found.read()
        proposals = Proposals(found.detections, Level.of(view), found.has_network, found.glass)
        return proposals.with_holes(view)
