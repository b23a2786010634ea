"""Publishes a frame folder as a camera would."""

import logging
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import cycle
from pathlib import Path

from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.publisher import Publisher
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tqdm import tqdm

from mirror_perception.core.camera import size_of
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.topics import OPTICAL_FRAME
from mirror_perception.messages import CAMERA_INFO, IMAGE, Message
from mirror_perception.messages.cameras import info_fields
from mirror_perception.messages.images import image_fields
from mirror_perception.recordings.folder import FrameFolder
from mirror_perception.ros.messages import to_ros
from mirror_perception.ros.session import ros_node, spinning

NAME = "mirror_player"

_log = logging.getLogger(__name__)


class Player:
    def __init__(self, node: Node) -> None:
        self._node = node
        streams = ("rgb", "depth")
        self.images = [node.create_publisher(Image, f"{s}/image", 5) for s in streams]
        self._infos = [node.create_publisher(CameraInfo, f"{s}/camera_info", 5) for s in streams]

    def publish(self, frame: Frame, stamp: Message | None = None) -> Header:
        """By default with the present time."""
        assert frame.depth is not None
        assert frame.camera is not None
        header = Header(
            stamp=stamp or self._node.get_clock().now().to_msg(), frame_id=OPTICAL_FRAME
        )
        pictures = frame.color, frame.depth.raw
        for images, infos, pixels in zip(self.images, self._infos, pictures, strict=True):
            camera = frame.camera.scaled_to(size_of(pixels))
            infos.publish(to_ros(CAMERA_INFO, info_fields(header, camera)))
            images.publish(to_ros(IMAGE, image_fields(header, pixels)))
        return header


def wait_for_subscriber(
    images: Sequence[Publisher], check: Callable[[], None] = lambda: None
) -> None:
    """A short clip would be over before the node had found it. `check` may raise to give up."""
    _log.info("Waiting for a subscriber on %s", " or ".join(each.topic_name for each in images))
    while not any(publisher.get_subscription_count() for publisher in images):
        check()
        time.sleep(0.05)
    # The subscriber's other topics, and its side of each, connect a moment later.
    time.sleep(0.5)


def flush(images: Sequence[Publisher]) -> None:
    for publisher in images:
        publisher.wait_for_all_acked(Duration(seconds=2))


def open_playable(path: Path) -> FrameFolder:
    folder = FrameFolder(path)
    if folder.camera is None:
        raise InputError(f"{path} has no depth/ folder, and the node needs depth")
    return folder


def play(path: Path, rate: float, loop: bool, ros_arguments: Sequence[str]) -> int:
    """Returns how many frames were dropped."""
    folder, dropped = open_playable(path), set()
    with suppress(KeyboardInterrupt), ros_node(NAME, ros_arguments) as node:
        player = Player(node)
        with spinning(node):
            wait_for_subscriber(player.images)
            names = cycle(folder.names) if loop else folder.names
            # A loop has no end to show progress toward, and would fill a launch log.
            for name in tqdm(names, "Playing", unit="frame", disable=loop):
                due = time.monotonic() + 1 / rate
                try:
                    player.publish(folder.read(name))
                except InputError as error:
                    if name not in dropped:
                        _log.warning("Dropped frame %s: %s", name, error)
                    dropped.add(name)
                time.sleep(max(due - time.monotonic(), 0))
            flush(player.images)
    return len(dropped)
