"""The process that corrects the lidar. `LidarProcess` starts it, and sends it the map.

In the node's own process a scan would wait for the interpreter while a depth image is corrected,
and would stop while a model is prepared.
"""

import logging
import signal
import sys
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from multiprocessing.connection import Connection
from statistics import median

import numpy as np
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from mirror_perception.core.errors import InputError
from mirror_perception.messages import Message
from mirror_perception.messages.lidar import LIDAR, LidarFilter
from mirror_perception.messages.transforms import add_transforms
from mirror_perception.motion.tf_poses import TfPoses
from mirror_perception.ros.logs import log_through
from mirror_perception.ros.messages import message_class
from mirror_perception.ros.session import ros_node, spinning
from mirror_perception.ros.subscription import MatchedSubscription, subscribe_to_tf

_SILENCE = 2.0


@dataclass(frozen=True)
class LidarSetup:
    """Topics are as the node resolves them, so that its remappings hold here too."""

    name: str
    namespace: str
    scans: str
    corrected: str
    transforms: tuple[str, str]
    world_frame: str


class LidarRelay:
    def __init__(self, node: Node, setup: LidarSetup, poses: TfPoses, lidar: LidarFilter) -> None:
        self._poses, self._lidar, self._heard = poses, lidar, time.monotonic()
        self._seconds: deque[float] = deque(maxlen=100)
        self._publisher = node.create_publisher(message_class(LIDAR[1]), setup.corrected, 5)
        self._moving = subscribe_to_tf(node, self._on_transforms, setup.transforms)
        self._scans = MatchedSubscription(node, [setup.scans], LIDAR[1:], self._on_scan)
        node.create_timer(
            0.25, self._follow_publishers, clock=Clock(clock_type=ClockType.STEADY_TIME)
        )

    def status(self) -> tuple[str, str]:
        """A fault, if there is one, and the milliseconds that a scan takes."""
        if time.monotonic() - self._heard > _SILENCE:
            return f"No scans on {self._scans.name}: is lidar_topic right?", ""
        fault, seconds = self._lidar.fault, self._seconds.copy()
        took = f"{1000 * median(seconds):.2f}" if seconds else ""
        return fault and f"Scans pass uncorrected: {fault}", took

    def _on_scan(self, scan: Message) -> None:
        self._heard = time.monotonic()
        try:
            np.asarray(scan.ranges)[:] = self._lidar.ranges(scan)
        finally:
            self._publisher.publish(scan)
        self._seconds.append(time.monotonic() - self._heard)

    def _on_transforms(self, is_static: bool, message: Message) -> None:
        # The node reports a bad one.
        with suppress(InputError):
            add_transforms(self._poses.buffer, message, is_static=is_static)

    def _follow_publishers(self) -> None:
        self._moving.follow_publishers()
        self._scans.follow_publishers()


def serve(connection: Connection) -> None:
    """Answers each change of the map with its status and its last scan, until the node has gone."""
    with suppress(EOFError, ConnectionError, KeyboardInterrupt):
        setup, changes = connection.recv()
        lidar = LidarFilter(poses := TfPoses(setup.world_frame))
        lidar.take(changes)
        arguments = ["--ros-args", "-r", f"__ns:={setup.namespace}"]
        with ros_node(setup.name, arguments, has_images=False) as node:
            # Ctrl-C reaches both processes, and the node ends this one.
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            logging.getLogger("mirror_perception").setLevel(logging.INFO)
            log_through(node)
            relay = LidarRelay(node, setup, poses, lidar)
            with spinning(node):
                while True:
                    connection.send((*relay.status(), lidar.latest_echoes()))
                    lidar.take(connection.recv())


if __name__ == "__main__":
    serve(Connection(int(sys.argv[1])))
