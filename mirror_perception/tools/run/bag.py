"""Runs the pipeline over a bag, one message at a time."""

import logging
import math
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from mirror_perception.core.errors import InputError
from mirror_perception.core.files import require_unused
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import Topics, optical_frame
from mirror_perception.detection.picture import Picture
from mirror_perception.mapping.barrier import BarrierFeed
from mirror_perception.messages import Message, frame_of
from mirror_perception.messages.capture import Capture
from mirror_perception.messages.lidar import LIDAR, LidarFilter
from mirror_perception.messages.outputs import OUTPUTS, Outputs
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.bags.feed import Feed
from mirror_perception.recordings.bags.reading import Bag, Record, open_bag
from mirror_perception.recordings.bags.writing import BagOutlet, new_bag
from mirror_perception.tools.run.surfaces import starting_map

_log = logging.getLogger(__name__)


@dataclass
class BagSummary:
    out: Path
    frames: int = 0
    with_mirrors: int = 0
    dropped: int = 0
    unpaired: int = 0
    blind: int = 0
    unplaced: int = 0
    floorless: int = 0
    dead: int = 0
    scans: int = 0
    uncorrected_scans: int = 0
    lidar_fault: str = ""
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
        lidar = f"\n{self.scans} lidar scans" * bool(self.scans)
        if self.uncorrected_scans:
            lidar += f", {self.uncorrected_scans} passed on uncorrected: {self.lidar_fault}"
        frames = f"{self.frames} frames, {', '.join(parts)}"
        return f"{frames}{lidar}{self.damage}\nBag: {self.out.resolve()}"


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
    if LIDAR[0] in outputs and not settings.lidar_topic:
        raise InputError(f"the output {LIDAR[0]} needs a --lidar-topic")
    outputs = outputs or [each for each in OUTPUTS if each != LIDAR[0] or settings.lidar_topic]
    name = posixpath.join("/", namespace, "mirror_perception")
    if not re.fullmatch(r"(/[A-Za-z_]\w*)+", name, re.ASCII):
        raise InputError(f"{namespace!r} is no ROS namespace; use letters, digits, _ and /")
    surface_map = starting_map(settings)
    with open_bag(source, out.resolve().parent) as bag, logging_redirect_tqdm():
        topics = bag.camera_topics(named)
        _require_same_camera(bag, topics, name)
        lidars = bag.lidar_topics(settings.lidar_topic) if settings.lidar_topic else []
        feed = Feed(bag, topics, settings, settings.world_of(surface_map.frame), lidars)
        pipeline, summary = Pipeline(settings, surface_map), BagSummary(out)
        with new_bag(out, bag, pipeline.segmenter.legend, name, outputs) as outlet:
            read = _Run(pipeline, feed, outlet, settings, summary).through(bag, topics.depth)
            if not summary.frames:
                raise InputError(f"no frame of {source} could be used: {feed.cause}")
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


class _Run:
    def __init__(
        self,
        pipeline: Pipeline,
        feed: Feed,
        outlet: BagOutlet,
        settings: CameraSettings,
        summary: BagSummary,
    ) -> None:
        assert pipeline.map is not None
        self._pipeline, self._feed, self._outlet, self._summary = pipeline, feed, outlet, summary
        self._map = pipeline.map
        self._outputs, self._read = Outputs(outlet, settings, pipeline.map), 0
        self._lidar, self._barriers = LidarFilter(feed.poses), BarrierFeed(pipeline.map.store)

    def through(self, bag: Bag, depth_topic: str) -> int:
        """Returns how many messages were read."""
        for item in self._feed.items(self._copied(bag, depth_topic)):
            if not isinstance(item, Capture):
                self._answer_scan(item)
                continue
            try:
                self._answer(item)
            except InputError as error:
                self._feed.drop(item.stamp or item.arrival, error)
        self._outputs.publish_map(math.inf)
        self._summary.dropped, self._summary.unpaired = self._feed.dropped, self._feed.unpaired
        return self._read

    def _copied(self, bag: Bag, depth_topic: str) -> Iterator[Record]:
        with tqdm(desc="Frames", total=bag.count(depth_topic) or None, unit="frame") as progress:
            for record in bag.records():
                self._outlet.copy(record)
                yield record
                self._outputs.publish_map(1e-9 * record.time)
                progress.update(record.topic == depth_topic)
                self._read += 1

    def _answer_scan(self, scan: Message) -> None:
        self._lidar.take(self._barriers.changes())
        self._outlet.send(LIDAR[0], replace(scan, ranges=self._lidar.ranges(scan)))
        if self._pipeline.can_detect and (echoes := self._lidar.latest_echoes()):
            self._map.add_scan(*echoes)
        self._summary.scans += 1
        self._summary.uncorrected_scans += bool(self._lidar.fault)
        self._summary.lidar_fault = self._lidar.fault or self._summary.lidar_fault

    def _answer(self, capture: Capture) -> None:
        settings = self._outputs.settings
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
        self._summary.unplaced += bool(settings.map_file) and not self._map.is_localised
