"""Two rates: every frame is corrected at once, while the networks work on the newest that can
teach them anything."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from mirror_perception.core.arrays import Array
from mirror_perception.core.errors import ModelError, TooSlowError
from mirror_perception.core.frame import Frame
from mirror_perception.correction.result import Result
from mirror_perception.mapping.novelty import JudgedViews
from mirror_perception.mapping.view import View
from mirror_perception.pipeline import Observation, Pipeline
from mirror_perception.ros.health import Health
from mirror_perception.ros.worker import Worker

_Label = TypeVar("_Label", contravariant=True)
_LEAST_PATIENCE = 5.0
"""Seconds that a material network may take, and three times its last, before it counts as hung."""

_log = logging.getLogger(__name__)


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
    view: View
    arrival: float
    wants_materials: bool
    result: Result | None = None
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
        assert pipeline.localiser is not None
        self._localiser, self._own_results_only, self._video = (
            pipeline.localiser,
            segment_every_frame,
            0,
        )
        self.view: View | None = None
        """Of the newest frame."""
        self._material_error, self._material_seconds = "", 0.0
        self.mirrors = Worker(self._observe, wake)
        self._materials = Worker(self._label, wake, rest=1.0)
        self._basis: float | Exception | None = None
        """When the frame of the newest result arrived, or why there is none."""
        self._waiting: _Item[_Label] | None = None
        self._judged, self._has_rested = JudgedViews(), False
        self._published_until = -float("inf")
        self._failing: tuple[float, float] | None = None
        """When the first and the last of an unbroken run of failures came."""

    @property
    def stuck_for(self) -> float:
        """Seconds for which the mirror network has hung, or done nothing but fail."""
        began = self.mirrors.busy_since
        first, last = self._failing or (0.0, 0.0)
        return max(last - first, 0.0 if began is None else time.monotonic() - began)

    @property
    def material_fault(self) -> str:
        """Of a material network that runs by itself. Depth goes on without it."""
        began = self._materials.busy_since
        taken = 0.0 if began is None else time.monotonic() - began
        if taken > max(_LEAST_PATIENCE, 3 * self._material_seconds):
            return f"No materials: their network has hung for {taken:.0f} s"
        return self._material_error

    def interrupt(self) -> None:
        """Frames are being left out, while the robot goes on moving."""
        self._localiser.interrupt()

    def close(self) -> None:
        self.mirrors.close()
        self._materials.close()

    def push(self, label: _Label, frame: Frame, arrival: float) -> None:
        keeps_up, view = self.mirrors.is_idle and not self._has_rested, self._pipeline.locate(frame)
        assert view is not None
        if self._video != self._localiser.breaks:
            self._video, self._basis, self._waiting = self._localiser.breaks, None, None
        item = _Item(label, frame, view, arrival, self._sink.materials_wanted)
        self.view = view
        self.poll()
        self._has_rested = self._may_rest(item)
        if self._has_rested and self.mirrors.is_idle:
            self._basis, keeps_up = arrival, False
        # A network that keeps up with the camera is worth waiting for, until the next frame.
        due = [self._waiting, None if keeps_up else item]
        self._waiting = item if keeps_up else None
        for each in () if self._own_results_only else due:
            if each is not None and self._basis is not None:
                self._answer(each)
        # A frame that the map could not answer may be answered by its own result.
        self._has_rested &= item.result is not None
        if not self._has_rested:
            self._judged.add(view)
            if replaced := self.mirrors.submit(item):
                self._judged.discard(replaced.view)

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
                if item.view.video != self._localiser.breaks:
                    continue
                observation, self._basis = (
                    self._pipeline.update(item.view, observation),
                    item.arrival,
                )
                if observation.matches and observation.matches.is_in_doubt:
                    self._judged.clear()
                self._answer(item, observation)
                self._send_materials(item, observation.seen.materials)
        for labelled in self._materials.collect():
            if isinstance(labelled.answer, Exception):
                self._material_error = f"No materials: {labelled.answer}"
                _log.warning(self._material_error)
                continue
            self._material_error, self._material_seconds = "", labelled.seconds
            with self._health.guarded():
                self._send_materials(labelled.job, labelled.answer)

    def _may_rest(self, item: _Item[_Label]) -> bool:
        """Whether the network has nothing to add to this frame."""
        is_asked_for = self._own_results_only or item.wants_materials
        return not is_asked_for and isinstance(self._basis, float) and self._judged.cover(item.view)

    def _answer(self, item: _Item[_Label], own: Observation | None = None) -> None:
        if item.result is not None or item.arrival < self._published_until:
            return
        with self._health.guarded():
            if not isinstance(self._basis, float):
                raise ModelError(f"segmentation failed: {self._basis}")
            age, limit = time.monotonic() - self._basis, self._health.max_age
            if age > limit:
                raise TooSlowError(
                    f"too slow; the result is {age:.2f} s old and max_age is {limit:.2f} s"
                )
            result = self._pipeline.correct(item.frame, item.view, own)
            self._sink.publish(item.label, item.frame, result)
            item.result = result
            self._published_until = item.arrival
            self._health.published(now := time.monotonic(), now - item.arrival)
            if item.wants_materials and self._pipeline.segmenter.labels_apart:
                self._materials.submit(item)

    def _send_materials(self, item: _Item[_Label], labels: Array | None) -> None:
        if labels is not None and item.result is not None:
            self._sink.publish_materials(item.label, item.result.with_surfaces(labels))

    def _observe(self, item: _Item[_Label]) -> Observation:
        together = item.wants_materials and not self._pipeline.segmenter.labels_apart
        seen = self._pipeline.detect(item.frame, materials=together)
        return self._pipeline.fit(item.frame, item.view, seen)

    def _label(self, item: _Item[_Label]) -> Array:
        return self._pipeline.segmenter.label(item.frame)
