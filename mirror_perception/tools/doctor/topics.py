"""Listens to the live topics for a few seconds, and says what the node would need."""

import time
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus
from rclpy.node import Node

from mirror_perception.core.depth import Depth
from mirror_perception.core.errors import InputError
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import CAMERAS, Topics, base_of, info_beside
from mirror_perception.detection.depth_monitor import check_unit
from mirror_perception.messages import CAMERA_INFO, Message, frame_of, stamp_of
from mirror_perception.messages.cameras import Infos
from mirror_perception.messages.capture import Capture
from mirror_perception.messages.finding import AmbiguousTopicsError, find_topics, is_output
from mirror_perception.messages.images import encoding_of
from mirror_perception.messages.pairing import Pairer
from mirror_perception.ros.session import IMAGE_PROFILE, ros_node, spinning
from mirror_perception.ros.subscription import IMAGES, Offer, offer_on

_DISCOVERY, _LISTENING = 7.0, 3.0
"""Seconds. A DDS participant that was missed announces itself again after three."""


@dataclass
class _Heard:
    offer: Offer
    latest: Message | None = None
    times: list[tuple[float, float]] = field(default_factory=list)
    """Each message's stamp and arrival."""

    def keep(self, message: Message) -> None:
        self.latest = message
        self.times.append((stamp_of(message), time.monotonic()))

    def __str__(self) -> str:
        if self.latest is None:
            return f"{self.offer}: nothing arrived"
        seconds = self.times[-1][1] - self.times[0][1]
        rate = f"{(len(self.times) - 1) / seconds:.0f} Hz" if seconds else "one image"
        return f"{self.offer}: {encoding_of(self.latest)}, {rate}, frame {frame_of(self.latest)!r}"


def examine_topics(named: Topics, settings: CameraSettings) -> bool:
    """Prints the findings. False if there is a camera, or one was named, and it would not work."""
    statuses: dict[str, DiagnosticStatus] = {}

    def keep_ours(array: DiagnosticArray) -> None:
        ours = (s for s in array.status if any(entry.key == "state" for entry in s.values))
        statuses.update({s.name: s for s in ours if "mirror_perception" in s.name})

    with ros_node("mirror_doctor", []) as node, spinning(node):
        node.create_subscription(DiagnosticArray, "/diagnostics", keep_ours, 10)
        heard = _listen(node, named)

    images = {topic: each for topic, each in heard.items() if each.offer.kind in IMAGES}
    lines = [*map(str, images.values()), *(f"Node {n}: {s.message}" for n, s in statuses.items())]
    print("".join(f"  {line}\n" for line in lines), end="")
    if not images:
        print(
            "  No camera is publishing. Start its driver, and check that it has this shell's "
            "ROS_DOMAIN_ID"
        )
        return named == Topics()
    try:
        print(f"  The camera is usable: {_launch_command(heard, named, settings)}")
    except InputError as error:
        print("  " + f"To change: {error}".replace("\n", "\n  "))
        return isinstance(error, AmbiguousTopicsError)
    return True


def _listen(node: Node, named: Topics) -> dict[str, _Heard]:
    """Until the last topic that appeared has had its time."""
    heard: dict[str, _Heard] = {}
    start = time.monotonic()
    end = start + _DISCOVERY
    while time.monotonic() < min(end, start + 2 * _DISCOVERY):
        time.sleep(0.5)
        for offer in (each for each in _offers(node, named) if each.topic not in heard):
            heard[offer.topic], end = _Heard(offer), time.monotonic() + _LISTENING
            offer.subscribe(node, heard[offer.topic].keep)
    return heard


def _offers(node: Node, named: Topics) -> Iterator[Offer]:
    """Leaves out transports that the node would not take: a driver works to make each."""
    names = [topic for topic, _ in node.get_topic_names_and_types() if not is_output(topic)]
    offers = {t: offer for t in names if (offer := offer_on(node, t, (*IMAGES, CAMERA_INFO)))}
    for topic, offer in offers.items():
        is_transport = topic.rpartition("/")[0] in offers and offer.kind == IMAGES[1]
        if topic in (named.rgb, named.depth) or not is_transport:
            yield offer


def _launch_command(heard: dict[str, _Heard], named: Topics, settings: CameraSettings) -> str:
    arrived = {topic: each for topic, each in heard.items() if each.latest is not None}
    images = {t: each.latest for t, each in arrived.items() if each.offer.kind in IMAGES}
    infos = {t: each.latest for t, each in arrived.items() if t not in images}
    try:
        topics = find_topics(images, infos, named)
    except InputError as error:
        silent = (each.offer for t, each in heard.items() if t not in arrived)
        if lossy := next((o for o in silent if o.kind in IMAGES and not o.reliable), None):
            raise InputError(
                f"{error}\nBest effort loses large images, as perhaps on {lossy.topic}. Make the "
                f"driver reliable, or start it with FASTRTPS_DEFAULT_PROFILES_FILE={IMAGE_PROFILE}"
            ) from error
        raise
    pair = images[topics.rgb], images[topics.depth]
    calibrations = [Infos(infos[t]) if t else Infos() for t in (topics.rgb_info, topics.depth_info)]
    _, frame = Capture(*pair, calibrations[0], calibrations[1]).frame(settings)
    _check_stamps(heard[topics.rgb], heard[topics.depth], settings.max_stamp_difference)
    assert frame.depth is not None
    _check_unit(frame.depth)
    return " ".join(["ros2 launch mirror_perception perception.launch.py", *_arguments(topics)])


def _check_stamps(color: _Heard, depth: _Heard, tolerance: float) -> None:
    pairer: Pairer[None] = Pairer(tolerance)
    events = [
        (arrival, stamp, each is color) for each in (color, depth) for stamp, arrival in each.times
    ]
    for arrival, stamp, is_color in sorted(events):
        (pairer.add_color if is_color else pairer.add_depth)(None, stamp, arrival)
        if pairer.has_pair:
            return
    raise InputError(
        f"colour's stamps are {pairer.offset:+.3f} s from depth's. Synchronise the streams in the "
        "driver, or raise max_stamp_difference"
    )


def _check_unit(depth: Depth) -> None:
    if np.isnan(depth.metres).all():
        raise InputError("the depth image has no readings; point the camera into the room")
    check_unit(depth)


def _arguments(topics: Topics) -> list[str]:
    images = Topics(base_of(topics.rgb), base_of(topics.depth))
    words = [f"camera:={name}" for name, preset in CAMERAS.items() if preset == images]
    words = words or [f"rgb_topic:={images.rgb}", f"depth_topic:={images.depth}"]
    infos = (("rgb", topics.rgb, topics.rgb_info), ("depth", topics.depth, topics.depth_info))
    return words + [
        f"{s}_info_topic:={info}"
        for s, image, info in infos
        if info not in ("", info_beside(image))
    ]
