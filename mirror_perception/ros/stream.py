"""Two rates: every frame is corrected at once, while the networks work on the newest they can."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import ModelError, TooSlowError
from mirror_perception.core.frame import Frame
from mirror_perception.correction.result import Result
from mirror_perception.mapping.tracker import Tracker
from mirror_perception.mapping.view import View
from mirror_perception.pipeline import Observation, Pipeline, corrected, with_mirrors
from mirror_perception.ros.health import Health
from mirror_perception.ros.worker import Worker

_Label = TypeVar("_Label", contravariant=True)


class Sink(Protocol[_Label]):
    """Where results go. A frame's label is whatever came with it, such as its header."""

    @property
    def materials_wanted(self) -> bool: ...

    def publish(self, label: _Label, frame: Frame, result: Result) -> None: ...

    def publish_materials(self, label: _Label, materials: Array) -> None: ...


@dataclass(eq=False)
class _Item(Generic[_Label]):
    label: _Label
    frame: Frame
    tracker: Tracker
    view: View
    arrival: float
    wants_materials: bool
    mask: Array | None = None
    """As it was published."""


class Stream(Generic[_Label]):
    """All its methods are for one thread. `wake` is called from others when `poll` has work."""

    def __init__(
        self,
        pipeline: Pipeline,
        sink: Sink[_Label],
        health: Health,
        wake: Callable[[], None],
        *,
        segment_every_frame: bool = False,
    ) -> None:
        self._pipeline, self._sink, self._health = pipeline, sink, health
        self._own_results_only, self._tracker = segment_every_frame, Tracker()
        self.mirrors = Worker(self._observe, wake)
        self._materials = Worker(self._label, wake, rest=1.0)
        self._basis: float | Exception | None = None
        """When the frame of the newest result arrived, or why there is none."""
        self._waiting: _Item[_Label] | None = None
        self._published_until = -float("inf")
        self._failing: tuple[float, float] | None = None
        """When the first and the last of an unbroken run of failures came."""

    @property
    def stuck_for(self) -> float:
        """Seconds for which the mirror network has hung, or done nothing but fail."""
        began = self.mirrors.busy_since
        first, last = self._failing or (0.0, 0.0)
        return max(last - first, 0.0 if began is None else time.monotonic() - began)

    def forget(self) -> None:
        """The next frame is not of the same video."""
        self._tracker, self._basis, self._waiting = self._tracker.afresh(), None, None

    def close(self) -> None:
        self.mirrors.close()
        self._materials.close()

    def push(self, label: _Label, frame: Frame, arrival: float) -> None:
        assert frame.depth is not None
        assert frame.camera is not None
        keeps_up = self.mirrors.is_idle
        view = self._tracker.follow(frame.color, frame.depth.metres, frame.camera)
        item = _Item(label, frame, self._tracker, view, arrival, self._sink.materials_wanted)
        self.poll()
        self.mirrors.submit(item)
        if self._own_results_only:
            return
        # A network that keeps up with the camera is worth waiting for, until the next frame.
        due = [self._waiting, None if keeps_up else item]
        self._waiting = item if keeps_up else None
        for each in due:
            if each is not None and self._basis is not None:
                self._answer(each)

    def poll(self) -> None:
        for done in self.mirrors.collect():
            item, observation = done.job, done.answer
            with self._health.guarded():
                if isinstance(observation, Exception):
                    now = time.monotonic()
                    self._failing = (self._failing or (now, now))[0], now
                    self._basis = observation
                    raise observation
                self._health.segmented(done.seconds)
                self._failing = None
                if item.tracker is not self._tracker:
                    continue
                self._tracker.learn(item.view, observation.sightings)
                self._basis = item.arrival
                self._answer(item)
                self._send_materials(item, observation.seen.materials)
        for labelled in self._materials.collect():
            with self._health.guarded():
                if isinstance(labelled.answer, Exception):
                    raise labelled.answer
                self._send_materials(labelled.job, labelled.answer)

    def _answer(self, item: _Item[_Label]) -> None:
        if item.mask is not None or item.arrival < self._published_until:
            return
        with self._health.guarded():
            if not isinstance(self._basis, float):
                raise ModelError(f"segmentation failed: {self._basis}")
            age, limit = time.monotonic() - self._basis, self._health.max_age
            if age > limit:
                raise TooSlowError(
                    f"too slow; the result is {age:.2f} s old and max_age is {limit:.2f} s"
                )
            result = corrected(item.frame, self._tracker.carry(item.view))
            self._sink.publish(item.label, item.frame, result)
            item.mask, self._published_until = result.mask, item.arrival
            self._health.published(now := time.monotonic(), now - item.arrival)
            if item.wants_materials and self._pipeline.segmenter.labels_apart:
                self._materials.submit(item)

    def _send_materials(self, item: _Item[_Label], labels: Array | None) -> None:
        if labels is not None and item.mask is not None:
            self._sink.publish_materials(item.label, with_mirrors(labels, item.mask))

    def _observe(self, item: _Item[_Label]) -> Observation:
        together = item.wants_materials and not self._pipeline.segmenter.labels_apart
        return self._pipeline.observe(item.frame, materials=together)

    def _label(self, item: _Item[_Label]) -> Array:
        return self._pipeline.segmenter.label(item.frame)
