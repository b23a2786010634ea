"""Publishes a bag's camera on the node's input topics, with the messages as they were recorded."""

import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path

from rclpy.node import Node
from rclpy.publisher import Publisher
from tqdm import tqdm

from mirror_perception.core.errors import InputError
from mirror_perception.core.topics import TRANSPORTS, Topics, is_rectified
from mirror_perception.messages import COMPRESSED_IMAGE
from mirror_perception.messages.cameras import camera_from, info_fields
from mirror_perception.recordings.bags.reading import Bag, Record, open_bag
from mirror_perception.recordings.bags.types import serialize
from mirror_perception.ros.messages import message_class
from mirror_perception.ros.session import ros_node, spinning
from mirror_perception.ros.subscription import transports_of
from mirror_perception.tools.play.folder import NAME, flush, wait_for_subscriber

_PACE_FRAMES = 30


def play_bag(
    path: Path, named: Topics, rate: float | None, loop: bool, ros_arguments: Sequence[str]
) -> None:
    """`rate` is in depth frames a second; None keeps the recorded pace."""
    with suppress(KeyboardInterrupt), open_bag(path) as bag, ros_node(NAME, ros_arguments) as node:
        topics = bag.camera_topics(named)
        publishers, period = _publishers(node, bag, topics), _period(bag, topics.depth)
        images, total = [publishers[topics.rgb], publishers[topics.depth]], bag.count(topics.depth)
        progress = tqdm(desc="Playing", unit="frame", total=total or None, disable=loop)
        with spinning(node), progress:
            wait_for_subscriber(images)
            while True:
                for record in _paced(bag.records(publishers), rate * period if rate else 1.0):
                    publishers[record.topic].publish(_as_played(record, topics))
                    progress.update(record.topic == topics.depth)
                if not loop:
                    break
                time.sleep(1 / rate if rate else period)
            flush(images)


def _publishers(node: Node, bag: Bag, topics: Topics) -> dict[str, Publisher]:
    """By the bag's topic."""
    kinds = {connection.topic: connection.msgtype for connection in bag.connections}
    names = {topics.rgb_info: "rgb/camera_info", topics.depth_info: "depth/camera_info"}
    for stream, topic in (("rgb", topics.rgb), ("depth", topics.depth)):
        transport = TRANSPORTS[stream][0] if kinds[topic] == COMPRESSED_IMAGE else "raw"
        names[topic] = transports_of(node, stream, transport)[0]
    return {t: node.create_publisher(message_class(kinds[t]), names[t], 5) for t in names if t}


def _as_played(record: Record, topics: Topics) -> bytes:
    """Under its new name an image no longer says that it is rectified, so its info must."""
    image = {topics.rgb_info: topics.rgb, topics.depth_info: topics.depth}.get(record.topic, "")
    if is_rectified(image):
        with suppress(InputError):
            camera = camera_from(info := record.message(), rectified=True)
            return bytes(serialize(record.kind, info_fields(info.header, camera, info)))
    return record.data


def _period(bag: Bag, topic: str) -> float:
    """Seconds from one frame to the next, as the bag begins."""
    times = [record.time for record in islice(bag.records([topic]), _PACE_FRAMES)]
    return 1e-9 * (times[-1] - times[0]) / (len(times) - 1) if times[-1] > times[0] else 0.2


def _paced(records: Iterator[Record], speed: float) -> Iterator[Record]:
    origin: float | None = None
    for record in records:
        moment = 1e-9 * record.time / speed
        origin = time.monotonic() - moment if origin is None else origin
        time.sleep(max(origin + moment - time.monotonic(), 0))
        yield record
