"""Sends the demo clip through the real node, in a process of its own."""

import os
import subprocess
import sys
from pathlib import Path

from mirror_perception.core.errors import MirrorPerceptionError
from mirror_perception.ros.domain import private_domain
from mirror_perception.tools.play.recorder import record_node
from mirror_perception.tools.run.results import Summary


def through_node(clip: Path, out: Path) -> Summary:
    os.environ.update(private_domain())
    arguments = ["--ros-args", "-r", f"__ns:=/mirror_demo_{os.getpid()}"]
    with subprocess.Popen([sys.executable, "-m", "mirror_perception", "node", *arguments]) as node:

        def check() -> None:
            if node.poll() is not None:
                raise MirrorPerceptionError("the node stopped; its message is above")

        try:
            return record_node(clip, out, arguments, check)
        finally:
            node.terminate()
