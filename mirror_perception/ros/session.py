"""Starting and stopping rclpy, with callbacks on a thread of their own."""

import os
import signal
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import FrameType

import rclpy
from rclpy.executors import SingleThreadedExecutor
from rclpy.node import Node
from rclpy.parameter import Parameter
from rclpy.signals import SignalHandlerOptions

from mirror_perception.core.errors import InputError

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
IMAGE_PROFILE = Path(__file__).parents[1] / "data" / "fastdds.xml"


@contextmanager
def ros_node(
    name: str,
    arguments: Sequence[str],
    overrides: Sequence[Parameter] = (),
    *,
    has_images: bool = True,
) -> Iterator[Node]:
    """A node for the main thread, where Ctrl-C and SIGTERM raise KeyboardInterrupt, once."""
    for number in _STOP_SIGNALS:
        signal.signal(number, _interrupt)
    _choose_profile(has_images)
    try:
        rclpy.init(args=[name, *arguments], signal_handler_options=SignalHandlerOptions.NO)
        node = Node(name, parameter_overrides=list(overrides))
    except RuntimeError as error:
        raise InputError(f"ROS 2 cannot start: {error}") from error
    try:
        yield node
    finally:
        node.destroy_node()
        rclpy.shutdown()


@contextmanager
def spinning(node: Node) -> Iterator[None]:
    executor, stop = SingleThreadedExecutor(), threading.Event()
    executor.add_node(node)

    def spin() -> None:
        while not stop.is_set():
            try:
                executor.spin_once(timeout_sec=0.1)
            # A message that cannot be decoded raises here. Without this thread the node is deaf.
            except Exception as error:
                node.get_logger().error(f"A callback failed: {error!r}", throttle_duration_sec=5)

    thread = threading.Thread(target=spin, name="executor")
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
        executor.shutdown()


def _choose_profile(has_images: bool) -> None:
    """Gives Fast DDS room for whole images, unless the user has set its transports up."""
    for name in (n for n in _PROFILE_VARIABLES if os.environ.get(n) == str(IMAGE_PROFILE)):
        del os.environ[name]
    is_set = any(map(os.environ.get, (*_PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")))
    if has_images and not is_set:
        os.environ.update(dict.fromkeys(_PROFILE_VARIABLES, str(IMAGE_PROFILE)))


def _interrupt(_number: int, _frame: FrameType | None) -> None:
    # `ros2 launch` repeats the terminal's signal, which must not break into the clean-up.
    for number in _STOP_SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    raise KeyboardInterrupt
