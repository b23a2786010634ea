"""The node. Depth is corrected on the main thread; networks and ROS callbacks have others."""

import logging
import os
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, suppress

from rclpy.node import Node

from mirror_perception.core.activity import current_activity
from mirror_perception.core.pose import CameraMount
from mirror_perception.core.settings import NodeSettings
from mirror_perception.core.states import Report, State
from mirror_perception.detection.picture import Picture
from mirror_perception.mapping.entries import Entry
from mirror_perception.mapping.map_file import MapFile
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.messages.capture import Capture
from mirror_perception.messages.outputs import Outputs
from mirror_perception.pipeline import Pipeline
from mirror_perception.ros.clicks import Clicks
from mirror_perception.ros.diagnostics import Diagnostics
from mirror_perception.ros.health import Health
from mirror_perception.ros.inputs import Inputs
from mirror_perception.ros.lidar_process import LidarProcess
from mirror_perception.ros.logs import log_through
from mirror_perception.ros.map_keeper import MapKeeper
from mirror_perception.ros.parameters import Parameters, overrides_from
from mirror_perception.ros.publishers import Publishers
from mirror_perception.ros.session import ros_node, spinning
from mirror_perception.ros.stream import Stream

_BLIND = "The picture is {}: known surfaces stay, but new mirrors cannot be found"
_NOT_LOCALISED = (
    "TF has no pose in {!r}, so saved surfaces cannot be placed yet, and new ones cannot be saved"
)

_log = logging.getLogger(__name__)


def serve(ros_arguments: Sequence[str], assignments: Sequence[str] = ()) -> None:
    """Runs until Ctrl-C."""
    with suppress(KeyboardInterrupt):
        with ros_node("mirror_perception", ros_arguments, overrides_from(assignments)) as node:
            log_through(node)
            parameters, diagnostics = Parameters(node), Diagnostics(node)
            with spinning(node), ExitStack() as stack:
                perception = Perception(node, parameters.settings, stack)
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
    def __init__(self, node: Node, settings: NodeSettings, stack: ExitStack) -> None:
        """What it starts ends with `stack`."""
        settings.require_source_of_surfaces()
        file = MapFile(settings.map_file, settings.named_frame) if settings.map_file else None
        self._map = file.map if file else SurfaceMap(settings.named_frame or "map")
        world, self._lidar = settings.world_of(self._map.frame), None
        # Before the model, which can take minutes to prepare.
        if settings.lidar_topic:
            self._lidar = LidarProcess(node, settings.lidar_topic, world, self._map.store)
            stack.enter_context(closing(self._lidar))
        self._settings, self._pipeline = settings, Pipeline(settings, self._map)
        self._segmenter, self._health = self._pipeline.segmenter, Health(settings.max_age)
        self._publishers = Publishers(node, self._segmenter.legend)
        self._outputs = Outputs(self._publishers, settings, self._map)
        self._inputs = Inputs(node, settings, world, self._health)
        self._keeper = MapKeeper(file, self._inputs.wake) if file else None
        self._file, self._clicks = (
            file,
            Clicks(node, self._inputs.to_world, settings.click_declares),
        )
        self._stream = Stream(
            self._pipeline,
            self._outputs,
            self._health,
            self._inputs.wake,
            segment_every_frame=settings.segment_every_frame,
        )
        stack.callback(self._close)
        self._stated_mount: CameraMount | None = None

    def retune(self, settings: NodeSettings) -> None:
        self._segmenter.retune(settings)
        self._inputs.retune(settings)
        self._settings = self._outputs.settings = settings
        self._health.fixed_max_age, self._clicks.kind = settings.max_age, settings.click_declares

    def step(self) -> None:
        """Takes in the next pair, or what another thread has finished."""
        capture = self._inputs.take()
        self._stream.poll()
        with self._health.guarded():
            if capture is not None:
                self._push(capture)
        with self._health.guarded():
            while self._clicks.declared:
                self._declare(self._clicks.declared.popleft())
            if self._keeper is not None:
                self._keeper.poll()
            echoes = self._lidar.poll() if self._lidar else None
            if echoes and self._pipeline.can_detect:
                self._map.add_scan(*echoes)
            self._outputs.publish_map(time.monotonic())

    @property
    def is_stuck(self) -> bool:
        return 0 < self._settings.restart_after < self._stream.stuck_for and not current_activity()

    def _close(self) -> None:
        if self._keeper is not None:
            self._keeper.close()
        self._stream.close()

    def status(self) -> tuple[Report, dict[str, str]]:
        now, pairer, pose = time.monotonic(), self._inputs.pairer, self._map.pose
        mount = self._pipeline.floor.best(self._stated_mount)
        restarts = sum(network.restarts for network in set(self._segmenter.networks.values()))
        values = {
            **self._health.figures(now),
            "frames skipped for a newer one": str(pairer.skipped),
            "frames without colour": str(pairer.unpaired),
            "stamp offset (s)": "" if pairer.offset is None else f"{pairer.offset:+.3f}",
            **{f"{output} model": use for output, use in self._segmenter.uses.items()},
            "backend restarts": str(restarts),
            "stance": "" if mount.height is None else str(mount),
            "pose from": "" if pose is None else pose.frame if pose.epoch is None else "the images",
            "surfaces": str(len(self._map.store)),
            **({"lidar (ms)": self._lidar.milliseconds} if self._lidar else {}),
        }
        fault = self._health.fault(now, self._stream.mirrors.busy_since) or self._inputs.fault()
        return fault or self._working(mount), values

    @property
    def _is_needed(self) -> bool:
        return self._outputs.wanted or bool(self._keeper or self._lidar)

    def _declare(self, entry: Entry) -> None:
        if self._file is not None:
            self._file.declare(entry)
        else:
            self._map.declare([*self._map.store.declared, entry])

    def _push(self, capture: Capture) -> None:
        settings = self._settings
        self._stated_mount = capture.mount(settings)
        if self._is_needed:
            self._stream.push(*capture.frame(settings), capture.arrival)
            return
        # RViz subscribes only once its fixed frame is there.
        mount = self._pipeline.floor.best(self._stated_mount)
        self._outputs.place_frames(capture.label(settings), mount)
        self._stream.interrupt()

    def _working(self, mount: CameraMount) -> Report:
        """The first of the warnings that hold gives the state, and the message has them all."""
        networks, view = self._segmenter.networks, self._stream.view
        if view and view.depth_fault and self._is_needed:
            return view.depth_fault
        picture = view.picture if view else Picture.CLEAR
        is_blind = picture is not Picture.CLEAR and "mirror" in networks
        has_no_floor = self._publishers.wants("scan") and mount.height is None
        warnings = {
            State.MAP_FILE: self._keeper.fault if self._keeper else "",
            State.BLIND: is_blind * _BLIND.format(picture.value),
            State.NOT_LOCALISED: (bool(self._keeper) and not self._map.is_localised)
            * _NOT_LOCALISED.format(self._map.frame),
            State.LIDAR: self._lidar.fault if self._lidar else "",
            State.MATERIAL_FAILURE: self._stream.material_fault,
            State.CPU_FALLBACK: next((n.fallback for n in networks.values() if n.fallback), ""),
            State.NO_FLOOR: has_no_floor * self._pipeline.floor.advice,
        }
        if holding := {state: message for state, message in warnings.items() if message}:
            return Report(next(iter(holding)), ". ".join(holding.values()))
        if not self._is_needed:
            return Report(State.IDLE, "Idle: no subscribers")
        return Report(State.RUNNING, "Running")
