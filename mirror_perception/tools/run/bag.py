"""Runs the pipeline over a bag, one message at a time."""

import logging
import math
import posixpath
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from mirror_perception.core.errors import InputError
from mirror_perception.core.files import require_unused
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import Topics, optical_frame
from mirror_perception.detection.picture import Picture
from mirror_perception.messages import frame_of
from mirror_perception.messages.capture import Capture
from mirror_perception.messages.intake import STREAMS, Intake
from mirror_perception.messages.outputs import OUTPUTS, TRANSFORMS, Outputs
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.bags.reading import Bag, Record, open_bag
from mirror_perception.recordings.bags.writing import new_bag
from mirror_perception.tools.run.surfaces import starting_map

_MOST_WARNINGS = 10
_MOST_STATIC = 100
_TRANSFORM_WAIT = 2.0
"""Seconds of the recording. Nobody is waiting for the frame, so this is longer than the node's."""

_log = logging.getLogger(__name__)


@dataclass
class BagSummary:
    out: Path
    frames: int = 0
    with_mirrors: int = 0
    dropped: int = 0
    unpaired: int = 0
    """Depth images without colour, as at the ends of most recordings. They are no fault."""
    blind: int = 0
    unplaced: int = 0
    floorless: int = 0
    dead: int = 0
    damage: str = ""
    """What could not be read of the input."""

    @property
    def is_complete(self) -> bool:
        return not self.dropped and not self.damage

    def __str__(self) -> str:
        counts = {
            "with a mirror": self.with_mirrors,
            "dropped": self.dropped,
            "without colour": self.unpaired,
            "with a picture in which no mirror could be found": self.blind,
            "without a pose in the map file's frame": self.unplaced,
            "without a floor, whose scan is unknown": self.floorless,
            "with empty or repeated depth, which have no scan": self.dead,
        }
        parts = [f"{n} {name}" for name, n in counts.items() if n or name == "with a mirror"]
        return f"{self.frames} frames, {', '.join(parts)}{self.damage}\nBag: {self.out.resolve()}"


def process_bag(
    source: Path,
    out: Path,
    settings: CameraSettings,
    named: Topics,
    namespace: str = "",
    outputs: Sequence[str] = (),
) -> BagSummary:
    """Every pair is segmented, and written into one map. With no `outputs`, all are written."""
    require_unused(out)
    settings.require_source_of_surfaces()
    if unknown := set(outputs) - set(OUTPUTS):
        raise InputError(f"there is no output {min(unknown)!r}, only {', '.join(OUTPUTS)}")
    name = posixpath.join("/", namespace, "mirror_perception")
    if not re.fullmatch(r"(/[A-Za-z_]\w*)+", name, re.ASCII):
        raise InputError(f"{namespace!r} is no ROS namespace; use letters, digits, _ and /")
    surface_map = starting_map(settings)
    with open_bag(source, out.resolve().parent) as bag, logging_redirect_tqdm():
        topics = bag.camera_topics(named)
        _require_same_camera(bag, topics, name)
        intake, roles = _primed_intake(bag, topics, settings, surface_map.frame)
        pipeline, summary, read = Pipeline(settings, surface_map), BagSummary(out), 0
        with new_bag(out, bag, pipeline.segmenter.legend, name, outputs or OUTPUTS) as outlet:
            run = _Run(pipeline, intake, roles, Outputs(outlet, settings, surface_map), summary)
            total = bag.count(topics.depth) or None
            with tqdm(desc="Frames", total=total, unit="frame") as progress:
                for record in bag.records():
                    outlet.copy(record)
                    run.take_in(record)
                    progress.update(record.topic == topics.depth)
                    read += 1
            if cause := run.finish():
                raise InputError(f"no frame of {source} could be used: {cause}")
        if bag.damaged:
            counted = max(bag.listed_count, sum(bag.count(c.topic) for c in bag.connections))
            lost = (
                f"{counted - read} of its {counted}" if counted > read else "an unknown number of"
            )
            summary.damage = f"\nThe input is damaged: {lost} messages could not be read"
    if summary.floorless and pipeline.floor.mount is None:
        _log.warning(pipeline.floor.advice)
    return summary


def _require_same_camera(bag: Bag, topics: Topics, name: str) -> None:
    """Earlier results are replaced, which must not happen to another camera's."""
    images = (
        bag.first(f"{name}/{topic}") for topic in ("depth/camera_info", "mirrors", "points", "mask")
    )
    earlier, depth = next(filter(None, images), None), bag.first(topics.depth)
    if earlier and depth and frame_of(earlier) not in (frame_of(depth), optical_frame(name)):
        raise InputError(
            f"{name} in {bag.path} holds the results of another camera, {frame_of(earlier)!r}; "
            "give this one a --namespace"
        )


def _primed_intake(
    bag: Bag, topics: Topics, settings: CameraSettings, world: str
) -> tuple[Intake, dict[str, str]]:
    """With the first camera infos and the static transforms, which also serve the images that were
    recorded before them. Also returns what each topic is for."""
    roles = {topic: role for role, topic in vars(topics).items() if topic}
    for connection in bag.connections if settings.world_frame != "none" else ():
        namespace, _, name = connection.topic.rpartition("/")
        is_ours = f"/{topics.depth.lstrip('/')}".startswith(f"{namespace}/")
        if connection.msgtype == TRANSFORMS[1] and name in ("tf", "tf_static") and is_ours:
            roles[connection.topic] = name
    wait = _TRANSFORM_WAIT * ("tf" in roles.values())
    intake, cause = (
        Intake(
            settings.max_stamp_difference,
            world,
            wait,
            is_live=False,
            scan_frame=settings.scan_frame,
        ),
        "",
    )
    for stream, topic in zip(STREAMS, (topics.rgb_info, topics.depth_info), strict=True):
        for record in bag.records([topic]) if topic else ():
            try:
                intake.infos[stream].add(record.message())
                break
            except InputError as error:
                cause = f"{topic}: {error}"
    if not any(intake.infos.values()):
        raise InputError(f"{bag.path} has no usable camera info. {cause}")
    for topic in (topic for topic, role in roles.items() if role == "tf_static"):
        for record in reversed(list(islice(bag.records([topic]), _MOST_STATIC))):
            with suppress(InputError):
                intake.add_transforms(record.message(), is_static=True)
    return intake, roles


class _Run:
    def __init__(
        self,
        pipeline: Pipeline,
        intake: Intake,
        roles: dict[str, str],
        outputs: Outputs,
        summary: BagSummary,
    ) -> None:
        self._pipeline, self._intake, self._roles = pipeline, intake, roles
        self._outputs, self._summary, self._first_fault = outputs, summary, ""
        self._bad_transforms = set[str]()

    def take_in(self, record: Record) -> None:
        role, now = self._roles.get(record.topic), 1e-9 * record.time
        if role is None:
            return
        try:
            if role in STREAMS:
                self._intake.add_image(role, record.message(), now, record.topic)
            elif role.startswith("tf"):
                self._intake.add_transforms(record.message(), is_static=role == "tf_static")
            else:
                self._intake.infos[role.removesuffix("_info")].add(record.message())
        except InputError as error:
            if role in STREAMS:
                self._drop(now, error)
            elif role.startswith("tf") and str(error) not in self._bad_transforms:
                self._bad_transforms.add(str(error))
                _log.warning("Ignored a transform: %s", error)
        self._answer_captures(now)

    def finish(self) -> str:
        """Why no frame was processed; empty if one was."""
        self._answer_captures(math.inf)
        (pairer := self._intake.pairer).clear()
        self._summary.unpaired = pairer.unpaired
        self._summary.dropped += pairer.skipped
        offset = f"colour's stamps are {pairer.offset or 0:+.3f} s from depth's"
        cause = self._first_fault or f"{offset}; raise --max-stamp-difference"
        return "" if self._summary.frames else cause

    def _answer_captures(self, now: float) -> None:
        while capture := self._intake.take(now):
            try:
                self._answer(capture)
            except InputError as error:
                self._drop(capture.stamp or now, error)
        self._outputs.publish_map(now)

    def _answer(self, capture: Capture) -> None:
        settings, surface_map = self._outputs.settings, self._pipeline.map
        assert surface_map is not None
        label, frame = capture.frame(settings)
        result = self._pipeline.process(frame, materials=self._outputs.materials_wanted)
        self._outputs.publish(label, frame, result)
        if result.materials is not None:
            self._outputs.publish_materials(label, result.materials)
        self._summary.frames += 1
        self._summary.with_mirrors += bool(result.mask.any())
        self._summary.blind += (
            result.picture is not Picture.CLEAR and settings.mirror_model != "none"
        )
        self._summary.floorless += result.mount.height is None
        self._summary.dead += bool(result.view and result.view.depth_fault)
        self._summary.unplaced += bool(settings.map_file) and not surface_map.is_localised

    def _drop(self, time: float, error: InputError) -> None:
        self._first_fault = self._first_fault or str(error)
        self._summary.dropped += 1
        if self._summary.dropped <= _MOST_WARNINGS:
            _log.warning("Dropped the frame at %.3f: %s", time, error)
