"""A drive from one camera of a bag, with poses from TF."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial

from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import Topics, base_of
from mirror_perception.messages.capture import Capture
from mirror_perception.messages.lidar import Sweep
from mirror_perception.recordings.bags.feed import Feed
from mirror_perception.recordings.bags.reading import Bag
from mirror_perception.survey.drive import START_FRAME, Drive, Shot


class BagDrive(Drive):
    def __init__(
        self,
        bag: Bag,
        topics: Topics,
        settings: CameraSettings,
        world: str,
        lidars: Sequence[str] = (),
    ) -> None:
        self._bag = bag
        self._settings = settings
        self._new_feed = partial(Feed, bag, topics, settings, settings.world_of(world), lidars)
        self._feed = self._new_feed()
        frame = self._best_frame(world) if "tf" in self._feed.roles.values() else START_FRAME
        name = f"{bag.path.resolve().name}, {base_of(topics.depth)}"
        super().__init__(bag.path, name, frame, bag.count(topics.depth))

    @property
    def dropped(self) -> int:
        return self._feed.dropped

    @property
    def cause(self) -> str:
        return self._feed.cause

    def recorded(self) -> Iterator[Shot | tuple[float, Sweep]]:
        feed = self._feed = self._new_feed()
        began = None
        now = 0.0
        for item in feed.items(self._bag.records(feed.roles)):
            if isinstance(item, Capture):
                began = item.arrival if began is None else began
                now = max(item.arrival - began, now)
                drop = partial(feed.drop, item.stamp or now)
                yield Shot(now, item.placement.pose, partial(self._decode, item), drop)
            elif self.has_poses:
                with suppress(InputError):
                    if sweep := Sweep.of(item, feed.poses):
                        yield now, sweep
        self.is_damaged = bool(self._bag.damaged)

    def _decode(self, capture: Capture) -> Frame:
        return capture.frame(self._settings)[1]

    def _best_frame(self, world: str) -> str:
        """The bag is read until TF leads from the camera to the world, which is usually at once."""
        best = START_FRAME
        for item in self._feed.items(self._bag.records(self._feed.roles)):
            pose = item.placement.pose if isinstance(item, Capture) else None
            if (best := pose.frame if pose else best) == world:
                break
        return best
