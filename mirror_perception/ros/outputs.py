"""The node's publishers. A message is made only if somebody subscribes to it."""

from collections.abc import Callable, Sequence
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

import mirror_perception.msg as msg
from mirror_perception.arrays import Array
from mirror_perception.frame import Frame
from mirror_perception.materials import Material
from mirror_perception.result import Result
from mirror_perception.ros.cameras import info_message
from mirror_perception.ros.images import image_message
from mirror_perception.ros.messages import legend_message, mirrors_message
from mirror_perception.views.colors import material_colors, overlay

Label = tuple[Header, CameraInfo]
"""The depth image's header, and the info that gave its intrinsics."""

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
TOPICS = {
    "depth/image": Image,
    "depth/camera_info": CameraInfo,
    "mask": Image,
    "mirrors": msg.MirrorArray,
    "overlay": Image,
    "materials": Image,
    "materials/color": Image,
}
_MATERIAL_TOPICS = ("materials", "materials/color")


class Outputs:
    def __init__(self, node: Node, legend: Sequence[Material]) -> None:
        self._publishers = {
            topic: node.create_publisher(kind, f"~/{topic}", 5)
            for topic, kind in TOPICS.items()
            if legend or topic not in _MATERIAL_TOPICS
        }
        self._legend = node.create_publisher(msg.MaterialLegend, "~/materials/legend", LATCHED)
        self._legend.publish(legend_message(legend))

    @property
    def wanted(self) -> bool:
        return any(map(self._is_wanted, TOPICS))

    @property
    def materials_wanted(self) -> bool:
        return any(map(self._is_wanted, _MATERIAL_TOPICS))

    def publish(self, label: Label, frame: Frame, result: Result) -> None:
        (header, info), camera, depth = label, frame.camera, result.depth
        if camera is not None and depth is not None:
            self._send("depth/camera_info", lambda: info_message(header, camera, info))
            self._send("depth/image", lambda: image_message(header, depth.raw))
        self._send("mask", lambda: image_message(header, result.mask))
        self._send("mirrors", lambda: mirrors_message(header, result.mirrors))
        self._send("overlay", lambda: image_message(header, overlay(frame.color, result.mask)))

    def publish_materials(self, label: Label, materials: Array) -> None:
        self._send("materials", lambda: image_message(label[0], materials))
        self._send("materials/color", lambda: image_message(label[0], material_colors(materials)))

    def _is_wanted(self, topic: str) -> bool:
        return topic in self._publishers and self._publishers[topic].get_subscription_count() > 0

    def _send(self, topic: str, make: Callable[[], Any]) -> None:
        if self._is_wanted(topic):
            self._publishers[topic].publish(make())
