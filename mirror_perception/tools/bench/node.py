"""Plays a 30 Hz camera to a node in another process, and times what comes back."""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from itertools import count
from pathlib import Path

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import Image, LaserScan

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import MirrorPerceptionError
from mirror_perception.core.settings import Settings
from mirror_perception.messages import LASER_SCAN, Message
from mirror_perception.messages.images import depth_from
from mirror_perception.messages.outputs import TOPICS
from mirror_perception.messages.transforms import STATIC_TRANSFORMS, TRANSFORMS
from mirror_perception.ros.domain import private_domain
from mirror_perception.ros.messages import message_class, to_ros
from mirror_perception.ros.publishers import LATCHED
from mirror_perception.ros.session import ros_node, spinning
from mirror_perception.tools.bench.camera import Video
from mirror_perception.tools.bench.robot import LIDAR_RATE, RATE, mounts, moves, scan
from mirror_perception.tools.bench.stages import memory_of
from mirror_perception.tools.play.folder import Player

_WARM_UP = 45
"""Answers that are left out."""


@dataclass(frozen=True)
class Case:
    video: Video
    has_tf: bool = True
    has_lidar: bool = False
    explores: bool = False
    """Whether the robot is in a new room each time that the video begins again."""


@dataclass(frozen=True)
class Run:
    answered: float
    """Of the frames that were sent."""
    solid: float
    """Of the frames that were sent: answered, and with the mirror corrected."""
    latency: Array
    """Seconds at the 50th and the 95th percentile, from the camera's stamp to the subscriber."""
    lidar_latency: Array
    cores: float
    memory: int
    """The most resident bytes that it has had."""
    first: float
    """Seconds from its start to its first corrected frame."""
    values: dict[str, str]
    """Its last diagnostics."""


def measure_node(settings: Settings | None, case: Case, seconds: float) -> Run:
    """Without settings it measures the relay."""
    os.environ.update(private_domain())
    arguments = ["--ros-args", "-r", f"__ns:=/mirror_bench_{os.getpid()}"]
    command = [sys.executable, "-m", "mirror_perception.tools.bench.relay", *arguments]
    if settings is not None:
        defaults = asdict(Settings())
        changed = [f"--set={k}={v}" for k, v in asdict(settings).items() if v != defaults[k]]
        changed += ["--set=lidar_topic=scan"] * case.has_lidar
        command = [sys.executable, "-m", "mirror_perception", "node", *changed, *arguments]
    with ros_node("mirror_bench", arguments) as node:
        client = _Client(node, case)
        with spinning(node), subprocess.Popen([*command, "--log-level", "warn"]) as process:
            try:
                with client.lidar():
                    return client.run(round(seconds * RATE), process)
            finally:
                process.terminate()


class _Client:
    def __init__(self, node: Node, case: Case) -> None:
        self._node, self._case, self._player = node, case, Player(node)
        self._sent: dict[tuple[int, int], int] = {}
        self._answers: dict[int, tuple[float, bool]] = {}
        self._scans, self._values, self._first = list[float](), dict[str, str](), np.inf
        node.create_subscription(Image, "mirror_perception/depth/image", self._on_depth, 5)
        node.create_subscription(LaserScan, "mirror_perception/lidar/scan", self._on_scan, 5)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 5)
        for topic in ("points", "scan"):
            kind, name = message_class(TOPICS[topic]), f"mirror_perception/{topic}"
            node.create_subscription(kind, name, lambda _: None, 5, raw=True)
        if case.has_tf:
            self._tf = node.create_publisher(message_class(TRANSFORMS[1]), TRANSFORMS[0], 100)
            static = node.create_publisher(
                message_class(TRANSFORMS[1]), STATIC_TRANSFORMS[0], LATCHED
            )
            static.publish(to_ros(TRANSFORMS[1], mounts(case.video)))

    def run(self, frames: int, process: subprocess.Popen[bytes]) -> Run:
        started = due = time.monotonic()
        counted, used = range(0), (0.0, 0.0)
        for number in count():
            if process.poll() is not None:
                raise MirrorPerceptionError("the node stopped; its message is above")
            if not counted and len(self._answers) > _WARM_UP:
                counted, used = (
                    range(number, number + frames),
                    (_cpu_seconds(process.pid), time.monotonic()),
                )
                self._scans.clear()
            if counted and number == counted.stop:
                break
            self._publish(number)
            due = max(due + 1 / RATE, time.monotonic() - 1 / RATE)
            time.sleep(max(due - time.monotonic(), 0))
        cores = (_cpu_seconds(process.pid) - used[0]) / (time.monotonic() - used[1])
        scans, values = self._scans.copy(), self._values
        time.sleep(0.5)
        answers = np.array([self._answers[n] for n in counted if n in self._answers]).reshape(-1, 2)
        latency, lidar = (
            np.percentile(list(each) or [np.nan], (50, 95)) for each in (answers[:, 0], scans)
        )
        shares = len(answers) / frames, answers[:, 1].sum() / frames
        memory = sum(map(memory_of, _family(process.pid)))
        return Run(*shares, latency, lidar, cores, memory, self._first - started, values)

    @contextmanager
    def lidar(self) -> Iterator[None]:
        publisher, stopped = self._node.create_publisher(LaserScan, "scan", 5), threading.Event()

        def turn() -> None:
            message, due = to_ros(LASER_SCAN, scan()), time.monotonic()
            while self._case.has_lidar and not stopped.wait(
                (due := due + 1 / LIDAR_RATE) - time.monotonic()
            ):
                message.header.stamp = self._node.get_clock().now().to_msg()
                publisher.publish(message)

        (thread := threading.Thread(target=turn)).start()
        try:
            yield
        finally:
            stopped.set()
            thread.join()

    def _publish(self, number: int) -> None:
        case, stamp = self._case, self._node.get_clock().now().to_msg()
        room, place = divmod(number, len(case.video.frames))
        self._sent[stamp.sec, stamp.nanosec] = number
        if case.has_tf:
            self._tf.publish(
                to_ros(TRANSFORMS[1], moves(case.video, place, stamp, room * case.explores))
            )
        self._player.publish(case.video.frames[place], stamp)

    def _age(self, message: Message) -> float:
        stamp = message.header.stamp
        return float(
            1e-9 * (self._node.get_clock().now().nanoseconds - 10**9 * stamp.sec - stamp.nanosec)
        )

    def _on_depth(self, message: Image) -> None:
        age, stamp, video = self._age(message), message.header.stamp, self._case.video
        number = self._sent.pop((stamp.sec, stamp.nanosec))
        self._answers[number] = age, video.is_solid(number % len(video.frames), depth_from(message))
        if self._answers[number][1]:
            self._first = min(self._first, time.monotonic())

    def _on_scan(self, message: LaserScan) -> None:
        self._scans.append(self._age(message))

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        self._values = {
            entry.key: entry.value for status in message.status for entry in status.values
        }


def _family(process: int) -> list[int]:
    children = Path(f"/proc/{process}/task/{process}/children").read_text()
    return [process, *map(int, children.split())]


def _cpu_seconds(process: int) -> float:
    stats = (
        Path(f"/proc/{each}/stat").read_text().rpartition(")")[2].split()
        for each in _family(process)
    )
    return sum(int(fields[11]) + int(fields[12]) for fields in stats) / os.sysconf("SC_CLK_TCK")
