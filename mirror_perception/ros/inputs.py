"""The camera's four topics. Callbacks only queue messages, and another thread takes them."""

import threading
import time
from functools import partial

from rclpy.clock import Clock, ClockType
from rclpy.node import Node
from sensor_msgs.msg import CameraInfo, Image

from mirror_perception.errors import InputError
from mirror_perception.ros.cameras import camera_from
from mirror_perception.ros.capture import Capture
from mirror_perception.ros.pairing import Pairer
from mirror_perception.ros.subscription import MatchedSubscription

_SILENCE = 2.0
"""Seconds without a message, or without a pair, that count as a fault."""


class Inputs:
    def __init__(self, node: Node, max_stamp_difference: float) -> None:
        self.pairer: Pairer[Image] = Pairer(max_stamp_difference)
        self._changed = threading.Condition()
        self._infos: dict[str, CameraInfo] = {}
        self._info_fault, self._woken = "", False
        self._heard: dict[str, float] = {}
        self._unanswered_since: float | None = None
        self._topics = {
            (stream, leaf): MatchedSubscription(
                node, kind, f"{stream}/{leaf}", partial(callback, stream)
            )
            for stream in ("rgb", "depth")
            for leaf, kind, callback in (
                ("camera_info", CameraInfo, self._on_info),
                ("image", Image, self._on_image),
            )
        }
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(0.25, self._follow_publishers, clock=steady)

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            self._changed.notify()

    def take(self) -> Capture | None:
        """Waits for the next pair, or for `wake`."""
        with self._changed:
            while not (pair := self._infos and self.pairer.take(time.monotonic())):
                if self._woken:
                    self._woken = False
                    return None
                self._changed.wait(0.05)
            self._unanswered_since = None
            color, depth = pair
            infos = self._infos.get("rgb"), self._infos.get("depth")
            return Capture(color.message, depth.message, *infos, depth.arrival)

    def fault(self) -> str:
        """Why no pairs are coming; empty if they are."""
        with self._changed:
            now, names = time.monotonic(), {key: s.name for key, s in self._topics.items()}
            silent = [
                s for s in ("rgb", "depth") if now - self._heard.get(s, -_SILENCE) >= _SILENCE
            ]
            if silent:
                topics = " or ".join(names[stream, "image"] for stream in silent)
                return f"No images on {topics}: is the camera running, and are the topics right?"
            if not self._infos:
                topics = f"{names['rgb', 'camera_info']} or {names['depth', 'camera_info']}"
                return f"No usable camera info on {topics}{self._info_fault}"
            since = self._unanswered_since
            if since is not None and now - since > _SILENCE and not self.pairer.has_pair:
                return (
                    f"No pairs: colour's stamps are {self.pairer.offset or 0:+.3f} s from depth's. "
                    "Synchronise the streams in the driver, or raise max_stamp_difference"
                )
            return ""

    def _on_image(self, stream: str, message: Image) -> None:
        stamp = message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec
        with self._changed:
            now = self._heard[stream] = time.monotonic()
            if stream == "rgb":
                self.pairer.add_color(message, stamp, now)
            else:
                self.pairer.add_depth(message, stamp, now)
                self._unanswered_since = self._unanswered_since or now
            self._changed.notify()

    def _on_info(self, stream: str, message: CameraInfo) -> None:
        try:
            camera_from(message)
        except InputError as error:
            self._info_fault = f": {error}"
            return
        with self._changed:
            self._infos[stream] = message

    def _follow_publishers(self) -> None:
        for subscription in self._topics.values():
            subscription.follow_publishers()
