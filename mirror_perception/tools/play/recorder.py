"""Sends a frame folder through a running node, frame by frame, and keeps the answers."""

import threading
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from rclpy.node import Node

from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import MirrorPerceptionError
from mirror_perception.core.frame import Frame
from mirror_perception.core.mirror import MASK_LEVELS, Kind
from mirror_perception.correction.result import Result
from mirror_perception.messages.images import depth_from, labels_from
from mirror_perception.messages.mirrors import mirrors_from
from mirror_perception.messages.outputs import LEGEND, TOPICS
from mirror_perception.ros.messages import message_class
from mirror_perception.ros.publishers import LATCHED
from mirror_perception.ros.session import ros_node, spinning
from mirror_perception.tools.play.folder import NAME, Player, open_playable, wait_for_subscriber
from mirror_perception.tools.run.results import Summary, checked_destination, record

_PATIENCE = (1.5, 6.0, 6.0, 6.0, 6.0)
"""Seconds to wait for each attempt. Six are more than the node's largest default `max_age`."""


def record_node(
    path: Path, out: Path, ros_arguments: Sequence[str], check: Callable[[], None] = lambda: None
) -> Summary:
    """`check` is called while waiting for the node, and may raise to give up."""
    folder = open_playable(path)
    destination = checked_destination(out, [path])
    with ros_node(NAME, ros_arguments) as node:
        client = _Client(node, check)
        with spinning(node):
            wait_for_subscriber(client.player.images, check)
            return record(folder, client.ask, destination, "Processed by the ROS 2 node, over DDS.")


class _Client:
    def __init__(self, node: Node, check: Callable[[], None]) -> None:
        self.player, self._check = Player(node), check
        self._latest: dict[str, Any] = {}
        self._changed = threading.Condition()
        for topic in ("depth/image", "mask", "mirrors", "materials"):
            node.create_subscription(
                message_class(TOPICS[topic]),
                f"mirror_perception/{topic}",
                partial(self._keep, topic),
                5,
            )
        legend, kind = LEGEND
        node.create_subscription(
            message_class(kind),
            f"mirror_perception/{legend}",
            partial(self._keep, "legend"),
            LATCHED,
        )

    def ask(self, name: str, frame: Frame) -> Result:
        # A frame is sent again if the node withheld its answer, or a topic was not yet connected.
        for patience in _PATIENCE:
            self._check()
            stamp = self.player.publish(frame).stamp
            with self._changed:
                if self._changed.wait_for(partial(self._is_answered, stamp), patience):
                    return self._result()
        raise MirrorPerceptionError(
            f"no answer to frame {name} on mirror_perception/depth/image; "
            "the node's log and /diagnostics say why"
        )

    def _keep(self, topic: str, message: Any) -> None:
        with self._changed:
            self._latest[topic] = message
            self._changed.notify()

    def _is_answered(self, stamp: Any) -> bool:
        if "legend" not in self._latest:
            return False
        topics = ["depth/image", "mask", "mirrors"]
        topics += ["materials"] if self._latest["legend"].materials else []
        return all(t in self._latest and self._latest[t].header.stamp == stamp for t in topics)

    def _result(self) -> Result:
        labels = self._latest.get("materials")
        mask = labels_from(self._latest["mask"])
        glass = mask == MASK_LEVELS[Kind.GLASS]
        return Result(
            mask > 0,
            mirrors_from(self._latest["mirrors"]),
            Depth(depth_from(self._latest["depth/image"])),
            None if labels is None else labels_from(labels),
            solid_glass=glass if glass.any() else None,
        )
