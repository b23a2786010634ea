"""One camera's way through a bag, with a pose for each frame: from TF, or from the images."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from tqdm import tqdm

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import InputError
from mirror_perception.core.frame import Frame
from mirror_perception.core.pose import Pose
from mirror_perception.core.settings import CameraSettings
from mirror_perception.core.topics import Topics, base_of
from mirror_perception.detection.depth_monitor import check_unit
from mirror_perception.mapping.localiser import Localiser
from mirror_perception.mapping.surface_map import SurfaceMap
from mirror_perception.messages.capture import Capture
from mirror_perception.messages.lidar import Sweep
from mirror_perception.motion.floor_estimator import FloorEstimator
from mirror_perception.recordings.bags.feed import Feed
from mirror_perception.recordings.bags.reading import Bag
from mirror_perception.survey.smoothing import PoseSmoother

START_FRAME = "camera_start"
"""Of a drive without TF: on the floor below the first frame's camera, with x ahead and z up."""
_ASSUMED_HEIGHT = 1.0


@dataclass(frozen=True, eq=False)
class Moment:
    """A frame that has a pose, and is decoded only if it is asked for."""

    time: float
    """Seconds into the bag."""
    pose: Pose
    source: Capture | Frame


class Drive:
    def __init__(
        self,
        bag: Bag,
        topics: Topics,
        settings: CameraSettings,
        world: str,
        lidars: Sequence[str] = (),
    ) -> None:
        self.bag, self.name = bag, f"{bag.path.resolve().name}, {base_of(topics.depth)}"
        self._topics, self._settings = topics, settings
        self._new_feed = partial(Feed, bag, topics, settings, settings.world_of(world), lidars)
        self._feed, self._floor = self._new_feed(), FloorEstimator()
        self.frame = self._best_frame(world) if "tf" in self._feed.roles.values() else START_FRAME
        """That of its poses."""
        self.has_tf = self.has_floor = self.frame != START_FRAME
        self._smoother, self._level = PoseSmoother(self.frame), np.eye(4)
        self.frames = self.unplaced = self.motion_losses = self._decoded = 0
        self._epoch: int | None = None
        self.seconds = 0.0

    @property
    def is_odometry(self) -> bool:
        return self.frame.rpartition("/")[2] == "odom"

    @property
    def dropped(self) -> int:
        return self._feed.dropped

    @property
    def path(self) -> Array:
        """(N, 3)"""
        return np.asarray(
            np.array(self._smoother.path) @ self._level[:3, :3].T + self._level[:3, 3]
        )

    def read(self, title: str) -> Iterator[Moment | tuple[float, Sweep]]:
        """Frames, and the lidar's sweeps with their times. After it, `placed` can be used. It
        can be read again, and gives the same."""
        feed = self._feed = self._new_feed()
        smoother, localiser = PoseSmoother(self.frame), Localiser(SurfaceMap())
        self.frames = self.unplaced = self.motion_losses = self._decoded = 0
        began, now = None, 0.0
        total = self.bag.count(self._topics.depth) or None
        with tqdm(desc=title, total=total, unit="frame") as progress:
            for item in feed.items(self.bag.records(feed.roles)):
                if not isinstance(item, Capture):
                    with suppress(InputError):
                        if self.has_tf and (sweep := Sweep.of(item, feed.poses)):
                            yield now, sweep
                    continue
                progress.update()
                began = item.arrival if began is None else began
                now, pose = max(item.arrival - began, now), item.placement.pose
                moment = None if pose is None else Moment(now, pose, item)
                if not self.has_tf:
                    moment = self._from_images(now, item, localiser)
                self.unplaced += moment is None and self.has_tf
                if moment is not None:
                    self.frames += 1
                    smoother.add(now, moment.pose)
                    yield moment
        if not self._decoded and (feed.dropped or not self.frames):
            raise InputError(f"no frame of {self.bag.path} could be used: {feed.cause}")
        smoother.finish()
        self._smoother, self.seconds = smoother, now

    def placed(self, time: float, pose: Pose) -> Array:
        """The best 4x4 into `frame`, for a pose that `read` gave."""
        return np.asarray(self._level @ self._smoother.corrected(time, pose))

    def decoded(self, moment: Moment) -> Frame | None:
        """None for a bad frame, which is named."""
        if isinstance(moment.source, Frame):
            return moment.source
        try:
            frame = moment.source.frame(self._settings)[1]
            assert frame.depth is not None
            if not self._floor.knows_unit:
                check_unit(frame.depth)
                self._floor.update(frame, frame.depth, np.zeros(frame.size[::-1], bool))
        except InputError as error:
            self.drop(moment, error)
            return None
        self._decoded += 1
        return frame

    def drop(self, moment: Moment, error: InputError) -> None:
        self._feed.drop(moment.source.stamp or moment.time, error)

    def _from_images(self, now: float, capture: Capture, localiser: Localiser) -> Moment | None:
        if (frame := self.decoded(Moment(now, Pose(np.eye(4)), capture))) is None:
            return None
        # Each epoch begins where the last one ended, which is the best guess there is.
        pose = localiser.locate(replace(frame, pose=None)).pose
        self.motion_losses += bool(self.frames) and pose.epoch != self._epoch
        self._epoch = pose.epoch
        if not self.has_floor:
            mount = self._floor.best(frame.mount)
            self.has_floor = mount.height is not None
            if self.has_floor or not self.frames:
                self._level = _levelling(pose.matrix, mount.rotation, mount.height)
        return Moment(now, Pose(pose.matrix, START_FRAME), frame)

    def _best_frame(self, world: str) -> str:
        """The bag is read until TF leads from the camera to the world, which is usually at once."""
        best = START_FRAME
        for item in self._feed.items(self.bag.records(self._feed.roles)):
            pose = item.placement.pose if isinstance(item, Capture) else None
            if (best := pose.frame if pose else best) == world:
                break
        return best


def _levelling(camera: Array, to_level: Array, height: float | None) -> Array:
    """The 4x4 from the first camera's optical frame to START_FRAME, from a later camera's pose in
    it and its mount."""
    up = camera[:3, :3] @ to_level[2]
    left = np.cross(up, (0, 0, 1))
    left /= np.linalg.norm(left)
    level = np.eye(4)
    level[:3, :3] = np.cross(left, up), left, up
    level[2, 3] = (height or _ASSUMED_HEIGHT) - up @ camera[:3, 3]
    return level
