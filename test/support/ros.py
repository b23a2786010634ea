"""Talks to a node in another process, over real DDS."""

import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from copy import deepcopy
from itertools import count

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rclpy.executors import SingleThreadedExecutor
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header

from mirror_perception import msg
from mirror_perception.ros.cameras import info_message
from mirror_perception.ros.images import image_message
from mirror_perception.ros.outputs import LATCHED, TOPICS

NODE = (sys.executable, "-m", "mirror_perception", "node")
_PATIENCE = 60
_numbers = count(1)


def new_namespace():
    return f"/robot{next(_numbers)}"


@contextmanager
def running(command, log, **options):
    with log.open("w") as file, subprocess.Popen(command, stdout=file, stderr=file, **options) as p:
        try:
            yield p
        finally:
            p.send_signal(signal.SIGINT)
            try:
                p.wait(_PATIENCE)
            finally:
                p.kill()


@contextmanager
def peer(namespace, qos=5, outputs=tuple(TOPICS)):
    context = rclpy.Context()
    context.init(args=[])
    node = rclpy.create_node("peer", namespace=namespace, context=context)
    try:
        yield Peer(node, qos, outputs)
    finally:
        node.destroy_node()
        context.shutdown()


class Peer:
    """The node's camera and its consumer."""

    def __init__(self, node, qos, outputs):
        self.node, self.received = node, defaultdict(list)
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._outputs = outputs
        kinds = {"rgb/image": Image, "depth/image": Image, "rgb/camera_info": CameraInfo}
        self.publishers = {t: node.create_publisher(kind, t, qos) for t, kind in kinds.items()}
        for topic in outputs:
            self._listen(TOPICS[topic], f"mirror_perception/{topic}", topic, 10)
        self._listen(msg.MaterialLegend, "mirror_perception/materials/legend", "legend", LATCHED)
        self._listen(DiagnosticArray, "/diagnostics", "diagnostics", 10)

    def _listen(self, kind, topic, key, qos):
        self.node.create_subscription(kind, topic, self.received[key].append, qos)

    def messages(self, color, depth, camera):
        header = Header(frame_id="optical")
        header.stamp.sec = next(_numbers)
        return {
            "rgb/camera_info": info_message(header, camera),
            "rgb/image": image_message(deepcopy(header), color),
            "depth/image": image_message(header, depth),
        }

    def send(self, messages):
        for topic, message in messages.items():
            self.publishers[topic].publish(message)

    def until(self, condition, keep_sending=None):
        deadline, due = time.monotonic() + _PATIENCE, 0
        while not (answer := condition()):
            assert time.monotonic() < deadline, f"gave up; last diagnostics: {self.status()}"
            if keep_sending and time.monotonic() > due:
                self.send(keep_sending)
                due = time.monotonic() + 0.4
            self._executor.spin_once(timeout_sec=0.05)
        return answer

    def ask(self, messages):
        """The node's outputs for these inputs, by topic."""
        stamp = messages["depth/image"].header.stamp

        def answers():
            found = {
                t: m for t in self._outputs for m in self.received[t] if m.header.stamp == stamp
            }
            return len(found) == len(self._outputs) and found

        return self.until(answers, messages)

    def status(self):
        name = f"{self.node.get_namespace()}/mirror_perception".lstrip("/")
        ours = [s for array in self.received["diagnostics"] for s in array.status if s.name == name]
        return ours[-1] if ours else None

    def until_status(self, text, keep_sending=None):
        self.received["diagnostics"].clear()
        self.until(lambda: self.status() and text in self.status().message, keep_sending)
        return self.status()
