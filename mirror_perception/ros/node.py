"""The node. The pipeline runs on the main thread, and ROS callbacks on the executor's."""

import logging
import time
from collections.abc import Sequence
from contextlib import suppress

from rclpy.node import Node

from mirror_perception.errors import InputError, MirrorPerceptionError, ModelError
from mirror_perception.pipeline import Pipeline
from mirror_perception.ros.capture import Capture
from mirror_perception.ros.diagnostics import ERROR, OK, WARN, Diagnostics, Status
from mirror_perception.ros.health import Health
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
        with spinning(node):
            perception = Perception(node, settings)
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

    def step(self) -> None:
        """Answers the newest pair, or drops it and says why."""
        capture = self._inputs.take()
        if not self._outputs.wanted:
            return
        try:
            self._answer(capture)
        # Whatever one frame does, the next must still be processed.
        except Exception as error:
            kind = (
                "Dropped a frame" if isinstance(error, InputError) else "Corrected depth withheld"
            )
            cause = f"{kind}: {error}"
            _log.warning(cause, exc_info=not isinstance(error, MirrorPerceptionError))
            self._health.dropped(time.monotonic(), cause)

    def status(self) -> Status:
        now, pairer = time.monotonic(), self._inputs.pairer
        values = {
            **self._health.figures(now),
            "frames skipped for a newer one": str(pairer.skipped),
            "frames without colour": str(pairer.unpaired),
            **{f"{output} model": use for output, use in self._pipeline.segmenter.uses.items()},
        }
        if fault := self._health.fault(now) or self._inputs.fault():
            return Status(ERROR, fault, values)
        return Status(OK, "Running" if self._outputs.wanted else "Idle: no subscribers", values)

    def _answer(self, capture: Capture) -> None:
        self._health.start(start := time.monotonic())
        frame, info = capture.frame(self._settings)
        result = self._pipeline.process(frame, materials=self._outputs.materials_wanted)
        self._health.segmented(time.monotonic() - start)
        age, limit = time.monotonic() - capture.arrival, self._health.max_age
        if age > limit:
            raise ModelError(
                f"too slow; the result is {age:.2f} s old and max_age is {limit:.2f} s"
            )
        self._outputs.publish(capture.depth.header, info, frame, result)
        self._health.published(time.monotonic(), time.monotonic() - capture.arrival)
