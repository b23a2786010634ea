"""A subscription whose transport and QoS follow what the publishers offer."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription

from mirror_perception.core.topics import TRANSPORTS, base_of, names_of
from mirror_perception.messages import COMPRESSED_IMAGE, IMAGE, Message
from mirror_perception.messages.transforms import STATIC_TRANSFORMS, TRANSFORMS
from mirror_perception.ros.messages import message_class

IMAGES = (IMAGE, COMPRESSED_IMAGE)
_TF_QUEUE = 100

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Offer:
    """No fixed QoS works. A reliable subscriber never connects to a best-effort camera, and
    a best-effort one loses nearly all large images that a reliable one would get."""

    topic: str
    kind: str
    reliable: bool = True
    latched: bool = False

    def subscribe(
        self, node: Node, callback: Callable[[Message], None], depth: int = 5
    ) -> Subscription:
        qos = QoSProfile(
            depth=depth,
            reliability=ReliabilityPolicy.RELIABLE
            if self.reliable
            else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL
            if self.latched
            else DurabilityPolicy.VOLATILE,
        )
        return node.create_subscription(message_class(self.kind), self.topic, callback, qos)

    def __str__(self) -> str:
        return f"{self.topic} ({'reliable' if self.reliable else 'best effort'})"


def offer_on(node: Node, topic: str, kinds: Sequence[str]) -> Offer | None:
    """What suits all of a topic's publishers; None if it has none of these kinds."""
    publishers = node.get_publishers_info_by_topic(topic)
    for kind in kinds:
        if profiles := [each.qos_profile for each in publishers if each.topic_type == kind]:
            reliable = all(qos.reliability == ReliabilityPolicy.RELIABLE for qos in profiles)
            latched = all(qos.durability == DurabilityPolicy.TRANSIENT_LOCAL for qos in profiles)
            return Offer(topic, kind, reliable, latched)
    return None


def transports_of(node: Node, stream: str, transport: str) -> list[str]:
    """The topics on which a stream's images may come, best first."""
    # A remapping of the image does not reach the topics below it.
    remapped = node.resolve_topic_name(topic := f"{stream}/image")
    if remapped != base_of(remapped):
        return [topic]
    names = [topic, *names_of(remapped)[1:]] if transport in ("auto", "raw") else []
    suffixes = {"auto": TRANSPORTS[stream], "raw": ()}.get(transport, (transport,))
    return names + [f"{name}/{suffix}" for name in names_of(remapped) for suffix in suffixes]


class MatchedSubscription:
    """Listens to the first of `topics` that has a publisher."""

    def __init__(
        self,
        node: Node,
        topics: Sequence[str],
        kinds: Sequence[str],
        callback: Callable[[Message], None],
        depth: int = 5,
    ) -> None:
        self._depth = depth
        self._node, self._topics, self._kinds, self._callback = node, topics, kinds, callback
        self.name: str = node.resolve_topic_name(topics[0])
        """Of the topic in use, after remapping."""
        self._offer = Offer(topics[0], kinds[0 if self.name == base_of(self.name) else -1])
        self._subscription = self._offer.subscribe(node, callback, depth)

    def follow_publishers(self) -> None:
        offers = (offer_on(self._node, topic, self._kinds) for topic in self._topics)
        offer = next(filter(None, offers), None)
        if offer is not None and offer != self._offer:
            self._node.destroy_subscription(self._subscription)
            self._subscription = offer.subscribe(self._node, self._callback, self._depth)
            self._offer = offer
            self.name = self._subscription.topic_name
            _log.info("Listening to %s", replace(offer, topic=self.name))


def subscribe_to_tf(
    node: Node,
    callback: Callable[[bool, Message], None],
    topics: Sequence[str] = (TRANSFORMS[0], STATIC_TRANSFORMS[0]),
) -> MatchedSubscription:
    """The callback is told whether the transforms are static. Returns the moving ones'."""
    Offer(topics[1], TRANSFORMS[1], latched=True).subscribe(
        node, partial(callback, True), _TF_QUEUE
    )
    return MatchedSubscription(
        node, topics[:1], TRANSFORMS[1:], partial(callback, False), _TF_QUEUE
    )
