"""The node's publishers."""

from collections.abc import Sequence

from rclpy.node import Node
from rclpy.publisher import Publisher, PublisherEventCallbacks
from rclpy.qos import DurabilityPolicy, QoSProfile

from mirror_perception.core.materials import Material
from mirror_perception.messages import Fields
from mirror_perception.messages.mirrors import legend_fields
from mirror_perception.messages.outputs import LATCHED_TOPICS, LEGEND, MATERIAL_TOPICS, TOPICS
from mirror_perception.messages.transforms import STATIC_TRANSFORMS, TRANSFORMS
from mirror_perception.ros.messages import message_class, to_ros

LATCHED = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Publishers:
    def __init__(self, node: Node, legend: Sequence[Material]) -> None:
        self.name: str = node.get_fully_qualified_name()
        self._kinds = TOPICS | LATCHED_TOPICS
        self._publishers = {
            topic: _publisher(node, kind, f"~/{topic}", 5 if topic in TOPICS else LATCHED)
            for topic, kind in self._kinds.items()
            if legend or topic not in MATERIAL_TOPICS
        }
        self.send(LEGEND[0], legend_fields(legend))
        self._static: dict[str, Fields] = {}
        self._transforms = {
            topic: _publisher(node, kind, topic, qos)
            for (topic, kind), qos in ((TRANSFORMS, 100), (STATIC_TRANSFORMS, LATCHED))
        }

    def wants(self, topic: str) -> bool:
        return topic in self._publishers and self._publishers[topic].get_subscription_count() > 0

    def send(self, topic: str, fields: Fields) -> None:
        self._publishers[topic].publish(to_ros(self._kinds[topic], fields))

    def send_transform(self, fields: Fields, *, is_static: bool) -> None:
        topic, kind = STATIC_TRANSFORMS if is_static else TRANSFORMS
        if is_static:
            # Only the last message is latched, so it must hold them all.
            self._static[fields["child_frame_id"]] = fields
        transforms = list(self._static.values()) if is_static else [fields]
        self._transforms[topic].publish(to_ros(kind, {"transforms": transforms}))


def _publisher(node: Node, kind: str, topic: str, qos: QoSProfile | int) -> Publisher:
    """Without rclpy's warnings of a subscriber's unfit QoS, which that subscriber gives too. The
    executor would look at each of them for every message that comes in."""
    events = PublisherEventCallbacks(use_default_callbacks=False)
    return node.create_publisher(message_class(kind), topic, qos, event_callbacks=events)
