"""ROS messages, without ROS, so that the node and bags share one reading and one writing.

A message that comes in is any object with the right attributes: rclpy's or rosbags'. One that goes
out is a dict of its fields, which each of those turns into its own kind.
"""

from typing import Any

Message = Any
Fields = dict[str, Any]
"""Values are numbers, text, arrays, messages, further `Fields`, or lists of those."""

IMAGE = "sensor_msgs/msg/Image"
COMPRESSED_IMAGE = "sensor_msgs/msg/CompressedImage"
CAMERA_INFO = "sensor_msgs/msg/CameraInfo"
LASER_SCAN = "sensor_msgs/msg/LaserScan"


def stamp_of(message: Message) -> float:
    return float(message.header.stamp.sec + 1e-9 * message.header.stamp.nanosec)


def frame_of(message: Message) -> str:
    return str(message.header.frame_id.lstrip("/"))
