"""Runs the pipeline over a bag, one message at a time."""

import logging
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tqdm import tqdm
from tqdm.contrib.logging import logging_redirect_tqdm

from mirror_perception.core.errors import InputError
from mirror_perception.core.files import require_unused
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import Topics
from mirror_perception.mapping.tracker import Tracker
from mirror_perception.messages import Message, stamp_of
from mirror_perception.messages.cameras import Infos
from mirror_perception.messages.capture import Capture, Label
from mirror_perception.messages.images import check_color, check_depth
from mirror_perception.messages.outputs import Outputs
from mirror_perception.messages.pairing import Pairer
from mirror_perception.pipeline import Pipeline
from mirror_perception.recordings.bags.reading import Bag, Record, open_bag
from mirror_perception.recordings.bags.writing import new_bag

_MOST_WARNINGS = 10

_log = logging.getLogger(__name__)


@dataclass
class BagSummary:
    out: Path
    frames: int = 0
    with_mirrors: int = 0
    dropped: int = 0
    unpaired: int = 0
    """Depth images without colour, as at the ends of most recordings. They are no fault."""

    def __str__(self) -> str:
        counts = {
            "with a mirror": self.with_mirrors,
            "dropped": self.dropped,
            "without colour": self.unpaired,
        }
        parts = [f"{n} {name}" for name, n in counts.items() if n or name == "with a mirror"]
        return f"{self.frames} frames, {', '.join(parts)}\nBag: {self.out.resolve()}"


def process_bag(source: Path, out: Path, settings: CameraSettings, named: Topics) -> BagSummary:
    """Every pair is segmented, and mirrors are tracked from one to the next."""
    require_unused(out)
    with open_bag(source) as bag, logging_redirect_tqdm():
        topics = bag.camera_topics(named)
        infos = _first_infos(bag, topics)
        pipeline, summary = Pipeline(settings), BagSummary(out)
        with new_bag(out, bag, pipeline.segmenter.legend) as outlet:
            run = _Run(pipeline, Outputs(outlet, settings), topics, infos, summary)
            total = bag.count(topics.depth) or None
            with tqdm(desc="Frames", total=total, unit="frame") as progress:
                for record in bag.records():
                    outlet.copy(record)
                    run.take_in(record)
                    progress.update(record.topic == topics.depth)
            if cause := run.finish():
                raise InputError(f"no frame of {source} could be used: {cause}")
    return summary


def _first_infos(bag: Bag, topics: Topics) -> dict[str, Infos]:
    """By topic. They also serve the images that were recorded before them."""
    infos, cause = {topics.rgb_info: Infos(), topics.depth_info: Infos()}, ""
    for topic in filter(None, infos):
        for record in bag.records([topic]):
            try:
                infos[topic].add(record.message())
                break
            except InputError as error:
                cause = f"{topic}: {error}"
    if not any(infos.values()):
        raise InputError(f"{bag.path} has no usable camera info. {cause}")
    return infos


class _Run:
    def __init__(
        self,
        pipeline: Pipeline,
        outputs: Outputs,
        topics: Topics,
        infos: dict[str, Infos],
        summary: BagSummary,
    ) -> None:
        self._pipeline, self._outputs, self._topics = pipeline, outputs, topics
        self._infos, self._summary, self._first_fault = infos, summary, ""
        self._pairer: Pairer[Message] = Pairer(outputs.settings.max_stamp_difference)
        self._tracker = Tracker()
        self._previous: Label | None = None

    def take_in(self, record: Record) -> None:
        topics, now = self._topics, 1e-9 * record.time
        if record.topic in self._infos:
            with suppress(InputError):
                self._infos[record.topic].add(record.message())
        elif record.topic in (topics.rgb, topics.depth):
            check, add = (
                (check_color, self._pairer.add_color)
                if record.topic == topics.rgb
                else (check_depth, self._pairer.add_depth)
            )
            try:
                check(message := record.message())
                add(message, stamp_of(message), now)
            except InputError as error:
                self._drop(now, error)
            self._answer_pairs(now)

    def finish(self) -> str:
        """Why no frame was processed; empty if one was."""
        self._answer_pairs(float("inf"))
        self._pairer.clear()
        self._summary.unpaired = self._pairer.unpaired
        self._summary.dropped += self._pairer.skipped
        offset = f"colour's stamps are {self._pairer.offset or 0:+.3f} s from depth's"
        cause = self._first_fault or f"{offset}; raise --max-stamp-difference"
        return "" if self._summary.frames else cause

    def _answer_pairs(self, now: float) -> None:
        while pair := self._pairer.take_oldest(now):
            infos = self._infos[self._topics.rgb_info], self._infos[self._topics.depth_info]
            try:
                self._answer(Capture(pair[0].message, pair[1].message, *infos))
            except InputError as error:
                self._drop(pair[1].stamp, error)

    def _answer(self, capture: Capture) -> None:
        label, frame = capture.frame(self._outputs.settings)
        if self._previous is not None and not label.follows(self._previous):
            self._tracker = self._tracker.afresh()
        self._previous = label
        result = self._pipeline.process(frame, tracker=self._tracker)
        self._outputs.publish(label, frame, result)
        if result.materials is not None:
            self._outputs.publish_materials(label, result.materials)
        self._summary.frames += 1
        self._summary.with_mirrors += bool(result.mask.any())

    def _drop(self, time: float, error: InputError) -> None:
        self._first_fault = self._first_fault or str(error)
        self._summary.dropped += 1
        if self._summary.dropped <= _MOST_WARNINGS:
            _log.warning("Dropped the frame at %.3f: %s", time, error)
