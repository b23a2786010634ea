"""Starts the lidar's process, keeps it supplied with the map, and starts it again if it fails."""

import logging
import subprocess
import sys
import time
from contextlib import suppress
from multiprocessing import Pipe

from rclpy.node import Node

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.pose import Pose
from mirror_perception.mapping.barrier import BarrierFeed
from mirror_perception.mapping.store import SurfaceStore
from mirror_perception.messages.lidar import LIDAR
from mirror_perception.messages.transforms import STATIC_TRANSFORMS, TRANSFORMS
from mirror_perception.ros import lidar_node

_ASK_EVERY, _RETRY_EVERY, _HUNG_AFTER = 0.5, 2.0, 20.0
"""Seconds."""
_STOPPED = "The lidar's process has stopped, and is being started again"

_log = logging.getLogger(__name__)


class LidarProcess:
    def __init__(self, node: Node, topic: str, world_frame: str, store: SurfaceStore) -> None:
        names = topic, f"~/{LIDAR[0]}", TRANSFORMS[0], STATIC_TRANSFORMS[0]
        try:
            scans, corrected, moving, static = map(node.resolve_topic_name, names)
        except RuntimeError as error:
            raise InputError(f"lidar_topic {topic!r} is not a topic's name") from error
        if scans == corrected:
            raise InputError(f"lidar_topic must be the lidar's own, and {scans} is the output")
        place = f"{node.get_name()}_lidar", node.get_namespace()
        self._setup = lidar_node.LidarSetup(*place, scans, corrected, (moving, static), world_frame)
        self._store, self.fault, self.milliseconds = store, "", ""
        self._is_awaited, self._sent_at = False, 0.0
        self._start()

    def poll(self) -> tuple[Pose, Array] | None:
        """Call it often, on the map's thread. It never sends before the last message has been
        answered, so that a process that hangs cannot hold the node up. Returns the pose and the
        echoes of a recent scan, if the answer had one."""
        echoes = None
        waited = time.monotonic() - self._sent_at
        try:
            if self._is_awaited and self._connection.poll():
                self.fault, self.milliseconds, echoes = self._connection.recv()
                self._is_awaited = False
            if self._is_awaited and waited > _HUNG_AFTER:
                raise TimeoutError
            if not self._is_awaited and ((changes := self._feed.changes()) or waited > _ASK_EVERY):
                self._send(changes)
        except (EOFError, OSError):
            self.fault = _STOPPED
            if time.monotonic() - self._started_at > _RETRY_EVERY:
                _log.warning(_STOPPED)
                self.close()
                self._start()
        return echoes

    def close(self) -> None:
        self._connection.close()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(_RETRY_EVERY)
        self._process.kill()
        self._process.wait()

    def _start(self) -> None:
        self._connection, theirs = Pipe()
        with theirs:
            command = [sys.executable, "-m", lidar_node.__name__, str(theirs.fileno())]
            self._process = subprocess.Popen(command, pass_fds=[theirs.fileno()])
        self._feed, self._started_at = BarrierFeed(self._store), time.monotonic()
        with suppress(OSError):
            self._send((self._setup, self._feed.changes()))

    def _send(self, message: object) -> None:
        self._is_awaited, self._sent_at = True, time.monotonic()
        self._connection.send(message)
