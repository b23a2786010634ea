"""The node. Depth is corrected on the main thread; networks and ROS callbacks have others."""

import logging
import time
from collections.abc import Sequence
from contextlib import closing, suppress

from rclpy.node import Node

from mirror_perception.live.health import Health
from mirror_perception.live.stream import Stream
from mirror_perception.pipeline import Pipeline
from mirror_perception.ros.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from mirror_perception.ros.inputs import Inputs
from mirror_perception.ros.logs import log_through
from mirror_perception.ros.outputs import Outputs
from mirror_perception.ros.parameters import declare_settings
from mirror_perception.ros.session import ros_node, spinning
from mirror_perception.settings import NodeSettings

_log = logging.getLogger(__name__)


def serve(ros_arguments: Sequence[str]) -> None:
    """Runs until Ctrl-C."""
    with suppress(KeyboardInterrupt), ros_node("mirror_perception", ros_arguments) as node:
        log_through(node)
        settings = declare_settings(node)
        diagnostics = Diagnostics(node, lambda: Status(WARN, "Preparing the model"))
        with spinning(node), closing(Perception(node, settings)) as perception:
            diagnostics.describe = perception.status
            _log.info("Ready")
            while True:
                perception.step()


class Perception:
    def __init__(self, node: Node, settings: NodeSettings) -> None:
        self._settings = settings
        self._pipeline = Pipeline(settings)
        self._health = Health(settings.max_age)
        self._outputs = Outputs(node, self._pipeline.segmenter.legend)
        self._inputs = Inputs(node, settings.max_stamp_difference)
        self._stream = Stream(
            self._pipeline,
            self._outputs,
            self._health,
            self._inputs.wake,
            segment_every_frame=settings.segment_every_frame,
        )

    def step(self) -> None:
        """Takes in the next pair, or what a network has finished."""
        capture = self._inputs.take()
        self._stream.poll()
        if capture is not None and self._outputs.wanted:
            with self._stream.guarded():
                frame, info = capture.frame(self._settings)
                self._stream.push((capture.depth.header, info), frame, capture.arrival)

    def close(self) -> None:
        self._stream.close()

    def status(self) -> Status:
        now, pairer = time.monotonic(), self._inputs.pairer
        values = {
            **self._health.figures(now),
            "frames skipped for a newer one": str(pairer.skipped),
            "frames without colour": str(pairer.unpaired),
            **{f"{output} model": use for output, use in self._pipeline.segmenter.uses.items()},
        }
        if (
            fault := self._health.fault(now, self._stream.mirrors.busy_since)
            or self._inputs.fault()
        ):
            return Status(ERROR, fault, values)
        return Status(OK, "Running" if self._outputs.wanted else "Idle: no subscribers", values)
