"""A node that only passes depth on: the least latency that any Python node could have."""

import sys
import threading
from contextlib import suppress

from sensor_msgs.msg import Image

from mirror_perception.ros.session import ros_node, spinning

if __name__ == "__main__":
    with suppress(KeyboardInterrupt), ros_node("mirror_perception", sys.argv[1:]) as node:
        publisher = node.create_publisher(Image, "~/depth/image", 5)
        node.create_subscription(Image, "depth/image", publisher.publish, 5)
        # A signal is not noticed inside rclpy's own wait, so that is left to another thread.
        with spinning(node):
            threading.Event().wait()
