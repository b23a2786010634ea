"""Plays a 30 Hz camera to a node in another process, and times what comes back."""

import os
import subprocess
import sys
import time
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import count

import numpy as np
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from sensor_msgs.msg import Image

from mirror_perception.core.arrays import Array
from mirror_perception.core.camera import Size
from mirror_perception.core.errors import MirrorPerceptionError
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import Settings
from mirror_perception.messages.images import depth_from
from mirror_perception.messages.outputs import TOPICS
from mirror_perception.ros.domain import private_domain
from mirror_perception.ros.messages import message_class
from mirror_perception.ros.session import ros_node, spinning
from mirror_perception.tools.bench.stages import memory_of
from mirror_perception.tools.bench.video import swaying_video
from mirror_perception.tools.play.folder import Player

_RATE = 30
_WARM_UP = 45
"""Answers that are left out."""
_LONGEST_RELAY = 10.0
_ALSO_SUBSCRIBED = ("mirrors", "materials", "points", "scan")
_BEYOND_GLASS = 4000
"""Millimetres. The middle of the video is always mirror, nearer than this, with a room behind."""


@dataclass(frozen=True)
class Run:
    answered: float
    """Of the frames that were sent."""
    solid: float
    """Of the frames that were sent: answered, and with the mirror corrected."""
    latency: Array
    """Seconds at the 50th and the 95th percentile, from the camera's stamp to the subscriber."""
    network: str
    """Milliseconds a result, by the node's diagnostics."""
    memory: tuple[int, int]
    """Resident bytes after a tenth of the run, and at its end."""


def measure_nodes(settings: Settings, size: Size, seconds: float) -> tuple[Run, Run]:
    """The relay's run, and the real node's."""
    os.environ.update(private_domain())
    video, defaults = list(swaying_video(size)), asdict(Settings())
    changed = [f"{k}:={v}" for k, v in asdict(settings).items() if v != defaults[k]]
    parameters = [word for parameter in changed for word in ("-p", parameter)]
    return (
        _measure(["mirror_perception.tools.bench.relay"], [], video, min(seconds, _LONGEST_RELAY)),
        _measure(["mirror_perception", "node"], parameters, video, seconds),
    )


def _measure(program: list[str], parameters: list[str], video: list[Frame], seconds: float) -> Run:
    arguments = ["--ros-args", "-r", f"__ns:=/mirror_bench_{os.getpid()}"]
    command = [sys.executable, "-m", *program, *arguments, "--log-level", "warn", *parameters]
    with ros_node("mirror_bench", arguments) as node, subprocess.Popen(command) as process:
        try:
            client = _Client(node)
            with spinning(node):
                return client.run(video, round(seconds * _RATE), process)
        finally:
            process.terminate()


class _Client:
    def __init__(self, node: Node) -> None:
        self._node, self._player, self._network = node, Player(node), ""
        self._answers: dict[tuple[int, int], tuple[float, bool]] = {}
        node.create_subscription(Image, "mirror_perception/depth/image", self._on_depth, 5)
        node.create_subscription(DiagnosticArray, "/diagnostics", self._on_diagnostics, 5)
        for topic in _ALSO_SUBSCRIBED:
            name = f"mirror_perception/{topic}"
            node.create_subscription(
                message_class(TOPICS[topic]), name, lambda _: None, 5, raw=True
            )

    def run(self, video: Sequence[Frame], frames: int, process: subprocess.Popen[bytes]) -> Run:
        stamps, memory, due = list[tuple[int, int]](), list[int](), time.monotonic()
        for number in count():
            if process.poll() is not None:
                raise MirrorPerceptionError("the node stopped; its message is above")
            stamp = self._player.publish(video[number % len(video)]).stamp
            if len(self._answers) > _WARM_UP:
                stamps.append((stamp.sec, stamp.nanosec))
                if len(stamps) in (frames // 10, frames):
                    memory.append(memory_of(process.pid, "VmRSS"))
                if len(stamps) == frames:
                    break
            due = max(due + 1 / _RATE, time.monotonic() - 1 / _RATE)
            time.sleep(max(due - time.monotonic(), 0))
        time.sleep(1)
        answers = np.array(
            [self._answers[s] for s in stamps if s in self._answers] or [(np.nan, False)]
        )
        latency = np.percentile(answers[:, 0], (50, 95))
        answered, solid = np.isfinite(answers[:, 0]).sum() / frames, answers[:, 1].sum() / frames
        return Run(answered, solid, latency, self._network, (memory[0], memory[1]))

    def _on_depth(self, message: Image) -> None:
        now, stamp = self._node.get_clock().now().nanoseconds, message.header.stamp
        height, width = message.height, message.width
        middle = depth_from(message)[height // 3 : height // 2 : 8, width // 2]
        is_solid = bool(middle.min() > 0 and middle.max() < _BEYOND_GLASS)
        self._answers[stamp.sec, stamp.nanosec] = 1e-9 * (now - stamp.nanosec) - stamp.sec, is_solid

    def _on_diagnostics(self, message: DiagnosticArray) -> None:
        values = (entry for status in message.status for entry in status.values)
        self._network = next((v.value for v in values if v.key == "network (ms)"), self._network)
