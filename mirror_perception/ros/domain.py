"""A ROS domain for demos and tests."""

import os


def private_domain() -> dict[str, str]:
    """Environment variables that keep ROS traffic on this machine, and off a robot's domain."""
    taken = os.environ.get("ROS_DOMAIN_ID")
    domain = next(d for d in (60 + os.getpid() % 40, 59) if str(d) != taken)
    variables = {"ROS_DOMAIN_ID": str(domain), "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}
    return variables | ({"ROS_LOCALHOST_ONLY": "1"} if os.getenv("ROS_DISTRO") == "humble" else {})
