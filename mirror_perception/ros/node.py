"""The node. Depth is corrected on the main thread; networks and ROS callbacks have others."""

import logging
import os
import sys
import time
from collections.abc import Sequence
from contextlib import closing, suppress

from rclpy.node import Node

from mirror_perception.core.activity import current_activity
from mirror_perception.core.settings import NodeSettings
from mirror_perception.core.states import Report, State
from mirror_perception.messages.capture import Capture, Label
from mirror_perception.messages.outputs import Outputs
from mirror_perception.pipeline import Pipeline
from mirror_perception.ros.diagnostics import Diagnostics
from mirror_perception.ros.health import Health
from mirror_perception.ros.inputs import Inputs
from mirror_perception.ros.logs import log_through
from mirror_perception.ros.parameters import Parameters, overrides_from
from mirror_perception.ros.publishers import Publishers
from mirror_perception.ros.session import ros_node, spinning
from mirror_perception.ros.stream import Stream

_NO_FLOOR = (
    "The floor has not been seen, so the scan is only a slice at the camera's height. "
    "Set camera_height and camera_pitch"
)

_log = logging.getLogger(__name__)


def serve(ros_arguments: Sequence[str], assignments: Sequence[str] = ()) -> None:
    """Runs until Ctrl-C."""
    with suppress(KeyboardInterrupt):
        with ros_node("mirror_perception", ros_arguments, overrides_from(assignments)) as node:
            log_through(node)
            parameters, diagnostics = Parameters(node), Diagnostics(node)
            with spinning(node), closing(Perception(node, parameters.settings)) as perception:
                parameters.on_change = perception.retune
                perception.retune(parameters.settings)
                diagnostics.describe = perception.status
                _log.info("Ready")
                while not perception.is_stuck:
                    perception.step()
                _log.warning("The network is not recovering; restarting the node")
        # Only a new process gets rid of a hung thread, or of a CUDA context that has had a fault.
        program = [sys.executable, "-m", "mirror_perception", "node"]
        current = [f"--set={name}={value}" for name, value in vars(parameters.settings).items()]
        os.execv(sys.executable, [*program, *current, *ros_arguments])


class Perception:
    def __init__(self, node: Node, settings: NodeSettings) -> None:
        self._settings = settings
        self._segmenter = (pipeline := Pipeline(settings)).segmenter
        self._health = Health(settings.max_age)
        self._publishers = Publishers(node, self._segmenter.legend)
        self._outputs = Outputs(self._publishers, settings)
        self._inputs = Inputs(node, settings, self._health)
        self._stream = Stream(
            pipeline,
            self._outputs,
            self._health,
            self._inputs.wake,
            segment_every_frame=settings.segment_every_frame,
        )
        self._previous: Label | None = None

    def retune(self, settings: NodeSettings) -> None:
        self._segmenter.retune(settings)
        self._settings = self._outputs.settings = settings
        self._health.fixed_max_age = settings.max_age
        self._inputs.pairer.tolerance = settings.max_stamp_difference

    def step(self) -> None:
        """Takes in the next pair, or what a network has finished."""
        capture = self._inputs.take()
        self._stream.poll()
        if capture is not None:
            with self._health.guarded():
                self._push(capture)

    @property
    def is_stuck(self) -> bool:
        return 0 < self._settings.restart_after < self._stream.stuck_for and not current_activity()

    def close(self) -> None:
        self._stream.close()

    def status(self) -> tuple[Report, dict[str, str]]:
        now, pairer, stance = time.monotonic(), self._inputs.pairer, self._outputs.stance
        restarts = sum(network.restarts for network in set(self._segmenter.networks.values()))
        values = {
            **self._health.figures(now),
            "frames skipped for a newer one": str(pairer.skipped),
            "frames without colour": str(pairer.unpaired),
            "stamp offset (s)": "" if pairer.offset is None else f"{pairer.offset:+.3f}",
            **{f"{output} model": use for output, use in self._segmenter.uses.items()},
            "backend restarts": str(restarts),
            "stance": "" if stance.height is None else str(stance),
        }
        fault = self._health.fault(now, self._stream.mirrors.busy_since) or self._inputs.fault()
        return fault or self._working(), values

    def _push(self, capture: Capture) -> None:
        self._outputs.place_level_frame(capture.depth)
        if not self._outputs.wanted:
            # The robot goes on moving while nobody listens.
            self._previous = None
            return
        label, frame = capture.frame(self._settings)
        if self._previous is None or not label.follows(self._previous):
            self._stream.forget()
        self._previous = label
        self._stream.push(label, frame, capture.arrival)

    def _working(self) -> Report:
        for network in self._segmenter.networks.values():
            if network.fallback:
                return Report(State.CPU_FALLBACK, network.fallback)
        if not self._outputs.wanted:
            return Report(State.IDLE, "Idle: no subscribers")
        if self._publishers.wants("scan") and self._outputs.stance.height is None:
            return Report(State.NO_FLOOR, _NO_FLOOR)
        return Report(State.RUNNING, "Running")
