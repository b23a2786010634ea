"""The node's publishers."""

import logging
from collections.abc import Sequence
from importlib.util import find_spec

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile

from mirror_perception.core.materials import Material
from mirror_perception.messages import Fields
from mirror_perception.messages.mirrors import legend_fields
from mirror_perception.messages.outputs import LEGEND, MATERIAL_TOPICS, STATIC_TRANSFORMS, TOPICS
from mirror_perception.ros.messages import message_class, to_ros

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)

_log = logging.getLogger(__name__)


class Publishers:
    def __init__(self, node: Node, legend: Sequence[Material]) -> None:
        self.name: str = node.get_fully_qualified_name()
        self._publishers = {
            topic: node.create_publisher(message_class(kind), f"~/{topic}", 5)
            for topic, kind in TOPICS.items()
            if legend or topic not in MATERIAL_TOPICS
        }
        topic, kind = LEGEND
        self._legend = node.create_publisher(message_class(kind), f"~/{topic}", LATCHED)
        self._legend.publish(to_ros(kind, legend_fields(legend)))
        topic, kind = STATIC_TRANSFORMS
        self._transforms = None
        # ROS 2 from wheels has none, and nothing that could use a transform either.
        if find_spec("tf2_msgs") is None:
            _log.warning("tf2_msgs is not installed, so the scan's frame is not on %s", topic)
        else:
            self._transforms = node.create_publisher(message_class(kind), topic, LATCHED)

    def wants(self, topic: str) -> bool:
        return topic in self._publishers and self._publishers[topic].get_subscription_count() > 0

    def send(self, topic: str, fields: Fields) -> None:
        self._publishers[topic].publish(to_ros(TOPICS[topic], fields))

    def send_transform(self, fields: Fields) -> None:
        if self._transforms is not None:
            self._transforms.publish(to_ros(STATIC_TRANSFORMS[1], {"transforms": [fields]}))
