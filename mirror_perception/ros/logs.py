"""Python's logging, sent to the node's logger and throttled."""

import logging
import re
import time

from rclpy.node import Node

_REPEAT_AFTER = 5.0
_MOST_CAUSES = 64


class RosHandler(logging.Handler):
    """Passes each kind of message at most once in five seconds; numbers do not make a new kind."""

    def __init__(self, node: Node) -> None:
        super().__init__()
        self._logger = node.get_logger()
        self._recent: dict[str, float] = {}

    def emit(self, record: logging.LogRecord) -> None:
        now, cause = time.monotonic(), re.sub(r"[-+]?\d+", "", record.getMessage())
        self._recent = {c: at for c, at in self._recent.items() if now - at < _REPEAT_AFTER}
        if cause in self._recent or len(self._recent) >= _MOST_CAUSES:
            return
        self._recent[cause] = now
        # rclpy fixes one severity for each line that calls it.
        if record.levelno >= logging.WARNING:
            self._logger.warning(self.format(record))
        else:
            self._logger.info(self.format(record))


def log_through(node: Node) -> None:
    logger = logging.getLogger("mirror_perception")
    logger.addHandler(RosHandler(node))
    logger.propagate = False
