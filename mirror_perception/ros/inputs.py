"""The camera's four topics, and TF. Callbacks only check and queue; another thread takes."""

import logging
import threading
import time
from functools import partial

from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.settings import NodeSettings
from mirror_perception.core.states import Report, State
from mirror_perception.core.topics import HOW_TO_REGISTER
from mirror_perception.messages import CAMERA_INFO, Message
from mirror_perception.messages.capture import Capture
from mirror_perception.messages.intake import Intake
from mirror_perception.ros.health import Health
from mirror_perception.ros.subscription import (
    IMAGES,
    MatchedSubscription,
    subscribe_to_tf,
    transports_of,
)

_SILENCE = 2.0
"""Seconds without a message, or without a pair, that count as a fault."""

_log = logging.getLogger(__name__)


class Inputs:
    def __init__(
        self, node: Node, settings: NodeSettings, world_frame: str, health: Health
    ) -> None:
        self._intake = Intake(0, world_frame, 0, is_live=True, scan_frame=settings.scan_frame)
        self.pairer, self._infos = self._intake.pairer, self._intake.infos
        self.retune(settings)
        self._health, self._changed = health, threading.Condition()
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
        uses_tf = world_frame != "none"
        self._transforms = [subscribe_to_tf(node, self._on_transforms)] if uses_tf else []
        steady = Clock(clock_type=ClockType.STEADY_TIME)
        node.create_timer(0.25, self._follow_publishers, clock=steady)

    def retune(self, settings: NodeSettings) -> None:
        self.pairer.tolerance = settings.max_stamp_difference
        self._intake.wait = settings.max_transform_wait * (settings.world_frame != "none")

    def to_world(self, frame: str) -> Array | None:
        with self._changed:
            return self._intake.poses.to_world(frame)

    def wake(self) -> None:
        with self._changed:
            self._woken = True
            self._changed.notify()

    def take(self) -> Capture | None:
        """Waits for the next pair, or for `wake`."""
        with self._changed:
            while not (capture := self._intake.take(time.monotonic())):
                if self._woken:
                    self._woken = False
                    return None
                self._changed.wait(0.05)
            self._unanswered_since = None
            return capture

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
        with self._health.guarded(), self._changed:
            self._intake.add_image(stream, message, now, self._images[stream].name)
            if stream == "depth":
                self._unanswered_since = self._unanswered_since or now
            self._changed.notify()

    def _on_transforms(self, is_static: bool, message: Message) -> None:
        with self._changed:
            try:
                self._intake.add_transforms(message, is_static=is_static)
            except InputError as error:
                _log.warning("Ignored a transform: %s", error)
            if self._intake.is_waiting:
                self._changed.notify()

    def _on_info(self, stream: str, message: Message) -> None:
        try:
            self._infos[stream].add(message)
        except InputError as error:
            self._info_fault = f": {error}"

    def _follow_publishers(self) -> None:
        for subscription in (
            *self._info_topics.values(),
            *self._images.values(),
            *self._transforms,
        ):
            subscription.follow_publishers()
        # The map and its file are looked after even while no image comes.
        self.wake()
