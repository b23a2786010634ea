"""A subscription whose QoS follows what the publishers offer."""

from collections.abc import Callable
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy


class MatchedSubscription:
    """No fixed choice works. A reliable subscriber never connects to a best-effort camera, and
    a best-effort one loses nearly all large images that a reliable one would get."""

    def __init__(self, node: Node, kind: type, topic: str, callback: Callable[[Any], None]) -> None:
        self._node, self._kind, self._topic, self._callback = node, kind, topic, callback
        self._subscribe(reliable=True, latched=False)
        self.name: str = self._subscription.topic_name
        """After remapping."""

    def follow_publishers(self) -> None:
        offers = [info.qos_profile for info in self._node.get_publishers_info_by_topic(self._topic)]
        reliable = all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        if offers and (reliable, latched) != self._current:
            self._node.destroy_subscription(self._subscription)
            self._subscribe(reliable, latched)
            self._node.get_logger().info(f"Now matching the QoS that {self.name} offers")

    def _subscribe(self, reliable: bool, latched: bool) -> None:
        qos = QoSProfile(
            depth=5,
            reliability=ReliabilityPolicy.RELIABLE if reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL if latched else DurabilityPolicy.VOLATILE,
        )
        self._current = reliable, latched
        self._subscription = self._node.create_subscription(
            self._kind, self._topic, self._callback, qos
        )
