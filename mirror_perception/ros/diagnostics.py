"""`/diagnostics`, once a second."""

import logging
import time
from collections.abc import Callable

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.clock import Clock, ClockType
from rclpy.node import Node

from mirror_perception.core.activity import current_activity
from mirror_perception.core.states import Report, State

_PREPARING = Report(State.PREPARING, "Preparing the model")
_WARNINGS = (
    State.PREPARING,
    State.DOWNLOADING,
    State.BUILDING_ENGINE,
    State.CPU_FALLBACK,
    State.NO_FLOOR,
    State.BLIND,
    State.NOT_LOCALISED,
    State.MAP_FILE,
    State.LIDAR,
    State.MATERIAL_FAILURE,
)
_LEVELS = {
    **dict.fromkeys((State.RUNNING, State.IDLE), DiagnosticStatus.OK),
    **dict.fromkeys(_WARNINGS, DiagnosticStatus.WARN),
}
"""In any other state corrected depth is missing, which is an error."""
_GRACE = 5.0
"""Seconds that an error must last before it is logged, so that start-up is quiet."""

_log = logging.getLogger(__name__)


class Diagnostics:
    def __init__(self, node: Node) -> None:
        self._node = node
        self.describe: Callable[[], tuple[Report, dict[str, str]]] = lambda: (_PREPARING, {})
        self._last_ok = time.monotonic()
        self._publisher = node.create_publisher(DiagnosticArray, "/diagnostics", 5)
        # On the steady clock: simulated time stands still exactly when input has stopped.
        node.create_timer(1.0, self.publish, clock=Clock(clock_type=ClockType.STEADY_TIME))

    def publish(self) -> None:
        (report, figures), now = self.describe(), time.monotonic()
        report = current_activity() or report
        if report.state in _LEVELS:
            self._last_ok = now
        elif now - self._last_ok > _GRACE:
            _log.warning(report.message)
        values = {"state": report.state.value, **figures}
        entry = DiagnosticStatus(
            level=_LEVELS.get(report.state, DiagnosticStatus.ERROR),
            name=self._node.get_fully_qualified_name().lstrip("/"),
            message=report.message,
            hardware_id="none",
            values=[KeyValue(key=key, value=value) for key, value in values.items()],
        )
        array = DiagnosticArray(status=[entry])
        array.header.stamp = self._node.get_clock().now().to_msg()
        self._publisher.publish(array)
