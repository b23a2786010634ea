"""The node, its threads and its health."""

from importlib.util import find_spec

from mirror_perception.core.errors import MirrorPerceptionError


def require_ros() -> None:
    if find_spec("rclpy") is None:
        raise MirrorPerceptionError(
            "this command needs ROS 2, and rclpy cannot be imported. Run `make setup` in a clone "
            "of the project, with ROS 2 sourced if the machine has it, and use .venv/bin"
        )
    if find_spec("mirror_perception.msg") is None or find_spec("tf2_msgs") is None:
        raise MirrorPerceptionError(
            "the messages of mirror_perception or tf2_msgs are not built, or not sourced. "
            "Run `make setup` or `colcon build`, then `source install/setup.bash`"
        )
