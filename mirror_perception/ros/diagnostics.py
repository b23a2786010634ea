"""`/diagnostics`, once a second."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass, field

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

OK, WARN, ERROR = DiagnosticStatus.OK, DiagnosticStatus.WARN, DiagnosticStatus.ERROR
_GRACE = 5.0
"""Seconds that a state must last before it is logged, so that start-up is quiet."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Status:
    level: bytes
    message: str
    values: dict[str, str] = field(default_factory=dict)


class Diagnostics:
    def __init__(self, node: Node, describe: Callable[[], Status]) -> None:
        self._node = node
        self.describe = describe
        self._last_ok = time.monotonic()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 5)
        # On the steady clock: simulated time stands still exactly when input has stopped.
        node.create_timer(1.0, self.publish, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def publish(self) -> None:
        status, now = self.describe(), time.monotonic()
        if status.level != ERROR:
            self._last_ok = now
        elif now - self._last_ok > _GRACE:
            _log.warning(status.message)
        entry = DiagnosticStatus(
            level=status.level,
            name=self._node.get_fully_qualified_name().lstrip("/"),
            message=status.message,
            hardware_id="none",
            values=[KeyValue(key=key, value=value) for key, value in status.values.items()],
        )
        array = DiagnosticArray(status=[entry])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
