"""Every output topic, and how a result becomes its message. Only what is wanted is made."""

from collections.abc import Callable
from typing import Protocol

from mirror_perception.core.arrays import Array
from mirror_perception.core.colors import material_colors, overlay
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import level_frame
from mirror_perception.correction.cloud import thinned_cloud
from mirror_perception.correction.result import Result
from mirror_perception.correction.scan import Band, level_scan
from mirror_perception.messages import CAMERA_INFO, IMAGE, Fields, Message, frame_of
from mirror_perception.messages.cameras import info_fields
from mirror_perception.messages.capture import Label
from mirror_perception.messages.images import image_fields
from mirror_perception.messages.mirrors import markers_fields, mirrors_fields
from mirror_perception.messages.ranges import cloud_fields, scan_fields, transform_fields
from mirror_perception.motion.floor_estimator import CameraMount, FloorEstimator

TOPICS = {
    "depth/image": IMAGE,
    "depth/camera_info": CAMERA_INFO,
    "mask": IMAGE,
    "mirrors": "mirror_perception/msg/MirrorArray",
    "points": "sensor_msgs/msg/PointCloud2",
    "scan": "sensor_msgs/msg/LaserScan",
    "markers": "visualization_msgs/msg/MarkerArray",
    "overlay": IMAGE,
    "materials": IMAGE,
    "materials/color": IMAGE,
}
"""Below the node's name."""
MATERIAL_TOPICS = ("materials", "materials/color")
LEGEND = "materials/legend", "mirror_perception/msg/MaterialLegend"
STATIC_TRANSFORMS = "/tf_static", "tf2_msgs/msg/TFMessage"


class Outlet(Protocol):
    """The node's publishers, or a bag."""

    name: str
    """The node's, with its namespace."""

    def wants(self, topic: str) -> bool: ...

    def send(self, topic: str, fields: Fields) -> None: ...

    def send_transform(self, fields: Fields) -> None: ...


class Outputs:
    def __init__(self, outlet: Outlet, settings: CameraSettings) -> None:
        self.settings = settings
        self._outlet, self._gauge = outlet, FloorEstimator()
        self._placed: tuple[str, CameraMount] | None = None

    @property
    def wanted(self) -> bool:
        return any(map(self._outlet.wants, TOPICS))

    @property
    def materials_wanted(self) -> bool:
        return any(map(self._outlet.wants, MATERIAL_TOPICS))

    @property
    def stance(self) -> CameraMount:
        settings = self.settings
        stated = CameraMount(
            settings.camera_height or None, settings.camera_pitch, settings.camera_roll
        )
        return stated if settings.camera_height else self._gauge.stance or stated

    def publish(self, label: Label, frame: Frame, result: Result) -> None:
        header, camera, depth = label.header, frame.camera, result.depth
        assert camera is not None
        assert depth is not None

        def cloud() -> Fields:
            count = self.settings.cloud_points
            return cloud_fields(
                header, *thinned_cloud(result.obstacles, camera, frame.color, count)
            )

        self._send("depth/camera_info", lambda: info_fields(header, camera, label.info))
        self._send("depth/image", lambda: image_fields(header, depth.raw))
        self._send("mask", lambda: image_fields(header, result.mask))
        self._send("mirrors", lambda: mirrors_fields(header, result.mirrors))
        self._send("points", cloud)
        self._send("scan", lambda: self._scan(label, frame, result))
        self._send("markers", lambda: markers_fields(header, result.mirrors))
        self._send("overlay", lambda: image_fields(header, overlay(frame.color, result.mask)))

    def publish_materials(self, label: Label, materials: Array) -> None:
        self._send("materials", lambda: image_fields(label.header, materials))
        self._send(
            "materials/color", lambda: image_fields(label.header, material_colors(materials))
        )

    def place_level_frame(self, depth: Message | Label) -> None:
        """Sends its transform, if that has changed."""
        placed = frame_of(depth), self.stance
        if placed[0] and placed != self._placed:
            fields = transform_fields(depth.header.stamp, placed[0], self._level_frame, placed[1])
            self._outlet.send_transform(fields)
            self._placed = placed

    @property
    def _level_frame(self) -> str:
        return self.settings.scan_frame.lstrip("/") or level_frame(self._outlet.name)

    def _scan(self, label: Label, frame: Frame, result: Result) -> Fields:
        assert frame.camera is not None
        assert result.depth is not None
        settings = self.settings
        if not settings.camera_height:
            self._gauge.watch(result.mask, result.depth.metres, frame.camera)
        self.place_level_frame(label)
        band = Band(settings.scan_min_height, settings.scan_max_height, settings.scan_max_range)
        ranges = level_scan(result.obstacles, frame.camera, self.stance, band)
        return scan_fields(label.header, self._level_frame, ranges, band.farthest)

    def _send(self, topic: str, make: Callable[[], Fields]) -> None:
        if self._outlet.wants(topic):
            self._outlet.send(topic, make())
