"""The camera's four topics. Callbacks only check and queue messages; another thread takes them."""

import threading
import time
from functools import partial

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from mirror_perception.core.errors import InputError
from mirror_perception.core.settings import NodeSettings
from mirror_perception.core.states import Report, State
from mirror_perception.core.topics import HOW_TO_REGISTER
from mirror_perception.messages import CAMERA_INFO, Message, stamp_of
from mirror_perception.messages.cameras import Infos
from mirror_perception.messages.capture import Capture
from mirror_perception.messages.images import check_color, check_depth
from mirror_perception.messages.pairing import Pairer
from mirror_perception.ros.health import Health
from mirror_perception.ros.subscription import IMAGES, MatchedSubscription, transports_of

_SILENCE = 2.0
"""Seconds without a message, or without a pair, that count as a fault."""


class Inputs:
    def __init__(self, node: Node, settings: NodeSettings, health: Health) -> None:
        self.pairer: Pairer[Message] = Pairer(settings.max_stamp_difference)
        self._health, self._changed = health, threading.Condition()
        self._infos = {"rgb": Infos(), "depth": Infos()}
        self._info_fault, self._woken = "", False
        self._heard: dict[str, float] = {}
        self._unanswered_since: float | None = None
        self._images: dict[str, MatchedSubscription] = {}
        self._info_topics: dict[str, MatchedSubscription] = {}
        transports = {"rgb": settings.rgb_transport, "depth": settings.depth_transport}
        for stream, transport in transports.items():
            self._info_topics[stream] = MatchedSubscription(
                node, [f"{stream}/camera_info"], [CAMERA_INFO], partial(self._on_info, stream)
            )
            self._images[stream] = MatchedSubscription(
                node,
                transports_of(node, stream, transport),
                IMAGES,
                partial(self._on_image, stream),
            )
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(0.25, self._follow_publishers, clock=steady)

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            self._changed.notify()

    def take(self) -> Capture | None:
        """Waits for the next pair, or for `wake`."""
        with self._changed:
            while not (pair := any(self._infos.values()) and self.pairer.take(time.monotonic())):
                if self._woken:
                    self._woken = False
                    return None
                self._changed.wait(0.05)
            self._unanswered_since = None
            color, depth = pair
            infos = self._infos["rgb"], self._infos["depth"]
            return Capture(color.message, depth.message, *infos, depth.arrival)

    def fault(self) -> Report | None:
        """Why no pairs are coming, if they are not."""
        with self._changed:
            now = time.monotonic()
            silent = [s for s in self._images if now - self._heard.get(s, -_SILENCE) >= _SILENCE]
            if silent:
                topics = " or ".join(self._images[stream].name for stream in silent)
                advice = "is the camera running, and are the topics right?"
                if silent == ["depth"]:
                    advice = f"is the driver registering depth to colour ({HOW_TO_REGISTER})?"
                doctor = "`mirror-perception doctor` looks at the topics"
                return Report(State.NO_INPUT, f"No images on {topics}: {advice} {doctor}")
            if not any(self._infos.values()):
                topics = " or ".join(each.name for each in self._info_topics.values())
                message = f"No usable camera info on {topics}{self._info_fault}"
                return Report(State.NO_CAMERA_INFO, message)
            since = self._unanswered_since
            if since is not None and now - since > _SILENCE and not self.pairer.has_pair:
                return Report(
                    State.NO_PAIRS,
                    f"No pairs: colour's stamps are {self.pairer.offset or 0:+.3f} s from depth's. "
                    "Synchronise the streams in the driver, or raise max_stamp_difference",
                )
            return None

    def _on_image(self, stream: str, message: Message) -> None:
        now = self._heard[stream] = time.monotonic()
        with self._health.guarded():
            # Before it is queued, where it would take a good image's partner.
            (check_color if stream == "rgb" else check_depth)(message)
            with self._changed:
                if stream == "rgb":
                    self.pairer.add_color(message, stamp_of(message), now)
                else:
                    self.pairer.add_depth(message, stamp_of(message), now)
                    self._unanswered_since = self._unanswered_since or now
                self._changed.notify()

    def _on_info(self, stream: str, message: Message) -> None:
        try:
            self._infos[stream].add(message)
        except InputError as error:
            self._info_fault = f": {error}"

    def _follow_publishers(self) -> None:
        for subscription in (*self._info_topics.values(), *self._images.values()):
            subscription.follow_publishers()
