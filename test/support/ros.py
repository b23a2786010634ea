"""Talks to a node in another process, over real DDS."""

import os
import signal
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import count
from unittest.mock import patch

import rclpy
from diagnostic_msgs.msg import DiagnosticArray
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter

from mirror_perception.messages import CAMERA_INFO, IMAGE
from mirror_perception.messages.cameras import info_fields
from mirror_perception.messages.images import image_fields
from mirror_perception.messages.outputs import LEGEND, TOPICS
from mirror_perception.ros.messages import message_class, to_ros
from mirror_perception.ros.publishers import LATCHED
from mirror_perception.ros.session import IMAGE_PROFILE
from support.messages import header
from support.walls import CAMERA, mirror_scene

PROGRAM = (sys.executable, "-m", "mirror_perception")
NODE = (*PROGRAM, "node")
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


def node_command(namespace, *parameters):
    arguments = [word for parameter in parameters for word in ("-p", parameter)]
    return [*NODE, "--ros-args", "-r", f"__ns:={namespace}", *arguments]


def quick(model):
    """Parameters for a small model. The limit is loose, so that a busy machine does not trip it."""
    return f"mirror_model:={model}", f"material_model:={model}", "max_age:=30"


@contextmanager
def node_with_peer(log, *parameters, **options):
    namespace = new_namespace()
    with running(node_command(namespace, *parameters), log), peer(namespace, **options) as client:
        yield client


@contextmanager
def peer(namespace, qos=5, outputs=tuple(TOPICS)):
    context = rclpy.Context()
    # Without the profile a lone image can take seconds. The node must find it for itself.
    with patch.dict(os.environ, FASTRTPS_DEFAULT_PROFILES_FILE=str(IMAGE_PROFILE)):
        context.init(args=[])
        node = rclpy.create_node("peer", namespace=namespace, context=context)
    try:
        yield Peer(node, qos, outputs)
    finally:
        node.destroy_node()
        context.shutdown()


def stamp_in(message):
    return (message.markers[0] if hasattr(message, "markers") else message).header.stamp


def values_of(status):
    return {entry.key: entry.value for entry in status.values}


class Peer:
    """The node's camera and its consumer. A publisher appears with its first message."""

    def __init__(self, node, qos, outputs):
        self.node, self.received, self.publishers = node, defaultdict(list), {}
        self._executor = SingleThreadedExecutor(context=node.context)
        self._executor.add_node(node)
        self._outputs, self._qos = outputs, qos
        for topic in outputs:
            self.listen(message_class(TOPICS[topic]), f"mirror_perception/{topic}", topic, 10)
        self.listen(message_class(LEGEND[1]), f"mirror_perception/{LEGEND[0]}", "legend", LATCHED)
        self.listen(DiagnosticArray, "/diagnostics", "diagnostics", 10)

    def listen(self, kind, topic, key, qos):
        self.node.create_subscription(kind, topic, self.received[key].append, qos)

    def messages(self, color=None, depth=None, camera=CAMERA, seconds=None):
        if color is None:
            color, depth = mirror_scene()
        head = header(next(_numbers) if seconds is None else seconds)
        return {
            "rgb/camera_info": to_ros(CAMERA_INFO, info_fields(head, camera)),
            "rgb/image": to_ros(IMAGE, image_fields(head, color)),
            "depth/image": to_ros(IMAGE, image_fields(head, depth)),
        }

    def send(self, messages):
        for topic, message in messages.items():
            if topic not in self.publishers:
                self.publishers[topic] = self.node.create_publisher(type(message), topic, self._qos)
            self.publishers[topic].publish(message)

    def until(self, condition, keep_sending=None, every=0.3):
        """`keep_sending` is messages by topic, or a function that makes them."""
        deadline, due = time.monotonic() + _PATIENCE, 0
        while not (answer := condition()):
            assert time.monotonic() < deadline, f"gave up; last diagnostics: {self.status()}"
            if keep_sending and time.monotonic() > due:
                self.send(keep_sending() if callable(keep_sending) else keep_sending)
                due = time.monotonic() + every
            self._executor.spin_once(timeout_sec=min(every, 0.05))
        return answer

    def answers(self, stamp):
        """The node's outputs with this stamp, by topic; None until all have come."""
        found = {t: m for t in self._outputs for m in self.received[t] if stamp_in(m) == stamp}
        return found if len(found) == len(self._outputs) else None

    def ask(self, messages):
        stamp = [*messages.values()][-1].header.stamp
        return self.until(lambda: self.answers(stamp), messages)

    def call(self, kind, service, **fields):
        client = self.node.create_client(kind, f"mirror_perception/{service}")
        self.until(client.service_is_ready)
        future = client.call_async(kind.Request(**fields))
        self.until(future.done)
        return future.result()

    def set(self, name, value):
        parameter = Parameter(name, value=value).to_parameter_msg()
        return self.call(SetParameters, "set_parameters", parameters=[parameter]).results[0]

    def status(self):
        name = f"{self.node.get_namespace()}/mirror_perception".lstrip("/")
        ours = [s for array in self.received["diagnostics"] for s in array.status if s.name == name]
        return ours[-1] if ours else None

    def until_status(self, text, keep_sending=None, every=0.3):
        self.received["diagnostics"].clear()
        self.until(lambda: self.status() and text in self.status().message, keep_sending, every)
        return self.status()
