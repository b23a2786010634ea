"""The frames of a drive that are kept, with what the network made of each."""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import BinaryIO

import cv2
import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Camera
from mirror_perception.core.depth import Depth, millimetres, tolerance
from mirror_perception.core.frame import Frame
from mirror_perception.core.mirror import Sighting
from mirror_perception.core.pose import Pose
from mirror_perception.detection.picture import Picture
from mirror_perception.fitting.locate import Detections
from mirror_perception.mapping.view import CoarseImages, View
from mirror_perception.pipeline import Observation
from mirror_perception.survey.spool import Spooled

_PIXELS, _PICTURE_SIDE, _MOST_SUPPORT = 320 * 240, 480, 24


class Fit(Enum):
    PLANE = auto()
    DOORWAY = auto()
    RIM = auto()
    """No plane could be established, so it faces the camera at its rim's depth."""
    WALL = auto()
    """Not a detection of a mirror, but of a wall that may hold one."""


@dataclass(frozen=True, eq=False, slots=True)
class Detection:
    """In its keyframe's optical frame."""

    fit: Fit
    normal: tuple[float, float, float]
    outline: Array
    support: Array
    """Both (N, 3), as a sighting has them."""
    confidence: float
    weight: float

    @classmethod
    def of(cls, sighting: Sighting, fit: Fit) -> "Detection":
        mirror, support = sighting.mirror, sighting.support
        support = support[:: 1 + len(support) // _MOST_SUPPORT] if len(support) else mirror.outline
        normal = mirror.plane.normal if mirror.plane else (0.0, 0.0, -1.0)
        # Depth is better nearby, and a fit that was doubtful is often a little off as well.
        weight = mirror.confidence**4 / float(tolerance(mirror.outline[:, 2].mean()))
        weight = (weight + 1e-6) * (fit is not Fit.RIM)
        points = (each.astype(np.float32) for each in (mirror.outline, support))
        return cls(fit, normal, next(points), next(points), mirror.confidence, weight)


@dataclass(eq=False, slots=True)
class Keyframe:
    source: str
    time: float
    camera: Camera
    """At the size of the kept depth."""
    depth: Spooled
    regions: Spooled
    """uint8: the number of the detection at each pixel, from 1."""
    jpeg: Spooled
    is_clear: bool
    """Whether finding no mirror in it means anything."""
    detections: list[Detection]
    height: float | None
    """Of the camera above the floor."""
    pose: Array = field(default_factory=lambda: np.eye(4))

    @classmethod
    def of(
        cls, spool: BinaryIO, source: str, time: float, frame: Frame, seen: Observation, clear: bool
    ) -> "Keyframe":
        assert frame.depth is not None
        assert frame.camera is not None
        scale = min((_PIXELS / frame.depth.raw.size) ** 0.5, 1)
        width, height = (max(round(side * scale), 1) for side in frame.size)
        found = seen.detections or Detections()
        fits = [
            (s, Fit.PLANE if s.mirror.plane else Fit.RIM) for s in (*found.sightings, *seen.faint)
        ]
        fits += [(each.sighting, Fit.DOORWAY) for each in found.rejections if each.sighting]
        fits = [each for each in fits if len(each[0].mirror.outline) > 2][:255]
        regions: Array = np.zeros(frame.size[::-1], np.uint8)
        for number, (sighting, _) in enumerate(fits, start=1):
            regions[sighting.region.window][sighting.region.inside] = number
        metres, regions = (
            cv2.resize(image, (width, height), interpolation=cv2.INTER_NEAREST_EXACT)
            for image in (frame.depth.metres, regions)
        )
        shrink = min(_PICTURE_SIDE / max(frame.color.shape), 1)
        picture = cv2.resize(frame.color, None, None, shrink, shrink, cv2.INTER_AREA)
        arrays = millimetres(metres), regions, cv2.imencode(".jpg", picture)[1]
        detections = [Detection.of(*each) for each in fits]
        first, second, third = (Spooled.write(spool, array) for array in arrays)
        camera = frame.camera.resized((width, height))
        return cls(
            source,
            time,
            camera,
            first,
            second,
            third,
            clear,
            detections,
            frame.mount.height if frame.mount else None,
        )

    @property
    def position(self) -> Array:
        return self.pose[:3, 3]

    @property
    def floor(self) -> float:
        """Its z in the world."""
        return 0.0 if self.height is None else float(self.position[2]) - self.height

    @property
    def mirror_depths(self) -> Array:
        """By the number of a region: the farthest that its glass reaches. Inf if it has none."""
        fitted = (d.outline[:, 2].max() if d.fit is Fit.PLANE else np.inf for d in self.detections)
        return np.array([np.inf, *fitted], np.float32)

    def view(self) -> View:
        """Its coarse images are as fine as it has them, and have no colour."""
        metres = Depth(self.depth.read()).metres
        images = CoarseImages(np.empty(0), metres, self.camera)
        return View(metres, self.camera, images, Pose(self.pose), self.time, Picture.CLEAR)

    def picture(self) -> Array:
        """RGB, at a size of its own."""
        return np.asarray(cv2.imdecode(self.jpeg.read(), cv2.IMREAD_COLOR))
