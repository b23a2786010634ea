"""Every output topic, and how a result becomes its message. Only what is wanted is made."""

import logging
import math
from collections.abc import Callable
from copy import copy
from typing import Protocol

import numpy as np

from mirror_perception.core.arrays import Array
from mirror_perception.core.colors import material_colors, overlay
from mirror_perception.core.frame import Frame
from mirror_perception.core.mirror import Mirror
from mirror_perception.core.pose import CameraMount
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import level_frame, optical_frame
from mirror_perception.correction.beams import Band
from mirror_perception.correction.cloud import thinned_cloud
from mirror_perception.correction.keepout import GridLayout, keepout_grid
from mirror_perception.correction.result import Result
from mirror_perception.correction.scan import Scanner
from mirror_perception.mapping.barrier import BarrierFeed
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.messages import CAMERA_INFO, IMAGE, LASER_SCAN, Fields, Message
from mirror_perception.messages.cameras import info_fields
from mirror_perception.messages.capture import Label
from mirror_perception.messages.images import image_fields
from mirror_perception.messages.lidar import LIDAR
from mirror_perception.messages.mirrors import markers_fields, mirrors_fields
from mirror_perception.messages.ranges import cloud_fields, grid_fields, scan_fields
from mirror_perception.messages.transforms import transform_fields

TOPICS = {
    "depth/image": IMAGE,
    "depth/camera_info": CAMERA_INFO,
    "mask": IMAGE,
    "mirrors": "mirror_perception/msg/MirrorArray",
    "points": "sensor_msgs/msg/PointCloud2",
    "scan": LASER_SCAN,
    "markers": "visualization_msgs/msg/MarkerArray",
    "overlay": IMAGE,
    "materials": IMAGE,
    "materials/color": IMAGE,
}
"""Below the node's name."""
MATERIAL_TOPICS = ("materials", "materials/color")
LEGEND = "materials/legend", "mirror_perception/msg/MaterialLegend"
MAP = "map", TOPICS["mirrors"]
KEEPOUT = "keepout", "nav_msgs/msg/OccupancyGrid"
LATCHED_TOPICS = dict((LEGEND, MAP, KEEPOUT))
OUTPUTS = (*TOPICS, *LATCHED_TOPICS, LIDAR[0])
_SECONDS_A_SURFACE = 0.002
"""A message of a thousand surfaces takes long to make, so a larger map is sent less often."""
_MAP_PERIOD = 0.25
_TAKEN = "scan_frame %r is one of the robot's frames, so the scan is in %r, which TF links to it"

_log = logging.getLogger(__name__)


class Outlet(Protocol):
    """The node's publishers, or a bag."""

    name: str
    """The node's, with its namespace."""

    def wants(self, topic: str) -> bool: ...

    def send(self, topic: str, fields: Fields) -> None: ...

    def send_transform(self, fields: Fields, *, is_static: bool) -> None: ...


class Outputs:
    def __init__(self, outlet: Outlet, settings: CameraSettings, surface_map: SurfaceMap) -> None:
        self.settings, self._outlet, self._map = settings, outlet, surface_map
        self._placed: tuple[str, CameraMount, bool, str] | None = None
        self._header: Message | None = None
        self._marked_at, self._scanner, self._video = -math.inf, Scanner(), 0
        self._map_sent: tuple[object, float] = None, -math.inf
        self._barriers = BarrierFeed(surface_map.store)
        self._keepout: tuple[str, GridLayout, Array] | None = None

    @property
    def wanted(self) -> bool:
        return any(map(self._outlet.wants, (*TOPICS, MAP[0], KEEPOUT[0])))

    @property
    def materials_wanted(self) -> bool:
        return any(map(self._outlet.wants, MATERIAL_TOPICS))

    def publish(self, label: Label, frame: Frame, result: Result) -> None:
        header, camera, depth = self._header_of(label), frame.camera, result.depth
        assert camera is not None
        assert depth is not None
        self._header = header

        self.place_frames(label, result.mount)
        self._send("depth/camera_info", lambda: info_fields(header, camera, label.info))
        self._send("depth/image", lambda: image_fields(header, depth.raw))
        self._send("mask", lambda: image_fields(header, result.mask_image))
        self._send("mirrors", lambda: mirrors_fields(header, result.mirrors))
        if not (result.view and result.view.depth_fault):
            self._send("points", lambda: self._cloud(header, frame, result))
            self._send("scan", lambda: self._scan(label, frame, result))
        self._send_markers(header)
        self._send("overlay", lambda: image_fields(header, overlay(frame.color, result.mask)))

    def publish_materials(self, label: Label, materials: Array) -> None:
        header = self._header_of(label)
        self._send("materials", lambda: image_fields(header, materials))
        self._send("materials/color", lambda: image_fields(header, material_colors(materials)))

    def publish_map(self, now: float) -> None:
        """Sends it and its keep-out grid if they have changed, and were not sent just now. `now` is
        seconds on any clock."""
        pose, revision = self._map.pose, self._map.store.revision
        # Without TF it is given as the camera sees it, which changes with every move.
        has_moved = pose is not None and pose.epoch is not None and len(self._map.store)
        place = pose and (pose if has_moved else pose.epoch is None and pose.frame)
        # Once it has been latched, it must be kept true.
        has_keepout = self._keepout is not None or self._outlet.wants(KEEPOUT[0])
        version = revision, place, has_keepout and self.settings.scan_max_height
        if version == self._map_sent[0] or now - self._map_sent[1] < max(self._period, _MAP_PERIOD):
            return
        header, mirrors = self._surfaces(self._header)
        self._outlet.send(MAP[0], mirrors_fields(header, mirrors))
        if has_keepout:
            self._send_keepout()
        self._map_sent = version, now

    def place_frames(self, label: Label, mount: CameraMount) -> None:
        """Sends their transforms: on a joint with every frame, and else when they have changed."""
        camera, stamp = label.header.frame_id.lstrip("/"), label.header.stamp
        placed = camera, mount, label.is_body_frame, self._level_frame(label)
        if not camera or not (label.is_jointed or placed != self._placed):
            return
        if label.is_scan_frame_taken and (not self._placed or self._placed[3] != placed[3]):
            _log.warning(_TAKEN, self.settings.scan_frame, placed[3])
        rotation = mount.rotation.T
        if label.is_body_frame:
            to_body, child = CameraMount(None).rotation, optical_frame(self._outlet.name)
            self._outlet.send_transform(
                transform_fields(stamp, camera, child, to_body), is_static=True
            )
            rotation = to_body @ rotation
        fields = transform_fields(stamp, camera, placed[3], rotation)
        self._outlet.send_transform(fields, is_static=not label.is_jointed)
        self._placed = placed

    def _header_of(self, label: Label) -> Message:
        if not label.is_body_frame:
            return label.header
        header = copy(label.header)
        header.frame_id = optical_frame(self._outlet.name)
        return header

    @property
    def _period(self) -> float:
        return _SECONDS_A_SURFACE * len(self._map.store)

    @property
    def _frame_in_use(self) -> str:
        """That of the surfaces that the robot is using. With none, that of the saved ones."""
        pose, frame = self._map.pose, self._map.frame
        if pose and (self._map.has_surfaces(pose.frame) or not self._map.has_surfaces(frame)):
            return pose.frame
        return frame

    @property
    def _tf_frame(self) -> str:
        pose = self._map.pose
        return self._map.frame if pose is None or pose.epoch is not None else self._frame_in_use

    def _surfaces(self, header: Message | None) -> tuple[Message | Fields, list[Mirror]]:
        pose = self._map.pose
        if header is not None and pose and self._frame_in_use != self._tf_frame:
            return header, self._map.mirrors(pose.frame, pose.matrix)
        return self._map_header(self._tf_frame), self._map.mirrors(self._tf_frame)

    def _map_header(self, frame: str) -> Fields:
        return {"frame_id": frame} | ({} if self._header is None else {"stamp": self._header.stamp})

    def _send_keepout(self) -> None:
        self._barriers.changes()
        frame, sent = self._tf_frame, self._keepout
        barriers = [each for each in self._barriers.barriers.values() if each.frame == frame]
        layout, cells = keepout_grid(barriers, self.settings.scan_max_height)
        if sent is None or sent[:2] != (frame, layout) or not np.array_equal(sent[2], cells):
            self._outlet.send(KEEPOUT[0], grid_fields(self._map_header(frame), layout, cells))
            self._keepout = frame, layout, cells

    def _send_markers(self, header: Message) -> None:
        stamp, period = header.stamp.sec + 1e-9 * header.stamp.nanosec, self._period
        if period < _MAP_PERIOD / 10 or not 0 <= stamp - self._marked_at < period:
            self._marked_at = stamp
            self._send("markers", lambda: markers_fields(*self._surfaces(header), period))

    def _level_frame(self, label: Label) -> str:
        named = "" if label.is_scan_frame_taken else self.settings.scan_frame.lstrip("/")
        return named or level_frame(self._outlet.name)

    def _cloud(self, header: Message, frame: Frame, result: Result) -> Fields:
        assert frame.camera is not None
        count, nearest = self.settings.cloud_points, self.settings.scan_min_range
        points, colors = thinned_cloud(result.obstacles, frame.camera, frame.color, count)
        if nearest:
            beyond = np.hypot(*(result.mount.rotation[:2] @ points.T)) >= nearest
            points, colors = points[beyond], colors[beyond]
        return cloud_fields(header, points, colors)

    def _scan(self, label: Label, frame: Frame, result: Result) -> Fields:
        assert frame.camera is not None
        settings, view = self.settings, result.view
        if view and view.video != self._video:
            self._scanner, self._video = Scanner(), view.video
        heights = settings.scan_min_height, settings.scan_max_height
        band = Band(*heights, settings.scan_max_range, settings.scan_min_range)
        ranges = self._scanner.scan(
            result.obstacles,
            frame.camera,
            result.mount,
            band,
            view.pose if view else None,
            is_measured=result.is_mount_measured,
        )
        return scan_fields(label.header, self._level_frame(label), ranges, band.farthest)

    def _send(self, topic: str, make: Callable[[], Fields]) -> None:
        if self._outlet.wants(topic):
            self._outlet.send(topic, make())
