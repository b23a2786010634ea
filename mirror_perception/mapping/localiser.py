"""Gives each frame of a video its pose in the map: its own, or else one from the images."""

from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import Pose
from mirror_perception.core.settings import ASSUMED_RATE
from mirror_perception.detection.depth_monitor import DepthMonitor
from mirror_perception.detection.picture import Picture, PictureMonitor
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.mapping.view import CoarseImages, View
from mirror_perception.motion.odometry import VisualOdometry
from mirror_perception.motion.snapshot import Snapshot

_NEAR_MIRRORS = 4.0
"""Metres, within which the robot's own reflection is large enough to mislead."""


class Localiser:
    def __init__(self, surface_map: SurfaceMap) -> None:
        self._map, self._odometry, self._monitor = surface_map, VisualOdometry(), PictureMonitor()
        self._depths = DepthMonitor()
        self._previous: tuple[tuple[object, ...], float] | None = None
        self.breaks = 0
        """How often a new video has begun, as when a bag loops or a camera restarts."""

    def interrupt(self) -> None:
        """Frames are being left out, while the camera may move."""
        self._begin_again(time_ran_back=False)

    def locate(self, frame: Frame) -> View:
        assert frame.depth is not None
        assert frame.camera is not None
        camera, stamp = (frame.frame_id, frame.size), frame.stamp
        last_camera, last_stamp = self._previous or (camera, None)
        if stamp is None:
            stamp = 0.0 if last_stamp is None else last_stamp + 1 / ASSUMED_RATE
        if last_stamp is not None and (camera != last_camera or stamp < last_stamp):
            self._begin_again(time_ran_back=stamp < last_stamp)
        self._previous = camera, stamp

        coarse = CoarseImages.of(frame.color, frame.depth.metres, frame.camera)
        picture, pose = self._monitor.judge(coarse.color, coarse.metres, stamp), frame.pose
        if pose is None:
            pose = self._estimate_pose(frame, picture)
        elif self._odometry.is_running:
            self._map.link(self._estimate_pose(frame, picture), pose.smooth)
            self._odometry.stop()
        self._map.move_to(pose, stamp)
        images, fault = (frame.depth.metres, frame.camera, coarse), self._depths.judge(frame, stamp)
        return View(*images, pose, stamp, picture, frame.mount, fault, self.breaks)

    def _estimate_pose(self, frame: Frame, picture: Picture) -> Pose:
        assert frame.depth is not None
        assert frame.camera is not None
        color = frame.color if picture in (Picture.CLEAR, Picture.BLANK) else None
        snapshot, last, mirrors = (
            Snapshot.of(color, frame.depth.metres, frame.camera),
            self._map.pose,
            [],
        )
        if last is not None and last.epoch is not None:
            mirrors = [m.plane for m in self._map.mirrors(last.frame, last.matrix) if m.is_solid]
        near = [plane for plane in mirrors if plane and plane.distance < _NEAR_MIRRORS]
        return self._odometry.estimate_pose(snapshot, near, rejoin=self._map.lost_epoch())

    def _begin_again(self, *, time_ran_back: bool) -> None:
        self._map.forget(odometry=time_ran_back)
        self._odometry.stop()
        self._depths = DepthMonitor()
        self._monitor, self._previous, self.breaks = PictureMonitor(), None, self.breaks + 1
