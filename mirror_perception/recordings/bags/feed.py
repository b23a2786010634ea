"""A bag's messages as one camera's captures and a lidar's scans, each once TF has caught up."""

import logging
import math
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

from mirror_perception.core.errors import InputError
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import Topics
from mirror_perception.messages import Message, frame_of
from mirror_perception.messages.capture import Capture
from mirror_perception.messages.intake import STREAMS, Intake
from mirror_perception.messages.lidar import end_of
from mirror_perception.messages.transforms import TRANSFORMS
from mirror_perception.recordings.bags.reading import Bag, Record

_MOST_WARNINGS = 10
_MOST_STATIC = 100
_TRANSFORM_WAIT, _SCAN_WAIT = 2.0, 0.1
"""Seconds of the recording. Nobody is waiting for the frame, so this is longer than the node's."""

_log = logging.getLogger(__name__)


class Feed:
    def __init__(
        self,
        bag: Bag,
        topics: Topics,
        settings: CameraSettings,
        world: str,
        lidars: Sequence[str] = (),
    ) -> None:
        """With `world` none, TF is not read."""
        self.roles = {topic: role for role, topic in vars(topics).items() if topic}
        """What each topic is for."""
        self.roles |= dict.fromkeys(lidars, "lidar")
        for connection in bag.connections if world != "none" else ():
            namespace, _, name = connection.topic.rpartition("/")
            is_ours = f"/{topics.depth.lstrip('/')}".startswith(f"{namespace}/")
            if connection.msgtype == TRANSFORMS[1] and name in ("tf", "tf_static") and is_ours:
                self.roles[connection.topic] = name
        wait = _TRANSFORM_WAIT * ("tf" in self.roles.values())
        tolerance, scan_frame = settings.max_stamp_difference, settings.scan_frame
        self._intake = Intake(tolerance, world, wait, is_live=False, scan_frame=scan_frame)
        self.poses, self.dropped = self._intake.poses, 0
        self._first_fault, self._warned = "", set[str]()
        self._scans: deque[tuple[float, Message]] = deque()
        self._prime(bag, topics)

    @property
    def unpaired(self) -> int:
        """Depth images without colour, as at the ends of most recordings. They are no fault."""
        return self._intake.pairer.unpaired

    @property
    def cause(self) -> str:
        """The likely one, if no frame could be used."""
        offset = f"colour's stamps are {self._intake.pairer.offset or 0:+.3f} s from depth's"
        return self._first_fault or f"{offset}; raise --max-stamp-difference"

    def items(self, records: Iterable[Record]) -> Iterator[Capture | Message]:
        """Captures and scans. Records of other topics are passed over."""
        for record in records:
            if role := self.roles.get(record.topic):
                self._take_in(role, record, now := 1e-9 * record.time)
                yield from self._due(now)
        yield from self._due(math.inf)
        self._intake.pairer.clear()
        self.dropped += self._intake.pairer.skipped

    def drop(self, time: float, error: InputError) -> None:
        self._first_fault = self._first_fault or str(error)
        self.dropped += 1
        if self.dropped <= _MOST_WARNINGS:
            _log.warning("Dropped the frame at %.3f: %s", time, error)

    def _prime(self, bag: Bag, topics: Topics) -> None:
        """The first camera infos and the static transforms also serve what was recorded before."""
        infos, cause = self._intake.infos, ""
        for stream, topic in zip(STREAMS, (topics.rgb_info, topics.depth_info), strict=True):
            for record in bag.records([topic]) if topic else ():
                try:
                    infos[stream].add(record.message())
                    break
                except InputError as error:
                    cause = f"{topic}: {error}"
        if not any(infos.values()):
            raise InputError(f"{bag.path} has no usable camera info. {cause}")
        for topic in (topic for topic, role in self.roles.items() if role == "tf_static"):
            for record in reversed(list(islice(bag.records([topic]), _MOST_STATIC))):
                with suppress(InputError):
                    self._intake.add_transforms(record.message(), is_static=True)

    def _take_in(self, role: str, record: Record, now: float) -> None:
        try:
            if role in STREAMS:
                self._intake.add_image(role, record.message(), now, record.topic)
            elif role.startswith("tf"):
                self._intake.add_transforms(record.message(), is_static=role == "tf_static")
            elif role == "lidar":
                self._scans.append((now, record.message()))
            else:
                self._intake.infos[role.removesuffix("_info")].add(record.message())
        except InputError as error:
            if role in STREAMS:
                self.drop(now, error)
            elif not role.endswith("_info") and str(error) not in self._warned:
                self._warned.add(str(error))
                _log.warning("Ignored a %s: %s", "scan" if role == "lidar" else "transform", error)

    def _due(self, now: float) -> Iterator[Capture | Message]:
        while capture := self._intake.take(now):
            yield capture
        while self._scans:
            arrival, scan = self._scans[0]
            frame = frame_of(scan)
            is_ready = self.poses.is_linked(frame) and self.poses.is_ready(frame, end_of(scan))
            if not is_ready and now - arrival < _SCAN_WAIT:
                return
            yield self._scans.popleft()[1]
